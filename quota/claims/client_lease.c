#include "quota/claims/client_lease.h"

#include "quota/base/bounds.h"

/* A lease takes this part of a balance, so that it cannot starve other callers. */
#define BALANCE_PARTS 8
#define REFILL_MS 100
/* Leases cover about 275 ms of demand, so between them callers could hold a smaller burst whole. */
#define MIN_BURST_MS 500

/* Where a lease that is too large is simply cut or refused, it may also take a moment's refill. */
static bool only_refuses(const struct settings *settings, const struct meter *meter)
{
    return settings->enforcement == ENFORCEMENT_ON && !settings->exceed &&
           meter->layer != LAYER_SHADOW && meter->queue_ms == 0 &&
           meter->rate.window == WINDOW_SMOOTH;
}

static int64_t refill(const struct rate *rate, int64_t ms)
{
    return rate_tokens(rate, (wide)rate->amount * ms * NS_PER_MS);
}

static int64_t allowance(const struct settings *settings, const struct claim *claim)
{
    const struct rate *rate = &claim->meter->rate;
    int64_t part = greater(claim_remaining(claim), 0) / BALANCE_PARTS;
    if (only_refuses(settings, claim->meter) && refill(rate, MIN_BURST_MS) <= rate->burst)
        part = greater(part, refill(rate, REFILL_MS));
    return claim->is_seated ? fair_whole((double)part * fair_share_fraction(&claim->seat.share))
                            : part;
}

static int64_t least_of(const struct settings *settings, const struct claims *claims,
                        const struct work *work, int64_t least)
{
    int64_t reads = type_cost(TYPE_READ_NUMBER, work);
    int64_t writes = type_cost(TYPE_WRITE_NUMBER, work);
    int64_t operations = reads > writes ? reads : writes;

    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *claim = &claims->items[i];
        if (claim_is_slot(claim))
            return -1;
        int64_t cost = type_cost(claim->meter->kind.type, work);
        wide fit = (wide)(allowance(settings, claim) / claim->nodes) *
                   (operations > 0 ? operations : 1) / (cost > 0 ? cost : 1);
        /* Capacity units are rounded up for each request, so requests cannot be pooled. */
        if (type_table[claim->meter->kind.type].unit == UNIT_CAPACITY)
            fit = 0;
        least = fit < least ? (int64_t)fit : least;
    }
    return least;
}

int64_t client_lease_size(const struct settings *settings, const struct claimer *claimer,
                          const struct work *work)
{
    int64_t least = least_of(settings, &claimer->enforced, work, QUOTA_MAX);
    return least_of(settings, &claimer->shadowed, work, least);
}
