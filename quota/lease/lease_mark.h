/* The marks of changes to shared limits. See lease_mark in lease.h. */
#ifndef QUOTA_LEASE_LEASE_MARK_H
#define QUOTA_LEASE_LEASE_MARK_H

#include "quota/lease/lease_book.h"

/* Both are false without memory. */
bool lease_marks_add_edit(struct leases *leases, const struct limit_key *limit, bool is_removal,
                          int64_t mark_us);
bool lease_marks_add_reset(struct leases *leases, const struct subject *subject, int64_t mark_us);

/* Forgets up to `steps` marks that are too old to matter. */
void lease_marks_expire(struct leases *leases, int steps);

/* Sets edited_us and renewed_us of the bucket's order, whose key is filled in. */
void lease_marks_read(struct leases *leases, const struct bucket *bucket,
                      struct lease_order *order);

#endif
