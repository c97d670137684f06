/* One `?nodes=all` query, which one thread puts to every follower. */
#ifndef SERVER_CLUSTER_FANOUT_H
#define SERVER_CLUSTER_FANOUT_H

#include "server/cluster/parked.h"
#include "server/cluster/primary.h"

#define FANOUT_POLLS_AT_ONCE 8
/* A node has this long to connect, and then as long again to answer. */
#define FANOUT_POLL_MS 2000
/* How long every fanout skips a node after it has timed out. */
#define FANOUT_FAIL_FAST_MS 2000

/* Completes the request's reply, without resuming it. The set keeps its connections for the next
 * fanout. Once `gives_up` is set and the set woken, the nodes that are left count as unavailable.
 */
void fanout_run(struct primary *primary, CURLM *set, const atomic_bool *gives_up,
                struct parked *parked);

#endif
