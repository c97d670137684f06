#include "quota/fair/fair_share.h"

#include "quota/base/instant.h"

/* Where a part of the balance is less than a request, as among thousands of floods, a tenant may
 * still owe this many requests. Otherwise a modest one's second request would be refused, and a
 * flood would owe nothing between two of its own and pass for a newcomer. */
#define SLACK_REQUESTS 4
#define LEAST_HEAD_START (1.0 / 16)
/* Tokens. Rounding must not refuse a tenant who is exactly at a bound. */
#define TOLERANCE 1e-6

static bool is_large(const struct fair_share *share, struct fair_ask ask)
{
    return fair_is_large(ask, share->burst);
}

static double need(const struct fair_share *share, struct fair_ask ask)
{
    return fair_least(ask.cost, share->burst);
}

/* How much of the tenant's debt must be paid first, if it gets this part of the head start. It is 0
 * or less if none. A partial check is judged by its last request, after the earlier ones. */
static double overdue(const struct fair_share *share, struct fair_ask ask, double head_start)
{
    const struct debt *debt = &share->debt;
    double reserve = FAIR_RESERVE * share->burst;
    double small = FAIR_LARGE * share->burst;
    double earlier = ask.cost - ask.unit;

    /* What the balance gains for a booking is not for others to take. */
    double left = ask.balance;
    if (left > reserve)
        left = fair_most(left - bookings_first_need(&share->bookings), reserve);
    left = fair_most(left - earlier - fair_least(ask.unit, small), 0);

    double size = fair_least(earlier > 0 ? fair_most(debt->size, ask.unit) : debt->size, small);
    double at_reserve =
        (share->burst - reserve) * share->part * head_start * share->slack + SLACK_REQUESTS * size;
    double allowed = at_reserve * left / reserve;
    if (is_large(share, ask) && bookings_find(&share->bookings, share->key) != NULL)
        allowed = share->burst;
    /* Nobody gets more than a bucket of their own would give. */
    allowed = fair_least(allowed, share->burst - need(share, ask) + earlier);
    return debt->owed + earlier - allowed - TOLERANCE;
}

/* Of a tenant that has been refused. One with large requests needs all of it to keep its turn. */
static double earned_head_start(const struct fair_share *share, struct fair_ask ask)
{
    if (is_large(share, ask))
        return 1;
    return fair_most(share->seniority * share->seniority, LEAST_HEAD_START);
}

bool fair_share_is_exceeded(const struct fair_share *share, struct fair_ask ask)
{
    return overdue(share, ask, share->debt.was_refused ? earned_head_start(share, ask) : 1) > 0;
}

static double after_refill_ns(const struct fair_share *share, double tokens)
{
    return (double)share->now_ns + fair_most(tokens, 0) / share->refill_per_ms * NS_PER_MS;
}

struct booking fair_share_booking(const struct fair_share *share, struct fair_ask ask)
{
    const struct booking *made = bookings_find(&share->bookings, share->key);
    struct booking booking = {.key = share->key, .need = need(share, ask)};
    booking.turn_ns = made != NULL ? made->turn_ns
                                   : after_refill_ns(share, (share->debt.owed + booking.need) /
                                                                fair_share_fraction(share));
    double ahead = bookings_ahead_of(&share->bookings, &booking);
    booking.due_ns = after_refill_ns(share, ahead + booking.need - ask.balance);
    return booking;
}

/* Refill first raises the balance by the arrears, and then pays the tenant its share. The refusal
 * that this is for will be on the tenant's record by then. */
static double refill_until_paid(const struct fair_share *share, struct fair_ask ask)
{
    ask.balance += share->arrears;
    double unpaid = overdue(share, ask, earned_head_start(share, ask));
    return share->arrears + fair_most(unpaid, 0) / fair_share_fraction(share);
}

int64_t fair_share_wait_ms(const struct fair_share *share, struct fair_ask ask)
{
    double refill = fair_share_is_exceeded(share, ask) ? refill_until_paid(share, ask) : 0;
    if (share->bookings.count > 0 && is_large(share, ask)) {
        struct booking booking = fair_share_booking(share, ask);
        double ahead = bookings_ahead_of(&share->bookings, &booking);
        if (ahead > 0)
            refill = fair_most(refill, ahead + booking.need - ask.balance);
    }
    if (refill <= 0)
        return 0;
    return (int64_t)fair_least(refill / share->refill_per_ms + 1, (double)QUOTA_MAX);
}
