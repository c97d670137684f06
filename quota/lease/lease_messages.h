/* What passes between the engine, its host and the store of counters. See lease.h. */
#ifndef QUOTA_LEASE_LEASE_MESSAGES_H
#define QUOTA_LEASE_LEASE_MESSAGES_H

#include "quota/ledger/bucket.h"
#include "quota/model/keys.h"

/* An order whose fate is unknown is repeated for this long. The store must remember it longer. */
#define LEASE_REPEAT_MS 30000
#define LEASE_MAX_STEPS 8
#define LEASE_BOUNDARIES 4

/* What one request keeps from one try to the next. It starts zeroed. */
struct lease_wait {
    uint64_t lease;      /* whose reply to wait for */
    int64_t heard;       /* the latest of its orders that had been answered */
    int64_t since;       /* the first order that is younger than the request; 0 until it waits */
    bool is_out_of_time; /* set by the host: what lacks a lease is decided on the node's share */
};

/* A write in the audit trail, which is the same on every node. A counter takes a write whose
 * revision is past all that it has seen. A restored backup uses revisions again, so the counter
 * also takes one whose time is. Both only rise, so it never takes a write twice. */
struct trail_mark {
    int64_t revision, time_ms;
};

/* The highest revision and time that a node has taken, even on a branch of its cluster's trail that
 * was given up. Like a counter, its buckets take only the writes that are past one of them. */
struct trail_reach {
    int64_t identity; /* of the cluster */
    struct trail_mark furthest;
};

/* How far a node's quotas have got. Of two versions of one cluster, the newer is the greater in the
 * first of the other fields that differs. A counter keeps the rate of the newest that it has met.
 */
struct counter_version {
    int64_t identity; /* of the cluster */
    int64_t epoch;    /* rises with each new primary */
    int64_t era;      /* rises when the trail goes back, as by a restore */
    int64_t revision;
};

/* What one write did to a bucket. */
struct lease_step {
    struct trail_mark mark;
    bool is_renewal;  /* it was reset or forgotten */
    struct rate rate; /* otherwise, from then on; zero while a block or an override stands in */
};

/* The use that a node last knew a counter to have, for one that has lost it or never had it. */
struct known_use {
    int64_t counter; /* the tag of the counter that this was heard from, or 0 */
    int64_t tokens;
    int64_t lowest; /* the balance that it may bring the counter down to; the rest is excess */
};

/* One visit to a counter. storage/redis/redis_lease.lua says what the store does with it. */
struct lease_order {
    uint64_t lease;
    int64_t serial; /* rises with each order of this engine, but for a repeat */
    struct bucket_key key;
    enum bucket_role role;
    int64_t new_tag; /* for the counter, should this order create it */

    struct rate rate;
    int64_t wall_us; /* the node's time, from which the store tells how far off its own is */
    /* Where fixed windows around the present begin, in order. The store's clock picks among them.
     */
    int64_t boundaries_us[LEASE_BOUNDARIES];
    struct counter_version version;
    /* The highest revision and time that the node has taken, even on a trail that was given up. So
     * undoing a restore brings a counter no write that its bucket has had. */
    struct trail_mark furthest;
    int64_t overrides; /* that the holder is under; at one version, fewer is newer */
    size_t step_count;
    struct lease_step steps[LEASE_MAX_STEPS]; /* the latest writes, newest first */
    struct known_use known;
    bool doubts_counter; /* the store was out of touch, so the counter may have gone back */

    int64_t pay; /* debt; or if negative, what goes back */
    /* Use that a change of scope brought, which makes no debt; or if negative, a refund that the
     * node could not add to its lease. */
    int64_t moved;
    int64_t window_us;   /* the end of the fixed window that what goes back was bought in */
    int64_t room, least; /* the smallest waiting check needs that balance, and so much */
    int64_t firm;        /* for all that wait; like `least`, it may be queued for */
    int64_t most;        /* with the lease on top */
    int64_t queue_ms;
};

enum lease_outcome {
    LEASE_ANSWERED,
    LEASE_NOT_SENT,
    LEASE_UNANSWERED, /* it may have been carried out */
};

struct lease_reply {
    uint64_t lease;
    int64_t serial;
    enum lease_outcome outcome;
    int64_t granted;
    /* The counter before the grant, under the order's rate. A fraction is of a period in us. */
    int64_t tokens, fraction;
    int64_t excess, fade_amount, fade_is_fixed; /* see use.h; with no excess, all are 0 */
    int64_t at_us, window_us; /* the store's time, and when its next fixed window opens */
    int64_t tag;
    int64_t is_ahead; /* of the order's version, so it granted under another node's rate */
    struct counter_version version;
};

#endif
