#include "quota/ledger/use.h"

#include <assert.h>

#include "quota/base/bounds.h"

static wide positive(wide amount)
{
    return amount > 0 ? amount : 0;
}

static wide least(wide a, wide b)
{
    return a < b ? a : b;
}

/* What the balance accounts for. */
static wide spent(const struct use *use)
{
    return rate_full(&use->rate) - use->balance;
}

static wide debt(const struct use *use)
{
    return positive(-use->balance);
}

struct use use_none(const struct rate *rate, const struct moment *now)
{
    return (struct use){*rate, rate_full(rate), .ticks = moment_ticks(now, rate)};
}

void use_set_date(struct use *use, const struct moment *now)
{
    use->ticks = moment_ticks(now, &use->rate);
    if (use->has_excess)
        use->excess.ticks = moment_ticks(now, &use->excess.fade);
}

/* The balance becomes `balance`, while the total falls by `faded`. */
static void give_back(struct use *use, wide balance, wide faded)
{
    if (use->has_excess) {
        use->has_excess = spent(use) + use->excess.amount > faded;
        use->excess.amount += balance - use->balance - faded;
    }
    use->balance = balance;
}

void use_advance(struct use *use, const struct moment *now)
{
    const struct excess *excess = &use->excess;
    int64_t ticks = moment_ticks(now, &use->rate) - use->ticks;
    assert(ticks >= 0);
    wide faded = use->has_excess
                     ? rate_gain(&excess->fade, moment_ticks(now, &excess->fade) - excess->ticks)
                     : 0;
    /* A limit of 0 refills nothing, but time still pays off the debt that it inherited. */
    wide gain = use->rate.amount > 0 ? rate_gain(&use->rate, ticks) : faded;
    give_back(use, least(use->balance + gain, rate_full(&use->rate)), faded);
    use_set_date(use, now);
}

wide use_total(const struct use *use)
{
    return spent(use) + (use->has_excess ? positive(use->excess.amount) : 0);
}

void use_spend(struct use *use, int64_t tokens)
{
    if (tokens >= 0) {
        use->balance = rate_spend(&use->rate, use->balance, tokens);
        return;
    }
    /* A refund takes back the last of the use: debt, then what a cut could not hold, then the rest.
     */
    wide refund = rate_scale(&use->rate, -tokens);
    wide of_excess = least(positive(refund - debt(use)), use_total(use) - spent(use));
    give_back(use, least(use->balance + refund - of_excess, rate_full(&use->rate)), refund);
}

/* The rate at which the total is fading. */
static struct rate fade_of(const struct use *use)
{
    bool is_by_excess =
        use->has_excess && use->excess.amount > 0 && use->excess.fade.amount >= use->rate.amount;
    return is_by_excess ? use->excess.fade : use->rate;
}

/* Splits a total between the balance, which takes all that it can, and the excess. */
static void spread(struct use *use, wide total, wide most_spent, struct rate fade,
                   const struct moment *now)
{
    const struct rate *rate = &use->rate;
    total = least(total, rate_scale(rate, USE_MAX_TOTAL));
    use->balance = rate_spend(rate, rate_full(rate) - least(total, most_spent), 0);
    use->excess.amount = total - spent(use);
    use->excess.fade = rate->amount > fade.amount ? *rate : fade;
    use->has_excess = use->excess.amount > 0;
    use_set_date(use, now);
}

void use_convert(struct use *use, const struct rate *to, const struct moment *now)
{
    assert(to->period == use->rate.period);
    if (rate_equal(to, &use->rate))
        return;

    wide total = use_total(use);
    /* Slots are held whatever the limit is, so a cut does leave too many in use. */
    wide most_spent = to->period == PERIOD_NONE ? total : rate_full(to) + debt(use);
    struct rate fade = fade_of(use);
    use->rate = *to;
    spread(use, total, most_spent, fade, now);
}

/* Two totals that were apart fade as fast as both together. */
static struct rate joint_fade(const struct use *use, const struct use *part)
{
    struct rate fade = fade_of(part);
    struct rate so_far = use->has_excess ? use->excess.fade : use->rate;
    if (use_total(use) > 0 && so_far.amount > 0) {
        if (so_far.window == WINDOW_FIXED || fade.amount == 0) /* so that order does not matter */
            fade.window = so_far.window;
        fade.amount = bounded_sum(fade.amount, so_far.amount);
    }
    return fade;
}

void use_merge(struct use *use, const struct use *part, const struct use *base,
               const struct moment *now)
{
    wide added = use_total(part) - (base != NULL ? use_total(base) : 0);
    if (added <= 0)
        return;
    wide debts = debt(use) + positive(debt(part) - (base != NULL ? debt(base) : 0));
    struct rate fade = joint_fade(use, part);
    if (base != NULL && use_total(use) <= use_total(base))
        fade = fade_of(part); /* the base is in the part already, so it adds no rate of its own */
    wide total = use_total(use) + added;
    spread(use, total, rate_full(&use->rate) + debts, fade, now);
    /* Even with no excess yet, the next part must find the rate of those before it. */
    use->has_excess |= base != NULL && use->rate.amount > 0;
    use_set_date(use, now);
}

void use_remember(struct use *use, const struct use *part, const struct moment *now)
{
    if (use_total(part) > 0)
        spread(use, use_total(use) + use_total(part), spent(use), joint_fade(use, part), now);
}

int64_t use_fades_in_ms(const struct use *use, const struct timeline *time)
{
    int64_t total_ms = 0;
    if (use->has_excess)
        total_ms = timeline_wait_ms(time, &use->excess.fade, -spent(use) - use->excess.amount, 0);
    if (use->has_excess && use->rate.amount == 0)
        return total_ms;
    return greater(total_ms, timeline_wait_ms(time, &use->rate, -spent(use), 0));
}
