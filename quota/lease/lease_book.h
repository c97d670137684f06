/* A node's leases, one for each shared bucket in recent use, and when each next needs the store.
 *
 * The bucket's own balance is the node's view: what the counter had at the last reply, plus what
 * the node holds, refilled since. Other nodes only take from the counter, so a fresh view that
 * lacks room is a true refusal with a true wait. A view that has room is not enough to admit: the
 * node must also hold the cost.
 *
 * While the store is out of reach, the same balance is charged `nodes` times each cost. That is a
 * bucket of amount / nodes with no rounding, which starts from the node's part of what was left. */
#ifndef QUOTA_LEASE_LEASE_BOOK_H
#define QUOTA_LEASE_LEASE_BOOK_H

#include "quota/base/deadline.h"
#include "quota/lease/lease_demand.h"
#include "quota/lease/lease_history.h"
#include "quota/lease/lease_version.h"
#include "quota/ledger/ledger.h"
#include "quota/model/engine_metrics.h"

/* Refunds and returned leases make a view too low, so it is trusted only for this long. */
#define LEASE_FRESH_NS (500 * NS_PER_MS)

/* What waiting checks ask for. Zeroed, there are none. */
struct wants {
    bool any;
    int64_t smallest; /* cost above 0 */
    int64_t firm;     /* all the costs */
    int64_t optional; /* what partial checks would take on top */
};

/* The latest order, for as long as it is out or its fate is unknown. */
struct pending_order {
    int64_t serial; /* 0 if there is none */
    int64_t first_sent_ns;
    int64_t pay, moved, most;
    uint64_t edition;
    bool is_out;
    bool is_in_doubt; /* the store may have carried it out */
};

/* What a lease has admitted since it became degraded, and its share has not refilled. */
struct alone {
    int64_t used;
    int64_t nodes; /* the bucket was charged this many times as much */
};

struct lease {
    struct entry entry;
    struct bucket *bucket; /* pinned */
    uint8_t life, resets;  /* of the bucket, when the lease was last looked at */
    int64_t held;          /* bought and not yet used; if negative, owed */
    int64_t moved;         /* for the next order; see struct lease_order */
    struct alone alone;
    int64_t size; /* as of the latest order, and so is is_busy */
    struct demand demand;
    bool is_busy;
    bool was_used; /* since the latest order */
    bool is_degraded;

    /* From the latest reply. */
    int64_t answered_serial, answered_ns;
    int64_t fresh_until_ns, paused_until_ns;
    int64_t window_us, window_ends_ns; /* one instant, by the store's clock and by ours */
    uint64_t edition;
    bool is_behind;      /* the counter, whose balance may then be less than the view */
    bool doubts_counter; /* from its turn in the walk over the buckets, until the next reply */

    struct wants wants;
    uint64_t foresight; /* the latest that came by, and the costs that it found covered */
    int64_t foreseen;
    struct pending_order pending;
    size_t deadline_place;
    struct list stranded; /* listed from a failure until the backlog or a check takes it */
    uint64_t failed_in;   /* the count of retries at that failure */
};

struct leases {
    struct ledger *ledger;
    struct engine_metrics *metrics;
    int64_t nodes;
    void (*wake)(void *context); /* NULL without a store; it never changes once threads run */
    void *context;
    struct table all;
    struct deadlines deadlines; /* never later than a lease's true one */
    struct lease_history history;
    struct lease_version version;
    uint64_t news; /* rises with each write that may concern any counter */
    uint64_t foresights;

    /* See lease_backlog.h. */
    struct list stranded;
    struct tree_cursor untold;
    bool walk_doubts; /* the walk began because the store may have lost data */
    uint64_t retries;
    int64_t failures_left, orders_out;
    bool is_failing; /* the latest reply was a failure */

    int64_t next_serial;
    int64_t alarm_ns; /* when the host will next take orders */
    bool should_wake;
    bool is_store_down; /* or any part of it, as far as the host knows */
    bool is_closing;
};

/* For one that is zeroed. */
bool leases_init(struct leases *leases, struct rules *rules, struct engine_metrics *metrics);

/* Accepts one that failed to start. */
void leases_destroy(struct leases *leases);

/* Whether there is a store, or another node. */
static inline bool leases_are_shared(const struct leases *leases)
{
    return leases->wake != NULL || leases->nodes > 1;
}

static inline uint64_t lease_id(const struct bucket *bucket)
{
    return (uintptr_t)bucket;
}

struct lease *lease_find(struct leases *leases, uint64_t id);

/* Finds or adds the bucket's lease. NULL without a store, or without memory. */
struct lease *lease_obtain(struct leases *leases, struct bucket *bucket);

/* Brings the bucket up to date, and says whether it still stands for the lease's counter. One
 * that was forgotten, or has left cluster scope, is owed nothing and takes nothing back. */
bool lease_is_current(struct leases *leases, struct lease *lease);

/* Among how many nodes a cluster-scope bucket is divided: 1, unless it is degraded. Accepts NULL,
 * for one that is not in memory. */
int64_t lease_shares(struct leases *leases, const struct bucket *bucket);

void lease_drop(struct leases *leases, struct lease *lease);

/* Changes with each edit and each reset, since a view from before one is worth nothing. */
static inline uint64_t lease_edition(const struct leases *leases, const struct lease *lease)
{
    const struct bucket *bucket = lease->bucket;
    uint64_t edition =
        table_mix(table_mix(leases->news << 8, bucket->resets), (uint64_t)bucket->amount);
    return table_mix(edition, (uint64_t)bucket->burst << 1 | bucket->window);
}

/* When it next needs an order, or else can be dropped. */
int64_t lease_due_ns(const struct leases *leases, const struct lease *lease);

/* Call it after any change that may have made the lease due sooner. */
void lease_schedule(struct leases *leases, struct lease *lease);

#endif
