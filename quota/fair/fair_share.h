/* The rule of a fair limit: whether a tenant may take from the shared bucket now, and if not, when.
 *
 * The more a tenant owes, the fuller the bucket must be for it. One who owes nothing may take the
 * last token. Others may owe four times their weight's part of the balance that they would leave,
 * so floods, however many, stop where a fifth of the burst is left, and from there on get only what
 * refill pays off their debts. That is their share.
 *
 * What a tenant may owe is a head start, which a flood could get again under each new name. So one
 * that is refused beside an older flood must pay most of it back, and earns it with time.
 *
 * A request of over a tenth of the burst would never find room beside a flood. So when it is
 * refused it may book the bucket, which holds floods back until the balance has grown to fit it. */
#ifndef QUOTA_FAIR_FAIR_SHARE_H
#define QUOTA_FAIR_FAIR_SHARE_H

#include "quota/fair/bookings.h"
#include "quota/fair/debts.h"
#include "quota/model/type.h"

/* The part of the burst that floods leave. */
#define FAIR_RESERVE 0.2
/* A request of more than this part of the burst is large. */
#define FAIR_LARGE 0.1

/* One tenant's standing with one bucket, at one instant. Amounts are tokens. */
struct fair_share {
    uint64_t key;
    int64_t now_ns;
    struct debt debt;
    double burst, refill_per_ms;
    double part;      /* of all payments, that go to this tenant */
    double pace;      /* the part of the refill that pays debts here, and not on other nodes */
    double slack;     /* the part of the usual head start that this node gives */
    double arrears;   /* what refill must restore before it pays debts again */
    double seniority; /* up to 1: its time in debt, beside that of the oldest flood */
    struct bookings bookings; /* the queue's own, so the share is stale once they change */
};

/* What a check asks of a bucket. A partial check is so many requests, which cost `unit` each. For
 * any other, `unit` is the cost. */
struct fair_ask {
    double balance; /* that is shared: overdrafts do not count against it */
    double cost, unit;
};

/* 0 if the share allows it, and otherwise the wait at the present share. Whether the balance covers
 * the cost is for the caller to see. */
int64_t fair_share_wait_ms(const struct fair_share *share, struct fair_ask ask);

/* Whether the tenant's own debt stands in the way. */
bool fair_share_is_exceeded(const struct fair_share *share, struct fair_ask ask);

/* The booking that a large request would make, or renew. */
struct booking fair_share_booking(const struct fair_share *share, struct fair_ask ask);

static inline bool fair_is_large(struct fair_ask ask, double burst)
{
    return ask.unit > FAIR_LARGE * burst;
}

/* The part of the limit's amount that the tenant gets at present, if it asks for more. */
static inline double fair_share_fraction(const struct fair_share *share)
{
    return share->part * share->pace;
}

static inline double fair_least(double a, double b)
{
    return a < b ? a : b;
}

static inline double fair_most(double a, double b)
{
    return a > b ? a : b;
}

/* The nearest whole number of tokens, for an amount that is not negative. It saturates. */
static inline int64_t fair_whole(double tokens)
{
    return (int64_t)fair_least(tokens + 0.5, (double)QUOTA_MAX);
}

#endif
