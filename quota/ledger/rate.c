#include "quota/ledger/rate.h"

typedef unsigned __int128 unsigned_wide;

static wide divide_up(wide dividend, wide divisor)
{
    dividend += divisor - 1;
    if ((dividend | divisor) >> 64 == 0) /* spares the slow 128-bit division */
        return (uint64_t)dividend / (uint64_t)divisor;
    return dividend / divisor;
}

static wide lack_of(const struct rate *rate, wide balance, int64_t cost)
{
    return rate_scale(rate, cost < rate->burst ? cost : rate->burst) - balance;
}

wide rate_windows_lacking(const struct rate *rate, wide balance, int64_t cost)
{
    wide lack = lack_of(rate, balance, cost);
    return lack > 0 ? divide_up(lack, rate_scale(rate, rate->amount)) : 0;
}

int64_t rate_wait_ms(const struct rate *rate, wide balance, int64_t cost, int64_t opens_in_ns)
{
    wide lack = lack_of(rate, balance, cost);
    if (lack <= 0)
        return 0;
    if (rate->amount == 0)
        return QUOTA_MAX;

    wide wait_ms;
    if (rate->window == WINDOW_FIXED) {
        wide later_windows = rate_windows_lacking(rate, balance, cost) - 1;
        wait_ms = divide_up(opens_in_ns + later_windows * period_ns(rate->period), NS_PER_MS);
    } else {
        wait_ms = divide_up(lack, (wide)rate->amount * NS_PER_MS);
    }
    return wait_ms < QUOTA_MAX ? (int64_t)wait_ms : QUOTA_MAX;
}

int64_t rate_tokens(const struct rate *rate, wide balance)
{
    int64_t token = period_ns(rate->period);
    if (balance >= 0 && balance <= INT64_MAX) /* spares the slow 128-bit division */
        return (int64_t)balance / token;
    return (int64_t)(balance < 0 ? -divide_up(-balance, token) : balance / token);
}

struct product {
    unsigned_wide high, low;
};

/* Both factors are below 2^106, so the middle terms cannot overflow. */
static struct product multiply(unsigned_wide a, unsigned_wide b)
{
    unsigned_wide low = (unsigned_wide)(uint64_t)a * (uint64_t)b;
    unsigned_wide middle = (a >> 64) * (uint64_t)b + (b >> 64) * (uint64_t)a + (low >> 64);
    return (struct product){(a >> 64) * (b >> 64) + (middle >> 64), middle << 64 | (uint64_t)low};
}

int rate_compare_shares(const struct rate *a, wide a_balance, const struct rate *b, wide b_balance)
{
    if (a->amount == 0 || b->amount == 0)
        return (b->amount == 0) - (a->amount == 0);

    if (a->burst == b->burst && a->period == b->period)
        return a_balance < b_balance ? -1 : a_balance != b_balance;

    /* What is used is never negative, so it is the easier side to cross-multiply. */
    unsigned_wide a_full = rate_full(a);
    unsigned_wide b_full = rate_full(b);
    unsigned_wide a_gone = a_full - a_balance;
    unsigned_wide b_gone = b_full - b_balance;
    if ((a_full | b_full | a_gone | b_gone) >> 64 == 0) {
        a_gone = (unsigned_wide)(uint64_t)a_gone * (uint64_t)b_full;
        b_gone = (unsigned_wide)(uint64_t)b_gone * (uint64_t)a_full;
        return (a_gone < b_gone) - (a_gone > b_gone);
    }
    struct product a_used = multiply(a_gone, b_full);
    struct product b_used = multiply(b_gone, a_full);
    if (a_used.high != b_used.high)
        return a_used.high > b_used.high ? -1 : 1;
    return (a_used.low < b_used.low) - (a_used.low > b_used.low);
}

int64_t rate_after_ms(int64_t at_ns, int64_t ms)
{
    return ms < (INT64_MAX - at_ns) / NS_PER_MS ? at_ns + ms * NS_PER_MS : INT64_MAX;
}
