#include "server/net/caller.h"

#include <gnutls/gnutls.h>
#include <stdlib.h>

#include "server/auth/secrets.h"
#include "server/cluster/cluster.h"

static enum admission deny(const struct event_loop *loop, enum admission admission,
                           const struct quota_error *why)
{
    metrics_add(loop->server_context->host.metrics, METRIC_denied_requests_total, 1);
    log_write(EVENT_request_denied, "over RESP or gRPC: %s", why->message);
    return admission;
}

bool caller_is_known(struct caller *caller, struct event_loop *loop)
{
    struct shared_ref *tokens = &loop->server_context->tokens;

    if (loop->server_context->options->tokens == NULL)
        return true;
    if (caller->secret.bytes != NULL && caller->tokens != atomic_load(&tokens->current))
        caller->identity = tokens_find(shared_ref_take(tokens, &caller->tokens), caller->secret);
    return caller->identity != NULL;
}

enum admission caller_log_in(struct caller *caller, struct event_loop *loop, struct text secret,
                             struct quota_error *err)
{
    struct server_context *server_context = loop->server_context;
    /* gRPC sends the secret with every request, and comparing costs far less than a digest. */
    bool is_same = secret.length == caller->secret.length &&
                   gnutls_memcmp(secret.bytes, caller->secret.bytes, secret.length) == 0;

    if (server_context->options->tokens == NULL || (is_same && caller_is_known(caller, loop)))
        return ADMISSION_GRANTED;
    if (tokens_find(shared_ref_take(&server_context->tokens, &loop->tokens), secret) == NULL) {
        quota_describe(err, "the token is not in the tokens file");
        return deny(loop, ADMISSION_WRONG_TOKEN, err);
    }
    char *copy = strndup(secret.bytes, secret.length);
    if (copy == NULL) {
        quota_describe(err, "no memory for the token");
        return ADMISSION_UNAVAILABLE;
    }
    caller_log_out(caller);
    caller->secret = (struct text){copy, secret.length};
    return ADMISSION_GRANTED;
}

bool caller_can_be_served(const struct event_loop *loop, const struct route *route)
{
    const struct server_context *server = loop->server_context;
    static const struct request no_request;
    struct reply refusal = {0};

    if (!(server->membership.is_follower &&
          cluster_turn_away(server->cluster, route, &no_request, &refusal)) &&
        !cluster_fence_off(server->cluster, route, &no_request, &refusal))
        return true;
    reply_clear(&refusal);
    return false;
}

enum admission caller_admit(struct caller *caller, struct event_loop *loop,
                            const struct route *route, struct quota_error *err)
{
    if (!caller_is_known(caller, loop)) {
        quota_describe(err, caller->secret.bytes == NULL
                                ? "this server needs a token"
                                : "the token is no longer in the tokens file");
        return deny(loop, ADMISSION_NO_TOKEN, err);
    }
    if (route == NULL)
        return ADMISSION_GRANTED;

    if (caller->identity != NULL &&
        identity_require_role(caller->identity, route->role, err) != QUOTA_OK)
        return deny(loop, ADMISSION_FORBIDDEN, err);
    if (caller_can_be_served(loop, route))
        return ADMISSION_GRANTED;
    quota_describe(err, "this node does not have its cluster's quotas yet");
    return ADMISSION_UNAVAILABLE;
}

void caller_log_out(struct caller *caller)
{
    secrets_forget(caller->secret);
    shared_ref_release(caller->tokens);
    *caller = (struct caller){0};
}
