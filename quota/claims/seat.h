/* A claim on a fair limit has a seat: the standing of the check's tenant with that bucket. */
#ifndef QUOTA_CLAIMS_SEAT_H
#define QUOTA_CLAIMS_SEAT_H

#include "quota/fair/fair_queue.h"
#include "quota/ledger/timeline.h"

struct claim;

struct seat {
    struct fair_tenant tenant;
    struct fair_share share;
    struct shared_bucket *shared; /* NULL while the bucket has no queue */
    int64_t overdrafts;           /* of all tenants */
    int64_t lift;                 /* the part of those that the claim's balance lacks */
    bool is_partial;
};

/* All of these take a claim that is seated. */

/* `cost` is what the work costs the claim. */
struct fair_ask seat_ask(const struct claim *claim, const struct work *work, int64_t cost);

/* Until both the balance and the tenant's share have room for the claim's cost. */
int64_t seat_wait_ms(const struct claim *claim, const struct work *work,
                     const struct timeline *time);

/* Whether both cover all of the work now. */
bool seat_covers(const struct claim *claim, const struct work *work);

/* Of a weighed claim: the balance, without the overdrafts of other tenants. It is 0 where the
 * balance would do but the tenant must wait, since callers pace themselves by it. */
int64_t seat_remaining(const struct claim *claim);

/* The tenant's share of the amount, and at least 1. */
int64_t seat_share(const struct claim *claim);

#endif
