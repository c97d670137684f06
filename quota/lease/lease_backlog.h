/* Visits that no check is waiting for: paying what was admitted during an outage, and telling a
 * store that has lost its counters what they were. There may be one for every bucket, so only a few
 * are out at a time, and a few failures end them until the next retry. */
#ifndef QUOTA_LEASE_LEASE_BACKLOG_H
#define QUOTA_LEASE_LEASE_BACKLOG_H

#include "quota/lease/lease_book.h"

/* Puts a lease that the store has failed at the end of the backlog. */
void lease_backlog_add(struct leases *leases, struct lease *lease);

void lease_backlog_retry(struct leases *leases);

/* Adds every shared bucket that is not full. */
void lease_backlog_add_buckets(struct leases *leases, bool doubts_counters);

/* Whether a walk is under way that doubts the counters. */
bool lease_backlog_doubts(const struct leases *leases);

/* Whether lease_backlog_release has something to do. */
bool lease_backlog_is_due(const struct leases *leases);

/* Makes the next lease due, or looks at the next bucket. */
void lease_backlog_release(struct leases *leases);

#endif
