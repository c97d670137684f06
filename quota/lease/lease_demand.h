/* How much a node asks of one bucket, and how large a lease that calls for. */
#ifndef QUOTA_LEASE_LEASE_DEMAND_H
#define QUOTA_LEASE_LEASE_DEMAND_H

#include "quota/ledger/rate.h"

#define DEMAND_SPAN_NS (250 * NS_PER_MS)

struct demand_span {
    int64_t checks, cost;
};

/* Zeroed, there is none. */
struct demand {
    int64_t ends_ns; /* of the current span */
    struct demand_span current, last;
};

void demand_note(struct demand *demand, int64_t cost, int64_t now_ns);

/* Whether checks come often enough to be worth visiting the store ahead of them. */
bool demand_is_busy(struct demand *demand, int64_t now_ns);

/* What to buy ahead of the checks. It is 0 for a quiet bucket or a small limit, where each check
 * buys its exact cost, so that no node sits on what another needs. */
int64_t demand_lease_size(struct demand *demand, const struct rate *rate, wide balance,
                          int64_t nodes, int64_t now_ns);

/* How long to leave a counter alone that could not fill an order. `chance` is any random number. */
int64_t demand_pause_ns(const struct rate *rate, uint64_t chance);

#endif
