/* Who is at the other end of a RESP or gRPC connection, and whether they may ask. Each request
 * stands for an HTTP route, whose role and whose need for the quotas hold for it too. */
#ifndef SERVER_NET_CALLER_H
#define SERVER_NET_CALLER_H

#include "server/auth/tokens.h"
#include "server/net/event_loop.h"

enum admission {
    ADMISSION_GRANTED,
    ADMISSION_NO_TOKEN,
    ADMISSION_WRONG_TOKEN,
    ADMISSION_FORBIDDEN,
    ADMISSION_UNAVAILABLE,
};

/* A zeroed one has not logged in. The secret is kept so that it can be looked up again after the
 * tokens file has been reread, which therefore applies to open connections too. */
struct caller {
    struct text secret;
    struct shared_version *tokens;
    const struct identity *identity; /* inside `tokens`; NULL if the secret is not there */
};

/* After a failure the caller is who it was before. Without --tokens any secret will do. */
enum admission caller_log_in(struct caller *caller, struct event_loop *loop, struct text secret,
                             struct quota_error *err);

/* Whether it has a token that is in force, or needs none. */
bool caller_is_known(struct caller *caller, struct event_loop *loop);

/* Whether it may do what the route does, now. With no route, any token will do. */
enum admission caller_admit(struct caller *caller, struct event_loop *loop,
                            const struct route *route, struct quota_error *err);

/* That of a caller who was just admitted. It lasts until the next call with this caller. */
static inline const struct token_scope *caller_scope(const struct caller *caller)
{
    return caller->identity == NULL ? NULL : caller->identity->scope;
}

/* Whether this node can answer the route: one that lacks its cluster's quotas would mislead. */
bool caller_can_be_served(const struct event_loop *loop, const struct route *route);

void caller_log_out(struct caller *caller);

#endif
