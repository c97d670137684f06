#include "quota/model/period.h"

#include <stdio.h>

#include "quota/base/bounds.h"

/* 1970 began on a Thursday, so its first week began three days before. */
#define DAYS_SINCE_MONDAY 3

_Static_assert(PERIOD_MONTH < 1 << PERIOD_BITS, "any period fits in its bits");

static const struct {
    enum period period;
    const char *name, *words;
} units[] = {
    {PERIOD_SEC, "sec", INSTANT_SECOND_WORDS}, {PERIOD_MIN, "min", INSTANT_MINUTE_WORDS},
    {PERIOD_HOUR, "hour", INSTANT_HOUR_WORDS}, {PERIOD_DAY, "day", INSTANT_DAY_WORDS},
    {PERIOD_WEEK, "week", "w wk week weeks"},  {PERIOD_MONTH, "month", "mo month months"},
};

static int64_t seconds_in(enum period period)
{
    return period_ns(period) / NS_PER_SEC;
}

const char *period_word(enum period period)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (units[i].period == period)
            return units[i].name;
    }
    return period == PERIOD_NONE ? "" : NULL;
}

struct period_name period_name(enum period period)
{
    struct period_name name;
    const char *word = period_word(period);
    if (word != NULL) {
        text_copy(name.text, text_of(word));
        return name;
    }
    size_t unit = 0;
    while (units[unit].period != PERIOD_DAY &&
           seconds_in(period) % seconds_in(units[unit + 1].period) == 0)
        unit++;
    unsigned count = (unsigned)(seconds_in(period) / seconds_in(units[unit].period));
    (void)snprintf(name.text, sizeof name.text, "%u%s", count % 10000000, units[unit].name);
    return name;
}

enum quota_status period_parse(struct text text, enum period *out, struct quota_error *err)
{
    text = text_trim(text);
    struct text word = text;
    struct text digits = text_take_digits(&word);
    int64_t count = digits.length > 0 ? text_digits_value(digits, PERIOD_MAX_SEC) : 1;
    size_t unit = 0;
    while (unit < COUNT_OF(units) && !text_is_among(text_trim(word), units[unit].words))
        unit++;

    if (unit == COUNT_OF(units))
        return quota_fail(
            err, QUOTA_INVALID,
            "unknown period \"%.*s\"; use sec, min, hour, day, week, month, or a whole "
            "multiple such as 30sec or 5min",
            TEXT_SHOWN(text));
    enum period period = units[unit].period;
    int64_t seconds = count * seconds_in(period);
    if (count != 1 && period_is_of_calendar(period))
        return quota_fail(err, QUOTA_INVALID,
                          "the period \"%.*s\" cannot follow the calendar; use week, month, or up "
                          "to 31 days, such as 14day",
                          TEXT_SHOWN(text));
    if (seconds < 1 || seconds > PERIOD_MAX_SEC)
        return quota_fail(err, QUOTA_INVALID, "the period \"%.*s\" must be from 1sec to 31day",
                          TEXT_SHOWN(text));
    *out = count == 1 ? period : (enum period)PERIOD_OF_SECONDS(seconds);
    return QUOTA_OK;
}

bool period_read_name(struct text name, enum period *out)
{
    struct quota_error ignored;
    *out = PERIOD_NONE;
    return name.length == 0 || (period_parse(name, out, &ignored) == QUOTA_OK &&
                                text_equal(name, text_of(period_name(*out).text)));
}

int64_t period_window_at(enum period period, time_zone_fn *zone, int64_t at_ns)
{
    if (!period_is_local(period))
        return divided_down(at_ns, period_ns(period));
    int64_t day = calendar_day_at(zone, divided_down(at_ns, NS_PER_SEC));
    if (period == PERIOD_WEEK)
        return divided_down(day + DAYS_SINCE_MONDAY, 7);
    return period == PERIOD_MONTH ? calendar_month_of(day) : day;
}

int64_t period_window_start_sec(enum period period, time_zone_fn *zone, int64_t window)
{
    if (!period_is_local(period))
        return window * seconds_in(period);
    if (period == PERIOD_WEEK)
        return calendar_day_start(zone, window * 7 - DAYS_SINCE_MONDAY);
    return calendar_day_start(zone,
                              period == PERIOD_MONTH ? calendar_first_day_of(window) : window);
}
