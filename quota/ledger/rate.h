/* Token bucket arithmetic, with no rounding.
 *
 * A balance counts tokens x nanoseconds of the period. At 3 a second one token is 10^9 and each
 * nanosecond adds 3, so no fraction of a refill is ever lost. The largest balance, 2^53 tokens a
 * month, takes 105 bits. */
#ifndef QUOTA_LEDGER_RATE_H
#define QUOTA_LEDGER_RATE_H

#include "quota/model/limit.h"

/* Aligned like a pointer, which keeps a bucket small. */
typedef __int128 wide __attribute__((aligned(8)));

struct rate {
    int64_t amount, burst;
    enum period period;
    enum window window;
};

/* A limit of 0 refills nothing, so its window makes no difference. */
static inline bool rate_equal(const struct rate *a, const struct rate *b)
{
    return a->amount == b->amount && a->burst == b->burst && a->period == b->period &&
           (a->window == b->window || a->amount == 0);
}

static inline wide rate_scale(const struct rate *rate, int64_t tokens)
{
    return (wide)tokens * period_ns(rate->period);
}

static inline wide rate_full(const struct rate *rate)
{
    return rate_scale(rate, rate->burst);
}

/* What a balance that never gets full gains in so many ticks: nanoseconds for a smooth rate, and
 * windows for a fixed one. */
static inline wide rate_gain(const struct rate *rate, int64_t ticks)
{
    if (rate->window == WINDOW_FIXED)
        ticks *= period_ns(rate->period);
    return (wide)ticks * rate->amount;
}

static inline wide rate_refill(const struct rate *rate, wide balance, int64_t ticks)
{
    balance += rate_gain(rate, ticks);
    wide full = rate_full(rate);
    return balance < full ? balance : full;
}

/* Takes tokens, or gives them back if negative. Debt saturates, and a refund stops at the burst. */
static inline wide rate_spend(const struct rate *rate, wide balance, int64_t tokens)
{
    balance -= rate_scale(rate, tokens);
    if (balance < 0 && balance < rate_scale(rate, -QUOTA_MAX))
        return rate_scale(rate, -QUOTA_MAX);
    return tokens > 0 || balance < rate_full(rate) ? balance : rate_full(rate);
}

static inline bool rate_has_room(const struct rate *rate, wide balance, int64_t cost)
{
    return balance >= rate_scale(rate, cost < rate->burst ? cost : rate->burst);
}

/* The least whole milliseconds until there is room for cost: 0 if there is, at most QUOTA_MAX.
 * A fixed rate's next window opens in `opens_in_ns`. */
int64_t rate_wait_ms(const struct rate *rate, wide balance, int64_t cost, int64_t opens_in_ns);

/* How many windows of a fixed rate above 0 must open before there is room for cost. */
wide rate_windows_lacking(const struct rate *rate, wide balance, int64_t cost);

/* Whole tokens, rounded down. */
int64_t rate_tokens(const struct rate *rate, wide balance);

/* Tokens with their fraction, to the precision of a double. */
static inline double rate_real_tokens(const struct rate *rate, wide balance)
{
    /* The conversion of 128 bits is a slow call. */
    double scaled = balance == (int64_t)balance ? (double)(int64_t)balance : (double)balance;
    return scaled / (double)(int64_t)rate_scale(rate, 1);
}

/* Compares exactly the shares of their bursts that two balances are. A limit of 0 has the least. */
int rate_compare_shares(const struct rate *a, wide a_balance, const struct rate *b, wide b_balance);

/* The instant a number of milliseconds later, or the end of time. */
int64_t rate_after_ms(int64_t at_ns, int64_t ms);

#endif
