/* Orders and their replies: what a lease asks of the store, and what it makes of the answer. */
#ifndef QUOTA_LEASE_LEASE_ORDER_H
#define QUOTA_LEASE_LEASE_ORDER_H

#include "quota/lease/lease_book.h"

/* Looks at up to `steps` leases that are due, writes up to `most` orders, and sets the alarm. */
size_t lease_orders_take(struct leases *leases, struct lease_order *orders, size_t most, int steps);

void lease_orders_deliver(struct leases *leases, const struct lease_reply *reply);

#endif
