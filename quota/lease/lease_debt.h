/* What a node owes a counter for the checks that it admitted on its own. */
#ifndef QUOTA_LEASE_LEASE_DEBT_H
#define QUOTA_LEASE_LEASE_DEBT_H

#include "quota/lease/lease_book.h"

struct lease_debt {
    int64_t tokens;
    int64_t nodes; /* the bucket was charged this many times as much */
};

/* Takes tokens out of what the lease holds, or gives them back if negative. */
void lease_debt_draw(const struct leases *leases, struct lease *lease, int64_t tokens);

/* A node owes only what its share has not refilled since. This writes the rest off. */
void lease_debt_forgive(const struct leases *leases, struct lease *lease);

/* The bucket's use, less what this node has yet to tell the counter or will in the pending order.
 */
struct known_use lease_debt_known_use(const struct leases *leases, const struct lease *lease);

/* These carry a debt across a restart. The second is false without memory. */
struct lease_debt lease_debt_of(struct leases *leases, const struct bucket *bucket);
bool lease_debt_restore(struct leases *leases, struct bucket *bucket, struct lease_debt debt);

#endif
