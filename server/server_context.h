/* What the acceptor and the network threads share. It is filled in before they start. */
#ifndef SERVER_SERVER_CONTEXT_H
#define SERVER_SERVER_CONTEXT_H

#include "api/core/host.h"
#include "quota/engine/lease.h"
#include "server/auth/origin_check.h"
#include "server/cluster/membership.h"
#include "server/net/body.h"
#include "server/net/linger.h"
#include "server/os/clock.h"
#include "server/os/shared_ref.h"

struct server_context {
    const struct options *options;
    struct host host;
    struct quota_clock clock;
    struct origin_check origin_check;
    struct membership membership;
    struct shared_ref tokens;            /* empty without --tokens */
    struct shared_ref certificate;       /* empty without --tls-cert */
    struct shared_ref redis_credentials; /* empty without TLS to Redis */
    struct body_budget body_budget, reply_budget;
    struct cluster *cluster;
    struct redis_thread *redis_thread; /* NULL without --redis */
    struct lanes *lanes;
    struct lingerer linger;
    atomic_bool is_stopping;
};

static inline void server_context_set_followers(struct server_context *server_context,
                                                int64_t count)
{
    server_context->membership.follower_count = count;
    lease_set_nodes(server_context->host.engine, count + 1);
}

#endif
