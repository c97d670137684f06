/* This node's place among the others. It is filled in before any other thread starts, and after
 * that only the role and the count change. */
#ifndef SERVER_CLUSTER_MEMBERSHIP_H
#define SERVER_CLUSTER_MEMBERSHIP_H

#include <stdatomic.h>

#include "api/cluster/node_address.h"
#include "server/options.h"
#include "server/os/listener.h"

struct membership {
    char node_id[NODE_ID_SIZE];
    char url[NODE_URL_SIZE]; /* "" if it has only Unix sockets and no --advertise */
    atomic_bool is_follower; /* changes only under --etcd, and only on the writer lane */
    _Atomic int64_t follower_count;
};

/* Works the defaults out from the listeners, one for each --listen, which must be open. */
void membership_init(struct membership *membership, const struct options *options,
                     const struct listener *listeners);

/* The primary and every follower whose tenure counts, online or not: 1 on a lone server.
 * A follower has this from its primary, and remembers it across a restart. Any thread may ask. */
static inline int64_t membership_node_count(const struct membership *membership)
{
    return atomic_load_explicit(&membership->follower_count, memory_order_relaxed) + 1;
}

#endif
