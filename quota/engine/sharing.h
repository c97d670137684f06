/* Fair limits in the engine: a fair queue for each of their buckets that is in use.
 *
 * A bucket normally takes each charge in full, overdraft and all, and claims see past the
 * overdrafts. A counter in Redis cannot be seen past by other nodes, so there an overdraft is
 * billed to the bucket bit by bit, as the debtor's share pays for it. */
#ifndef QUOTA_ENGINE_SHARING_H
#define QUOTA_ENGINE_SHARING_H

#include "quota/lease/lease_claim.h"

struct sharing {
    struct claimer *claimer;
    struct leases *leases;
    struct table by_bucket;
    struct list by_visit; /* the longest unvisited by upkeep first */
    struct debtors debtors;
};

/* For one that is zeroed. */
bool sharing_init(struct sharing *sharing, struct claimer *claimer, struct leases *leases);

/* Accepts one that failed to start. */
void sharing_destroy(struct sharing *sharing);

/* Seats a claim that was just located, unless its limit is not fair or is 0. Returns false if
 * debtors are at their cap, so that the tenant has to share a seat with other newcomers. */
bool sharing_seat(struct sharing *sharing, struct claim *claim,
                  const struct resolved_names *resolved, enum mode mode);

/* Records the charge of a seated claim that has its bucket, before the balance changes. Returns
 * what to bill the bucket now. */
int64_t sharing_charge(struct sharing *sharing, struct claim *claim, const struct work *work);

/* For a seated claim that lacks room. */
void sharing_refuse(struct sharing *sharing, struct claim *claim, const struct work *work);

/* Takes tokens from any bucket and its lease, or gives them back if negative. */
void sharing_bill(struct sharing *sharing, struct bucket *bucket, int64_t tokens);

/* Pays a settle's difference to a live, smooth bucket whose limit is not 0, on the account of its
 * tenant. Returns how long the tenant stays past its share. */
int64_t sharing_settle(struct sharing *sharing, struct bucket *bucket, enum fair fair,
                       const struct resolved_names *resolved, int64_t difference);

/* Brings so many queues up to date, and drops those that say nothing. */
void sharing_sweep(struct sharing *sharing, size_t count);

#endif
