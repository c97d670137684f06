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
    static const int seconds[] = {1, 60, 3600, 86400, 1};
    return (__int128)seconds[limit->period] * 1000000000;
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

static __int128 faded(__int128 use, int64_t amount, enum window window, __int128 token,
                      int64_t from_ns, __int128 to_ns)
{
    if (use == 0 || amount == 0)
        return use;
    __int128 ns =
        window == WINDOW_FIXED ? (to_ns / token - from_ns / token) * token : to_ns - from_ns;
    return ns > use / amount ? 0 : use - ns * amount;
}

void model_refill(const struct limit *limit, struct model_bucket *bucket, int64_t from_ns,
                  __int128 to_ns)
{
    __int128 token = model_token(limit);
    bool fades = limit->amount == 0 && bucket->total > 0;
    bucket->used = faded(bucket->used, fades ? bucket->fade_amount : limit->amount,
                         fades ? bucket->fade_window : limit->window, token, from_ns, to_ns);
    bucket->total =
        faded(bucket->total, bucket->fade_amount, bucket->fade_window, token, from_ns, to_ns);
}

void model_spend(const struct limit *limit, struct model_bucket *bucket, __int128 tokens)
{
    __int128 token = model_token(limit);
    __int128 spent = least(tokens * token, model_balance(limit, bucket) + QUOTA_MAX * token);
    bucket->used = most(bucket->used + spent, 0);
    if (bucket->total > 0)
        bucket->total = most(bucket->total + spent, 0);
}

/* Gives the bucket as much of the total as its burst and debt have room for. */
static void fit(const struct limit *limit, struct model_bucket *bucket, __int128 total,
                __int128 debt)
{
    bucket->used = least(total, limit->burst * model_token(limit) + debt);
    bucket->total = total > bucket->used ? total : 0;
}

void model_edit(const struct limit *from, const struct limit *to, struct model_bucket *bucket)
{
    if (from->amount == to->amount && from->burst == to->burst && from->window == to->window)
        return;
    if (bucket->total <= bucket->used || from->amount > bucket->fade_amount) {
        bucket->fade_amount = from->amount;
        bucket->fade_window = from->window;
    }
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
    __int128 total = 0;
    __int128 debt = 0;
    __int128 fade_amount = 0;
    enum window fade_window = limit->window;

    for (size_t i = 0; i <= count; i++) {
        const struct model_bucket *part = i < count ? &parts[i] : &seed;
        __int128 added = model_total(part) - (i < count ? model_total(&seed) : 0);
        debt += most(debt_of(limit, part) - (i < count ? debt_of(limit, &seed) : 0), 0);
        if (added <= 0)
            continue;
        total += added;
        fade_amount += part->total > part->used ? part->fade_amount : limit->amount;
        if (part->total > part->used)
            fade_window = part->fade_window;
    }
    shared->fade_amount = (int64_t)least(fade_amount, QUOTA_MAX);
    shared->fade_window = fade_window;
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
