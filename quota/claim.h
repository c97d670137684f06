/* A claim is one bucket that a check must fit in. Gathering claims changes no balance. */
#ifndef QUOTA_CLAIM_H
#define QUOTA_CLAIM_H

#include "quota/bucket.h"
#include "quota/coverage.h"

/* Every limit of one layer of one subject, each with a reduction. */
#define CLAIMS_MAX_PER_RULE (2 * (size_t)TYPE_COUNT * PERIOD_NONE)
/* An override on each subject that can cover a check, and a supplier for each level. */
#define CLAIMS_MAX \
    (CLAIMS_MAX_PER_RULE * (RULES_MAX_COVERING + 2 * (LEVEL_COUNT - 1) + LEVEL_COUNT))

struct claim {
    struct meter *meter;
    struct bucket *bucket; /* NULL while it is full and not in memory */
    wide balance;
    int64_t cost;
    int64_t wait_ms; /* 0 if it has room */
    unsigned owner;  /* of enum owner */

    /* Only with OWNER_LEASED. See lease_claim.h. */
    uint16_t nodes;      /* a degraded claim costs so many times over */
    uint16_t pause_ms;   /* until the store will next be asked */
    struct lease *lease; /* NULL without a store */
};

struct claims {
    size_t count;
    bool are_plain; /* each is of the `limits` of a name or a default, and no others have a say */
    struct claim items[CLAIMS_MAX];
};

/* Which cap, if any, made a claim fall back on its limit's shared bucket. */
struct overflow {
    bool of_buckets, of_servers;
    int64_t new_buckets; /* that the claims so far would add */
};

/* Finds the meter's bucket for the party, and brings it up to date. */
void claim_locate(struct claim *claim, struct engine *engine, const struct party *party,
                  struct meter *meter, struct overflow *overflow);

/* Sets cost and wait_ms. A limit of 0 has a wait of more than QUOTA_MAX. */
void claim_weigh(struct claim *claim, const struct work *work, int64_t now_ns);

/* Weighs each, and says whether all have room. */
bool claims_weigh(struct claims *claims, const struct work *work, int64_t now_ns);

static inline bool claim_is_blocked(const struct claim *claim)
{
    return claim->meter->rate.amount == 0;
}

static inline bool claim_is_slot(const struct claim *claim)
{
    return claim->meter->type == TYPE_CONCURRENCY;
}

static inline bool claim_is_leased(const struct claim *claim)
{
    return (claim->owner & OWNER_LEASED) != 0;
}

/* Into how many shares the balance is split, of which this node has one. */
static inline int64_t claim_nodes(const struct claim *claim)
{
    return claim_is_leased(claim) ? claim->nodes : 1;
}

/* Fills engine->enforced and engine->shadowed. Near a cap it first drops some full buckets. */
struct overflow claims_gather(struct engine *engine, const struct name_keys *keys,
                              const struct work *work);

#endif
