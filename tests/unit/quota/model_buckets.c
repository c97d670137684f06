/* The model's arithmetic on one bucket. */
#include "tests/unit/quota/model.h"

static __int128 least(__int128 a, __int128 b)
{
    return a < b ? a : b;
}

static __int128 most(__int128 a, __int128 b)
{
    return a > b ? a : b;
}

__int128 model_token(const struct limit *limit)
{
    return period_ns(limit->period);
}

int64_t model_zone(int64_t sec)
{
    return 19800 + (sec / 86400 % 300 < 100 ? 3600 : 0);
}

/* Steps through 1970 and the years after it, 400 of which always have 146,097 days. */
static int64_t month_of(int64_t day)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int64_t month = day / 146097 * 400 * 12;
    day %= 146097;
    for (int year = 1970;; year++, month += 12) {
        bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        for (int i = 0; day < 365 + is_leap; i++) {
            day -= lengths[i] + (i == 1 && is_leap);
            if (day < 0)
                return month + i;
        }
        day -= 365 + is_leap;
    }
}

int64_t model_window(const struct limit *limit, __int128 at_ns)
{
    int64_t sec = (int64_t)(at_ns / 1000000000);
    int64_t day = (sec + model_zone(sec)) / 86400;
    if (limit->period == PERIOD_MONTH)
        return month_of(day);
    if (limit->period == PERIOD_WEEK)
        return (day - 4) / 7; /* 1970-01-05 was a Monday. */
    return limit->period == PERIOD_DAY ? day : (int64_t)(at_ns / model_token(limit));
}

__int128 model_balance(const struct limit *limit, const struct model_bucket *bucket)
{
    return limit->burst * model_token(limit) - bucket->used;
}

__int128 model_total(const struct model_bucket *bucket)
{
    return most(bucket->total, bucket->used);
}

static __int128 debt_of(const struct limit *limit, const struct model_bucket *bucket)
{
    return most(-model_balance(limit, bucket), 0);
}

static __int128 faded(__int128 use, int64_t amount, enum window window, const struct limit *limit,
                      int64_t from_ns, __int128 to_ns)
{
    if (use == 0 || amount == 0)
        return use;
    __int128 ns =
        window == WINDOW_FIXED
            ? (model_window(limit, to_ns) - model_window(limit, from_ns)) * model_token(limit)
            : to_ns - from_ns;
    return ns > use / amount ? 0 : use - ns * amount;
}

void model_refill(const struct limit *limit, struct model_bucket *bucket, int64_t from_ns,
                  __int128 to_ns)
{
    bool fades = limit->amount == 0 && bucket->total > 0;
    bucket->used = faded(bucket->used, fades ? bucket->fade_amount : limit->amount,
                         fades ? bucket->fade_window : limit->window, limit, from_ns, to_ns);
    bucket->total =
        faded(bucket->total, bucket->fade_amount, bucket->fade_window, limit, from_ns, to_ns);
}

void model_spend(const struct limit *limit, struct model_bucket *bucket, __int128 tokens)
{
    __int128 token = model_token(limit);
    __int128 spent = least(tokens * token, model_balance(limit, bucket) + QUOTA_MAX * token);
    __int128 debt = most(-model_balance(limit, bucket), 0);
    __int128 of_excess = least(most(-spent - debt, 0), most(bucket->total - bucket->used, 0));
    bucket->used = most(bucket->used + spent + of_excess, 0);
    if (bucket->total > 0)
        bucket->total = most(bucket->total + spent, 0);
}

/* Gives the bucket as much of the total as its burst and debt have room for. No edit carries
 * over more than the largest burst and the deepest debt. */
static void fit(const struct limit *limit, struct model_bucket *bucket, __int128 total,
                __int128 debt)
{
    total = least(total, 2 * QUOTA_MAX * model_token(limit));
    bucket->used = least(total, limit->burst * model_token(limit) + debt);
    bucket->total = total > bucket->used ? total : 0;
}

/* Gives `to` the rate at which the total of `from` is fading under the limit. */
static void adopt_fade(const struct limit *limit, const struct model_bucket *from,
                       struct model_bucket *to)
{
    bool by_excess = from->total > from->used && from->fade_amount >= limit->amount;
    to->fade_window = by_excess ? from->fade_window : limit->window;
    to->fade_amount = by_excess ? from->fade_amount : limit->amount;
}

void model_edit(const struct limit *from, const struct limit *to, struct model_bucket *bucket)
{
    if (from->amount == to->amount && from->burst == to->burst &&
        (from->window == to->window || to->amount == 0))
        return;
    adopt_fade(from, bucket, bucket);
    if (to->amount > bucket->fade_amount) {
        bucket->fade_amount = to->amount;
        bucket->fade_window = to->window;
    }
    fit(to, bucket, model_total(bucket), debt_of(from, bucket));
}

void model_merge(const struct limit *limit, struct model_bucket *shared,
                 const struct model_bucket *parts, size_t count)
{
    const struct model_bucket seed = *shared;
    __int128 total = model_total(&seed);
    __int128 debt = debt_of(limit, &seed);
    __int128 fade_amount = 0;
    bool is_fixed = false;

    adopt_fade(limit, &seed, shared);
    for (const struct model_bucket *part = parts; part < parts + count; part++) {
        if (model_total(part) <= model_total(&seed))
            continue;
        total += model_total(part) - model_total(&seed);
        debt += most(debt_of(limit, part) - debt_of(limit, &seed), 0);
        adopt_fade(limit, part, shared);
        is_fixed |= shared->fade_amount > 0 && shared->fade_window == WINDOW_FIXED;
        shared->fade_window = is_fixed ? WINDOW_FIXED : WINDOW_SMOOTH;
        fade_amount = least(fade_amount + shared->fade_amount, QUOTA_MAX);
        shared->fade_amount = (int64_t)fade_amount;
    }
    fit(limit, shared, total, least(debt, QUOTA_MAX * model_token(limit)));
}

int64_t model_wait_ms(const struct model *model, const struct limit *limit,
                      const struct model_bucket *bucket, int64_t cost)
{
    __int128 needed = least(cost, limit->burst) * model_token(limit);
    int64_t too_short = -1;
    int64_t enough = model_balance(limit, bucket) >= needed ? 0 : QUOTA_MAX;
    while (enough - too_short > 1) {
        int64_t wait_ms = too_short + (enough - too_short) / 2;
        struct model_bucket then = *bucket;
        model_refill(limit, &then, model->now_ns, model->now_ns + (__int128)wait_ms * 1000000);
        if (model_balance(limit, &then) >= needed)
            enough = wait_ms;
        else
            too_short = wait_ms;
    }
    return enough;
}
