/* What the acceptor and the network threads share. It is filled in before they start. */
#ifndef SERVER_SITE_H
#define SERVER_SITE_H

#include "api/core/host.h"
#include "quota/engine/lease.h"
#include "server/auth/guard.h"
#include "server/cluster/membership.h"
#include "server/http/body.h"
#include "server/os/clock.h"
#include "server/os/shelf.h"

struct site {
    const struct options *options;
    struct host host;
    struct quota_clock clock;
    struct guard guard;
    struct membership membership;
    struct shelf tokens;      /* empty without --tokens */
    struct shelf certificate; /* empty without --tls-cert */
    struct body_budget body_budget, reply_budget;
    struct cluster *cluster;
    struct courier *courier; /* NULL without --redis */
    struct lanes *lanes;
    struct lingerer *linger;
    atomic_bool is_stopping;
};

static inline void site_set_followers(struct site *site, int64_t count)
{
    site->membership.follower_count = count;
    lease_set_nodes(site->host.engine, count + 1);
}

#endif
