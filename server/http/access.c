#include "server/http/access.h"

#include <strings.h>

#include "api/core/problem.h"

#define SCHEME "Bearer "

static bool deny(struct connection *connection, enum problem problem, const char *why)
{
    const struct route *route = connection->exchange.route;
    problem_reply(&connection->reply, problem, "%s", why);
    if (problem == PROBLEM_UNAUTHORIZED)
        reply_header(&connection->reply, "WWW-Authenticate", "Bearer realm=\"quotad\"");
    connection_count(connection, METRIC_denied_requests_total);
    log_write(EVENT_request_denied, "%s %s: %s", route->method, route->pattern, why);
    return false;
}

static bool admit_by_token(struct connection *connection, const struct tokens *tokens,
                           struct text authorization)
{
    if (authorization.length < strlen(SCHEME) ||
        strncasecmp(authorization.bytes, SCHEME, strlen(SCHEME)) != 0)
        return deny(connection, PROBLEM_UNAUTHORIZED,
                    "this route needs a token: send the header `Authorization: Bearer SECRET`");

    const struct identity *caller =
        tokens_find(tokens, text_trim(text_after(authorization, strlen(SCHEME))));
    if (caller == NULL)
        return deny(connection, PROBLEM_UNAUTHORIZED, "the token is not in the tokens file");

    struct exchange *exchange = &connection->exchange;
    struct quota_error why;
    enum quota_status status = routes_admit(exchange->route, &exchange->request, caller, &why);
    if (status != QUOTA_OK)
        return deny(connection, status == QUOTA_FORBIDDEN ? PROBLEM_FORBIDDEN : PROBLEM_INVALID,
                    why.message);
    exchange->caller = *caller;
    exchange->request.role = caller->role;
    exchange->request.scope = caller->scope;
    if (caller->scope != NULL)
        exchange->tokens = shared_ref_hold(connection->loop->tokens);
    return true;
}

/* No browser reaches a Unix socket by a DNS name, and its clients make up a `Host`. */
static bool admit_by_origin(struct connection *connection, const struct head *head)
{
    struct quota_error why;
    if (head->host.bytes != NULL && !connection->is_unix &&
        !origin_check_knows_host(&connection->server_context->origin_check, text_trim(head->host)))
        quota_describe(&why,
                       "the Host \"%.*s\" is not this server's: use localhost, or start the server "
                       "with --tokens or --allowed-hosts",
                       TEXT_SHOWN(head->host));
    else if (head->origin.bytes != NULL && !origin_check_is_same_origin(head->origin, head->host))
        quota_describe(&why,
                       "the Origin \"%.*s\" is another site, which may not use a server that has "
                       "no --tokens; a proxy must pass on the Host header, in nginx with "
                       "\"proxy_set_header Host $http_host\"",
                       TEXT_SHOWN(head->origin));
    else
        return true;
    return deny(connection, PROBLEM_FORBIDDEN, why.message);
}

bool access_admit(struct connection *connection, const struct head *head)
{
    struct server_context *server = connection->server_context;
    enum role needed = connection->exchange.route->role;
    if (server->options->tokens != NULL && needed != ROLE_NONE)
        return admit_by_token(connection,
                              shared_ref_take(&server->tokens, &connection->loop->tokens),
                              head->authorization);

    connection->exchange.caller = (struct identity){.name = "local", .role = ROLE_ADMIN};
    connection->exchange.request.role = ROLE_ADMIN;
    return needed == ROLE_NONE || needed == ROLE_CALLER || admit_by_origin(connection, head);
}
