/* Cluster-scope limits that several nodes share, through counters in a store that the host reaches.
 *
 * A node admits only what it has bought from a bucket's counter beforehand. Nothing here waits or
 * does I/O: a check that finds too little says so, the host takes the orders that are due, carries
 * them to the store, delivers the replies, and tries the check again. Any thread may call any
 * function, but only one may take orders and deliver replies. */
#ifndef QUOTA_ENGINE_LEASE_H
#define QUOTA_ENGINE_LEASE_H

#include "quota/engine/engine.h"
#include "quota/lease/lease_messages.h"

/* Says that there is a store. Call it before any other thread has the engine. `wake` is called,
 * outside the engine's lock, when an order is due sooner than lease_take_orders last said. */
void lease_enable(struct engine *engine, void (*wake)(void *context), void *context);

bool lease_is_enabled(const struct engine *engine);

/* How many nodes share the limits. One of several that has no store always enforces its share. */
void lease_set_nodes(struct engine *engine, int64_t nodes);

/* engine_check for a node that may not be alone. It stops at a check that needs a lease, having
 * charged nothing for it, and returns how many it decided. */
size_t lease_check(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns,
                   struct decision *decisions, struct lease_wait *wait);

/* Orders what the checks after the one that stopped will need, so that one wait serves them all. */
void lease_foresee(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns);

/* Whether the reply that a request waits for is still to come. If not, try the check again. */
bool lease_is_awaited(struct engine *engine, const struct lease_wait *wait);

/* Gives up to `most` orders, each of which must get a reply, and the time when the next is due. */
size_t lease_take_orders(struct engine *engine, int64_t now_ns, struct lease_order *orders,
                         size_t most, int64_t *next_ns);

/* A reply that is late, or comes twice, is ignored. */
void lease_deliver(struct engine *engine, const struct lease_reply *reply, int64_t now_ns);

/* Makes the orders that failed due again. Until one is answered, its limit stays degraded. */
void lease_retry(struct engine *engine, int64_t now_ns);

/* For a node that is stopping: makes orders due that return every lease and pay every debt. */
void lease_close(struct engine *engine);

/* Nodes hear of a change at different times, and a counter must take it once. So each change has a
 * mark, a time in microseconds that is the same on every node, and orders carry the latest marks.
 * Give the mark before the change itself. Upkeep forgets it after 32 days. Only a limit's subject,
 * layer, type and period count. */
enum quota_status lease_mark(struct engine *engine, const struct limit_key *limit, bool is_removal,
                             int64_t mark_us);

/* The same for what engine_refill does. */
enum quota_status lease_mark_refill(struct engine *engine, const struct subject *subject,
                                    int64_t mark_us);

#endif
