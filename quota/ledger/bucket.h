/* A bucket: what one holder has used of one type and period, whichever rule limits that. */
#ifndef QUOTA_LEDGER_BUCKET_H
#define QUOTA_LEDGER_BUCKET_H

#include "quota/base/tree.h"
#include "quota/ledger/timeline.h"

#define BUCKET_MAX_REFUSALS ((INT64_C(1) << 36) - 1)

/* Limits that can be in force together need a bucket each. */
enum bucket_role {
    BUCKET_MAIN, /* for `limits`, and for an override that replaces them */
    BUCKET_SHADOW,
    BUCKET_OWN_OVERRIDE,
    BUCKET_DEFAULT_OVERRIDE,
};

/* Which of a holder's checks a bucket is for. */
enum bucket_place {
    PLACE_SERVER, /* those that name its server, or name none if it has none */
    PLACE_SHARED, /* all, in cluster scope */
    PLACE_SEED,   /* none: it is the shared bucket from before a split, which servers start from */
    PLACE_OVERFLOW, /* those that found a cap reached */
};

/* What tells a holder's buckets on one server apart. */
union bucket_kind {
    struct {
        uint32_t type : 4, is_reduction : 1, role : 2, place : 2, period : PERIOD_BITS;
    };
    uint32_t bits;
};

_Static_assert(TYPE_COUNT <= 1 << 4 && sizeof(union bucket_kind) == 4, "a kind's fields fit");

enum bucket_state {
    BUCKET_VOID,     /* as good as missing: forgotten, or merged into another */
    BUCKET_LIVE,     /* it has a limit, and that limit's rate */
    BUCKET_KEPT,     /* a block or an override stands in place of its limit */
    BUCKET_ORPHANED, /* it lost its limit, and is forgotten unless the same change gives it one */
};

struct bucket {
    struct tree_node by_sort_key;
    struct holder *holder; /* NULL in a holder's first bucket while that is unused */

    /* A check reads only what follows. */
    uint32_t pins; /* tickets and leases that point to it */
    union bucket_kind kind;
    int64_t amount : 56;
    uint64_t life : 8; /* how often it was forgotten, so that older tickets leave it alone */
    int64_t burst : 56;
    uint64_t resets : 8; /* how often it was reset, so that older tickets refund nothing */
    struct holder *server;
    wide balance; /* for concurrency, the free slots */
    int64_t ticks;
    uint64_t state : 2, window : 1;
    uint64_t has_excess : 1; /* in a table apart, since few have one */
    uint64_t by_default : 1, by_override : 1, is_cluster : 1; /* of its latest limit */
    uint64_t has_changed : 1, is_saved : 1;
    uint64_t saved_too_low : 1; /* so it must stay until it is saved again, even if full */
    uint64_t recently_used : 1;
    uint64_t is_void_orphan : 1; /* orphaned while void, which matters only to its tickets */
    uint64_t refusals : 36;
    union {
        uint16_t orphaned_in; /* of an orphan: the number of a change */
        /* Of one that is live or kept: the tag of the shared counter that its use was heard from.
         * It is 0 if the use came another way, so that the counter may lack it. */
        uint16_t counter;
    };
};

static inline struct rate bucket_rate(const struct bucket *bucket)
{
    return (struct rate){bucket->amount, bucket->burst, bucket->kind.period, bucket->window};
}

/* Sets the balance of a bucket that is up to date. Any excess stays as it is. */
static inline void bucket_set(struct bucket *bucket, wide balance)
{
    if (balance > bucket->balance)
        bucket->saved_too_low = bucket->is_saved;
    bucket->balance = balance;
    bucket->has_changed = bucket->recently_used = true;
}

#endif
