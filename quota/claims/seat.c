#include "quota/claims/seat.h"

#include "quota/base/bounds.h"
#include "quota/claims/claim.h"

static wide shared_balance(const struct claim *claim)
{
    return claim->balance + rate_scale(&claim->meter->rate, claim->seat.lift);
}

struct fair_ask seat_ask(const struct claim *claim, const struct work *work, int64_t cost)
{
    int64_t requests = claim->seat.is_partial ? type_cost(TYPE_REQUEST_NUMBER, work) : 1;
    return (struct fair_ask){rate_real_tokens(&claim->meter->rate, shared_balance(claim)),
                             (double)cost, (double)cost / (double)greater(requests, 1)};
}

__attribute__((noinline)) int64_t seat_wait_ms(const struct claim *claim, const struct work *work,
                                               const struct timeline *time)
{
    const struct rate *rate = &claim->meter->rate;
    const struct seat *seat = &claim->seat;
    wide balance = shared_balance(claim);
    int64_t wait_ms = fair_share_wait_ms(&seat->share, seat_ask(claim, work, claim->cost));
    if (!rate_has_room(rate, balance, claim->cost))
        wait_ms = greater(greater(wait_ms, claim->pause_ms),
                          timeline_wait_ms(time, rate, balance, claim->cost));

    /* Each tenant waits in a line of its own, but together they hold no more than one line would.
     */
    int64_t queue_ms = claim->meter->queue_ms;
    if (wait_ms > 0 && wait_ms <= queue_ms &&
        timeline_wait_ms(time, rate, balance - rate_scale(rate, seat->overdrafts), claim->cost) >
            queue_ms)
        return queue_ms + 1;
    return wait_ms;
}

bool seat_covers(const struct claim *claim, const struct work *work)
{
    int64_t cost = bounded_product(type_cost(claim->kind.type, work), claim->nodes);
    return shared_balance(claim) >= rate_scale(&claim->meter->rate, cost) &&
           fair_share_wait_ms(&claim->seat.share, seat_ask(claim, work, cost)) == 0;
}

int64_t seat_remaining(const struct claim *claim)
{
    int64_t remaining = bounded_sum(rate_tokens(&claim->meter->rate, shared_balance(claim)),
                                    -fair_whole(claim->seat.share.debt.overdraft));
    return claim->wait_ms > 0 && remaining >= claim->cost ? 0 : remaining;
}

int64_t seat_share(const struct claim *claim)
{
    double fraction = fair_share_fraction(&claim->seat.share) / claim->nodes;
    return greater(fair_whole((double)claim->meter->rate.amount * fraction), 1);
}
