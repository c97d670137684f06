/* What passes between the engine, its host and the store of counters. See lease.h. */
#ifndef QUOTA_LEASE_LEASE_MESSAGES_H
#define QUOTA_LEASE_LEASE_MESSAGES_H

#include "quota/ledger/rate.h"
#include "quota/model/keys.h"

/* An order whose fate is unknown is repeated for this long. The store must remember it longer. */
#define LEASE_REPEAT_MS 30000

/* What one request keeps from one try to the next. It starts zeroed. */
struct lease_wait {
    uint64_t lease;      /* whose reply to wait for */
    int64_t heard;       /* the latest of its orders that had been answered */
    int64_t since;       /* the first order that is younger than the request; 0 until it waits */
    bool is_out_of_time; /* set by the host: what lacks a lease is decided on the node's share */
};

/* One visit to a counter. storage/redis/redis_lease.lua says what the store does with it. */
struct lease_order {
    uint64_t lease;
    int64_t serial; /* rises with each order of this engine, but for a repeat */
    struct bucket_key key;
    struct rate rate;
    int64_t edited_us, renewed_us; /* see lease_mark */
    int64_t pay;                   /* debt; or if negative, what goes back */
    int64_t window;                /* the fixed window that this was bought in */
    int64_t room, least;           /* the smallest waiting check needs that balance, and so much */
    int64_t firm;                  /* for all that wait; like `least`, it may be queued for */
    int64_t most;                  /* with the lease on top */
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
    int64_t tokens, fraction; /* the counter before the grant; a fraction is of a period in us */
    int64_t at_us;            /* by the store's clock */
};

#endif
