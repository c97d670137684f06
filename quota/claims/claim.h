/* A claim is one bucket that a check must fit in. Gathering claims changes no balance. */
#ifndef QUOTA_CLAIMS_CLAIM_H
#define QUOTA_CLAIMS_CLAIM_H

#include "quota/claims/coverage.h"
#include "quota/claims/seat.h"
#include "quota/ledger/ledger.h"
#include "quota/ledger/signal.h"

/* Every limit of one layer of one subject, each with a reduction. */
#define CLAIMS_MAX_PER_RULE (2 * (size_t)TYPE_COUNT * LIMIT_MAX_PERIODS)
/* An override on each subject that can cover a check, a supplier for each level, and the blocks of
 * a user whose rule is displaced. */
#define CLAIMS_MAX \
    (CLAIMS_MAX_PER_RULE * (COVERING_SUBJECTS_MAX + 2 * (LEVEL_COUNT - 1) + LEVEL_COUNT + 1))

struct claim {
    const struct meter *meter;
    struct bucket *bucket; /* NULL while it is not in memory */
    wide balance;
    int64_t cost;
    int64_t wait_ms; /* 0 if it has room */
    union bucket_kind kind;
    bool is_nameless; /* the bucket is on the rule's holder, and not on the check's */
    bool is_seated;

    /* Set by lease_cover, on a node that shares the limit with others. */
    uint16_t nodes;      /* 1, or for a degraded claim how many times over it costs */
    uint16_t pause_ms;   /* until the store will next be asked */
    struct lease *lease; /* NULL without a store */

    struct seat seat; /* only if is_seated */
};

struct claims {
    size_t count;
    struct claim items[CLAIMS_MAX];
};

/* Which cap, if any, made a claim fall back on its limit's overflow bucket. */
struct overflow {
    bool of_buckets, of_servers;
    int64_t new_buckets; /* that the claims so far would add */
};

/* What it takes to gather claims, and those of the check that is being decided. */
struct claimer {
    struct ledger *ledger;
    struct signals *signals;
    int64_t max_buckets, max_servers;
    int sweeps_left; /* buckets that checks may still look at to make room, under this lock */

    struct resolved_names resolved;
    bool meets_override; /* one covers the check, whether or not it applies */
    bool meets_fair;     /* one of the claims is on a fair limit */
    struct claims enforced, shadowed;
};

/* Finds the meter's bucket for these names, and brings it up to date. `holder` is its cover's. */
void claim_locate(struct claim *claim, const struct claimer *claimer,
                  const struct resolved_names *resolved, struct holder *holder,
                  const struct meter *meter, struct overflow *overflow);

/* The same for a limit that is not in force: the balance is what it would be, and no bucket
 * changes. */
void claim_suppose(struct claim *claim, struct ledger *ledger,
                   const struct resolved_names *resolved, struct holder *holder,
                   const struct meter *meter);

/* Adds the claim's bucket if it is not in memory. False without memory. */
bool claim_obtain_bucket(struct claim *claim, struct ledger *ledger, const struct names *names);

/* Sets cost and wait_ms. A limit of 0 has a wait of more than QUOTA_MAX. */
void claim_weigh(struct claim *claim, const struct work *work, const struct timeline *time);

/* How long until its bucket is full, if nothing more is charged. A limit of 0 gives 0. */
int64_t claim_full_in_ms(const struct claim *claim, const struct timeline *time);

/* Weighs each, and says whether all have room. */
bool claims_weigh(struct claims *claims, const struct work *work, const struct timeline *time);

static inline bool claim_is_blocked(const struct claim *claim)
{
    return claim->meter->rate.amount == 0;
}

static inline bool claim_is_slot(const struct claim *claim)
{
    return claim->kind.type == TYPE_CONCURRENCY;
}

/* Whole tokens, as an answer quotes them before any division among nodes. */
static inline int64_t claim_remaining(const struct claim *claim)
{
    return claim->is_seated ? seat_remaining(claim)
                            : rate_tokens(&claim->meter->rate, claim->balance);
}

/* Whether a meter of one of the coverage's rules limits this work. */
bool claim_applies(const struct claimer *claimer, const struct coverage *coverage,
                   const struct meter *meter, const struct work *work);

/* Resolves the names, and fills in their claims. Near a cap it first drops some full buckets. */
struct overflow claims_gather(struct claimer *claimer, const struct names *names,
                              const struct work *work);

#endif
