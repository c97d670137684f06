/* A write's way from the primary's disk to its 2xx.
 *
 * While another node is live, the write first waits until one has stored it. Then the primary
 * records the position in etcd, on condition that it still has the leader key. Only a node that
 * holds that position can be elected, so the write is on every later primary's trail. Writes that
 * wait together share one transaction. */
#ifndef SERVER_ETCD_ACKNOWLEDGE_H
#define SERVER_ETCD_ACKNOWLEDGE_H

#include "server/cluster/parked.h"
#include "server/etcd/failover_state.h"

/* A write waits this long, which outlasts the lease of a follower that has died. A large one gets
 * longer, since a follower needs about as long to store it as the primary did. */
#define ACKNOWLEDGE_WAIT_MS 10000

/* Holds the reply to a write. The writer lane calls it straight after the write. */
void acknowledge_add(struct failover *failover, struct parked *parked);

/* The rest is for the elector, on a primary. */

/* Records what has been stored, and answers the writes which that covers. It calls etcd, and so
 * reads the keys again, if there is anything to record or to answer, or if `must_call` is set. */
enum quota_status acknowledge_advance(struct failover *failover, const struct holding *holding,
                                      bool must_call, struct quota_error *err);

/* Answers with 503 the writes that are out of time. */
void acknowledge_expire(struct failover *failover);

/* Answers every write with 503, and each later one at once until acknowledge_open. */
void acknowledge_close(struct failover *failover, const char *why);
void acknowledge_open(struct failover *failover);

/* Whether no write waits, and etcd has the end of the trail. */
bool acknowledge_is_level(struct failover *failover);

#endif
