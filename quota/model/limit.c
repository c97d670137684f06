#include "quota/model/limit.h"

#include <inttypes.h>

#include "quota/model/subject.h"

const char *const limit_layer_names[LAYER_COUNT] = {"limits", "shadow", "override"};
const char *const limit_scope_names[SCOPE_COUNT] = {"machine", "cluster"};
const char *const limit_window_names[WINDOW_COUNT] = {"smooth", "fixed"};
const char *const limit_fair_names[FAIR_COUNT] = {"", "user", "group", "table", "namespace"};

struct limit limit_of(enum type type, int64_t amount, enum period period)
{
    bool is_allowance = period_is_of_calendar(period);
    return (struct limit){.type = type,
                          .period = period,
                          .scope = is_allowance ? SCOPE_CLUSTER : SCOPE_MACHINE,
                          .window = is_allowance ? WINDOW_FIXED : WINDOW_SMOOTH,
                          .amount = amount,
                          .burst = amount};
}

static enum quota_status check_range(const char *field, int64_t value, int64_t least, int64_t most,
                                     struct quota_error *err)
{
    if (value < least || value > most)
        return quota_fail(err, QUOTA_INVALID,
                          "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, field,
                          value, least, most);
    return QUOTA_OK;
}

/* The first field that only a rate can have, or NULL. */
static const char *rate_field(const struct limit *limit)
{
    if (limit->period != PERIOD_NONE)
        return "per";
    if (limit->burst != limit->amount)
        return "burst";
    if (limit->scope != SCOPE_MACHINE)
        return "scope";
    if (limit->window != WINDOW_SMOOTH)
        return "window";
    if (limit->queue_ms != 0)
        return "queue_ms";
    if (limit->fair != FAIR_NONE)
        return "fair";
    return limit->reduce.signal != NULL ? "reduce" : NULL;
}

static enum quota_status check_reduce(const struct reduce *reduce, struct quota_error *err)
{
    TRY(subject_check_name("reduce.signal", text_of(reduce->signal), err));
    TRY(check_range("reduce.at", reduce->at, -QUOTA_MAX, QUOTA_MAX, err));
    TRY(check_range("reduce.to", reduce->to, 1, QUOTA_MAX, err));
    if (reduce->clear == reduce->at)
        return QUOTA_OK;
    if (reduce->at <= 0)
        return quota_fail(err, QUOTA_INVALID,
                          "reduce.clear must be from 1 to reduce.at; leave it out while an `at` of "
                          "0 or less turns the reduction off");
    return check_range("reduce.clear", reduce->clear, 1, reduce->at, err);
}

static enum quota_status check_rate(const struct limit *limit, struct quota_error *err)
{
    if (limit->period == PERIOD_NONE)
        return quota_fail(err, QUOTA_INVALID, "%s needs `per`, such as sec, 5min, day or month",
                          type_table[limit->type].name);
    if (period_is_of_calendar(limit->period) && limit->window != WINDOW_FIXED)
        return quota_fail(err, QUOTA_INVALID,
                          "a %s follows the calendar, so its window is fixed; for a smooth one, "
                          "use 7day or 30day",
                          period_word(limit->period));
    TRY(check_range("burst", limit->burst, limit->amount == 0 ? 0 : 1, QUOTA_MAX, err));
    TRY(check_range("queue_ms", limit->queue_ms, 0, QUOTA_MAX, err));
    if (limit->fair != FAIR_NONE && limit->window != WINDOW_SMOOTH)
        return quota_fail(err, QUOTA_INVALID,
                          "fair divides a smooth rate, and this limit has a fixed window; leave "
                          "out `fair`, or give it a second, smooth limit");
    return limit->reduce.signal != NULL ? check_reduce(&limit->reduce, err) : QUOTA_OK;
}

enum quota_status limit_validate(const struct limit *limit, struct quota_error *err)
{
    TRY(check_range("amount", limit->amount, 0, QUOTA_MAX, err));
    if (limit->type != TYPE_CONCURRENCY)
        return check_rate(limit, err);

    const char *field = rate_field(limit);
    if (field != NULL)
        return quota_fail(err, QUOTA_INVALID, "concurrency has only an amount; leave out `%s`",
                          field);
    return QUOTA_OK;
}

int limit_compare(const struct limit *a, const struct limit *b)
{
    if (a->layer != b->layer)
        return (int)a->layer - (int)b->layer;
    if (a->type != b->type)
        return (int)a->type - (int)b->type;
    return (int)a->period - (int)b->period;
}

static bool reduce_equal(const struct reduce *a, const struct reduce *b)
{
    if (a->signal == NULL || b->signal == NULL)
        return a->signal == b->signal;
    return strcmp(a->signal, b->signal) == 0 && a->at == b->at && a->to == b->to &&
           a->clear == b->clear;
}

bool limit_equal(const struct limit *a, const struct limit *b)
{
    return limit_compare(a, b) == 0 && a->scope == b->scope && a->window == b->window &&
           a->amount == b->amount && a->burst == b->burst && a->queue_ms == b->queue_ms &&
           a->fair == b->fair && reduce_equal(&a->reduce, &b->reduce);
}
