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

/* Lets the orders that failed be tried again: a few at a time, or at once for a check. Until one is
 * answered, its limit stays degraded. */
void lease_retry(struct engine *engine);

/* Says whether the store is in reach, for reports on buckets that have no lease to tell. */
void lease_set_reachable(struct engine *engine, bool is_reachable);

/* The store may lack its counters. The node visits, a few at a time, that of each bucket that is
 * not full, so that none starts full for a node that has never seen it. */
void lease_reseed(struct engine *engine);

/* For a node that is stopping: makes orders due that return every lease and pay every debt. */
void lease_close(struct engine *engine);

/* Nodes hear of a write at different times, and a counter must take it once, in the order of the
 * trail. So the host tells the engine of each write before putting it in force: what each quota
 * was before it, and which subjects it reset. When all are in force it calls lease_reach. */
enum quota_status lease_note_edit(struct engine *engine, const struct document *before,
                                  struct trail_mark mark);
enum quota_status lease_note_reset(struct engine *engine, const struct subject *subject,
                                   struct trail_mark mark);
void lease_reach(struct engine *engine, int64_t identity, struct trail_mark end,
                 bool is_other_trail);

/* Call it before passing over some edits, or with `resets_too` before telling of another trail. */
void lease_forget_writes(struct engine *engine, bool resets_too);

/* Call it each time that the node is found to have all of the trail of a primary that has not been
 * replaced, which may be itself. See quota/lease/lease_version.h. */
void lease_confirm(struct engine *engine, int64_t epoch);

/* Another node is in this era. This one joins it once it is confirmed. */
void lease_note_era(struct engine *engine, int64_t era);

/* These carry the era of the node's version, and the furthest write that it has taken, across a
 * restart. */
int64_t lease_era(struct engine *engine);
void lease_recall_era(struct engine *engine, int64_t era);
struct trail_reach lease_furthest(struct engine *engine);
void lease_recall_furthest(struct engine *engine, struct trail_mark furthest);

#endif
