/* One survey, put to every follower by one thread. */
#ifndef SERVER_CLUSTER_FANOUT_H
#define SERVER_CLUSTER_FANOUT_H

#include "server/cluster/parked.h"
#include "server/cluster/primary.h"

#define FANOUT_POLLS_AT_ONCE 8
/* To connect, and then again to answer. */
#define FANOUT_POLL_MS 2000
/* How long every round skips a node after it has timed out. */
#define FANOUT_FAIL_FAST_MS 2000

/* Completes the request's reply, without resuming it. The set keeps its connections for the next
 * round. Once `gives_up` is set and the set woken, the nodes that are left count as unavailable. */
void fanout_run(struct primary *primary, CURLM *set, const atomic_bool *gives_up,
                struct parked *parked);

#endif
