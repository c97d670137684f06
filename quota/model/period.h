/* What a rate is per: a number of seconds, or a week or month of the calendar. */
#ifndef QUOTA_MODEL_PERIOD_H
#define QUOTA_MODEL_PERIOD_H

#include "quota/base/calendar.h"
#include "quota/base/instant.h"

#define PERIOD_MAX_SEC (31 * SEC_PER_DAY)
#define PERIOD_BITS 23

/* Periods are in the order of their lengths. An even one is so many seconds, and need not be among
 * those that are named below. An odd one has the length of the one before it as its longest. */
#define PERIOD_OF_SECONDS(seconds) (2 * ((seconds)-1))

enum period {
    PERIOD_SEC = PERIOD_OF_SECONDS(1),
    /* Of `concurrency`. It is as long as a second, so that no arithmetic needs a special case. */
    PERIOD_NONE = PERIOD_SEC + 1,
    PERIOD_MIN = PERIOD_OF_SECONDS(60),
    PERIOD_HOUR = PERIOD_OF_SECONDS(3600),
    PERIOD_DAY = PERIOD_OF_SECONDS(86400),
    PERIOD_WEEK = PERIOD_OF_SECONDS(7 * 86400) + 1,
    PERIOD_MONTH = PERIOD_OF_SECONDS(PERIOD_MAX_SEC) + 1,
};

/* Its length, daylight saving aside. A month counts as 31 days. */
static inline int64_t period_ns(enum period period)
{
    return ((int64_t)period / 2 + 1) * NS_PER_SEC;
}

/* Whether it is a week or a month, which are always fixed windows. */
static inline bool period_is_of_calendar(enum period period)
{
    return period == PERIOD_WEEK || period == PERIOD_MONTH;
}

/* Whether the time zone places its fixed windows. */
static inline bool period_is_local(enum period period)
{
    return period == PERIOD_DAY || period_is_of_calendar(period);
}

/* `min`, `90sec` or `month`; "" for PERIOD_NONE. */
struct period_name {
    char text[12];
};

/* Mind that period_name(period).text lasts only until the end of its expression. */
struct period_name period_name(enum period period);

/* The name of a period that is no multiple, which lasts for ever. NULL for a multiple. */
const char *period_word(enum period period);

/* Reads `s`, `Second`, `5min`, `12 hours`, `week` and the like. */
enum quota_status period_parse(struct text text, enum period *out, struct quota_error *err);

/* Reads only what period_name writes. */
bool period_read_name(struct text name, enum period *out);

/* Fixed windows are numbered. These give the one that an instant is in, and where one starts. */
int64_t period_window_at(enum period period, time_zone_fn *zone, int64_t at_ns);
int64_t period_window_start_sec(enum period period, time_zone_fn *zone, int64_t window);

#endif
