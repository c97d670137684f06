#include "quota/claims/verdict.h"

/* By level, type and period, and then the supplier before an override. */
static bool wins_tie(const struct claim *claim, const struct claim *best)
{
    const struct meter *a = claim->meter;
    const struct meter *b = best->meter;
    if (a->rule->level != b->rule->level)
        return a->rule->level < b->rule->level;
    if (a->kind.type != b->kind.type)
        return a->kind.type < b->kind.type;
    return a->rate.period != b->rate.period ? a->rate.period < b->rate.period : a->layer < b->layer;
}

static const struct claim *longer_wait(const struct claim *best, const struct claim *claim)
{
    if (best == NULL || claim->wait_ms > best->wait_ms)
        return claim;
    return claim->wait_ms == best->wait_ms && wins_tie(claim, best) ? claim : best;
}

static bool keeps_reserve(const struct claim *claim, int percent)
{
    const struct rate *rate = &claim->meter->rate;
    return (claim->balance - rate_scale(rate, claim->cost)) * 100 >= rate_full(rate) * percent;
}

static bool can_borrow(const struct claims *claims, int reserve_percent)
{
    bool has_lender = false;
    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *claim = &claims->items[i];
        const struct meter *meter = claim->meter;
        if (claim_is_slot(claim))
            continue;
        if (meter->rule->level == LEVEL_SERVER) {
            if (claim->wait_ms > 0 || !keeps_reserve(claim, reserve_percent))
                return false;
            has_lender = true;
        } else if (claim->wait_ms > 0 &&
                   (meter->layer == LAYER_OVERRIDE || meter->kind.is_reduction)) {
            return false;
        }
    }
    return has_lender;
}

struct verdict verdict_reach(const struct claims *claims, const struct settings *settings)
{
    const struct claim *longest = NULL;
    const struct claim *full_slots = NULL;
    bool can_queue = true;

    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *claim = &claims->items[i];
        if (claim->wait_ms == 0)
            continue;
        if (claim_is_slot(claim) && !claim_is_blocked(claim)) {
            full_slots = longer_wait(full_slots, claim);
        } else {
            longest = longer_wait(longest, claim);
            can_queue = can_queue && claim->wait_ms <= claim->meter->queue_ms;
        }
    }

    struct verdict verdict = {.reason = REASON_NONE};
    if (longest != NULL) {
        if (claim_is_blocked(longest))
            return (struct verdict){REASON_BLOCKED, .culprit = longest};
        if (can_queue)
            verdict.wait_ms = longest->wait_ms;
        else if (settings != NULL && settings->exceed &&
                 can_borrow(claims, settings->exceed_reserve_percent))
            verdict.borrows = true;
        else
            return (struct verdict){REASON_QUOTA_EXCEEDED, longest, .wait_ms = longest->wait_ms};
    }
    if (full_slots != NULL)
        return (struct verdict){REASON_NO_SLOT, full_slots, .wait_ms = full_slots->wait_ms};
    return verdict;
}

static struct work share_of(const struct work *whole, int64_t part, int64_t operations)
{
    struct work share = *whole;
    for (int field = 0; field < WORK_FIELD_COUNT; field++)
        share.amounts[field] =
            (int64_t)(((wide)whole->amounts[field] * part + operations - 1) / operations);
    return share;
}

static bool balance_covers(const struct claim *claim, const struct work *work)
{
    const struct meter *meter = claim->meter;
    if (claim->is_seated)
        return seat_covers(claim, work);
    return claim->balance >=
           rate_scale(&meter->rate, type_cost(meter->kind.type, work)) * claim->nodes;
}

static bool balances_cover(const struct claims *claims, const struct work *work)
{
    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *claim = &claims->items[i];
        if (claim_is_blocked(claim) || (!claim_is_slot(claim) && !balance_covers(claim, work)))
            return false;
    }
    return true;
}

__attribute__((noinline)) void verdict_cut(const struct claims *claims, struct work *work)
{
    if (balances_cover(claims, work))
        return;
    int64_t operations = type_cost(TYPE_REQUEST_NUMBER, work);
    int64_t granted = 1;
    for (int64_t too_many = operations; too_many - granted > 1;) {
        int64_t middle = granted + (too_many - granted) / 2;
        struct work share = share_of(work, middle, operations);
        if (balances_cover(claims, &share))
            granted = middle;
        else
            too_many = middle;
    }
    *work = share_of(work, granted, operations);
}

const struct claim *verdict_tightest(const struct claims *claims)
{
    const struct claim *best = NULL;
    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *claim = &claims->items[i];
        if (claim_is_slot(claim))
            continue;
        int order = best == NULL ? -1
                                 : rate_compare_shares(&claim->meter->rate, claim->balance,
                                                       &best->meter->rate, best->balance);
        if (order < 0 || (order == 0 && wins_tie(claim, best)))
            best = claim;
    }
    return best;
}
