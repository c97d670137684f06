/* Claims on shared buckets: whether a check can be decided with what the node holds. */
#ifndef QUOTA_LEASE_LEASE_CLAIM_H
#define QUOTA_LEASE_LEASE_CLAIM_H

#include "quota/claims/claim.h"
#include "quota/lease/lease_book.h"

/* A check whose claims have been gathered. */
struct lease_request {
    const struct check *check;
    const struct names *names;
    const struct settings *settings;
    struct claimer *claimer;
    struct decision *decision; /* with its work */
    struct lease_wait *wait;
    bool is_quarantined; /* so it will be refused whatever the buckets hold */
};

/* Sets the shared claims up to be judged like any other, and the decision's `degraded`. Returns
 * false, having ordered what is lacking and filled in the wait, if the check must wait. */
bool lease_cover(struct leases *leases, const struct lease_request *request);

/* Orders what a check will need that is to be decided after a wait. */
void lease_cover_later(struct leases *leases, const struct lease_request *request);

/* Takes a cost that was charged to the claim's bucket out of its lease too. */
void lease_charge(struct leases *leases, struct lease *lease, int64_t cost);

/* Takes a settle's difference into a shared bucket's lease. Returns what to charge the bucket. */
int64_t lease_settle(struct leases *leases, struct bucket *bucket, int64_t difference);

/* The buckets' on_merge: each node adds what its own servers have used to the counter, and tells
 * it the use that it knows of, since the node that comes next may know of none. */
void lease_note_merge(void *context, struct bucket *shared, int64_t tokens);

#endif
