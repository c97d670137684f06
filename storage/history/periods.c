#include "storage/history/periods.h"

#include <time.h>

#include "quota/base/instant.h"

static enum quota_status find_day(struct periods *periods, int64_t sec, struct quota_error *err)
{
    struct span day = totals_day_at(periods->totals, sec);
    struct span before = {0};
    int64_t next = 0;

    struct cursor cursor = cursor_start(periods->db,
                                        "SELECT start_sec, end_sec FROM period WHERE step = 'day' "
                                        "AND start_sec <= ? ORDER BY start_sec DESC LIMIT 1",
                                        DB_ARGS(DB_INT(sec)));
    if (cursor_next(&cursor))
        before = (struct span){cursor_int(&cursor, 0), cursor_int(&cursor, 1)};
    TRY(cursor_end(&cursor, QUOTA_OK, err));
    TRY(db_integer(periods->db,
                   "SELECT min(start_sec) FROM period WHERE step = 'day' AND start_sec > ?",
                   DB_ARGS(DB_INT(sec)), &next, err));
    periods->day = sec < before.end ? before
                                    : (struct span){greater(day.start, before.end),
                                                    next > 0 ? lesser(day.end, next) : day.end};
    return QUOTA_OK;
}

/* A day of another time zone belongs to the date that has most of it. */
static int64_t middle_of(struct span day)
{
    return day.start + (day.end - day.start) / 2;
}

static struct span month_at(int64_t sec)
{
    struct tm date;
    gmtime_r(&(time_t){sec}, &date);
    struct tm first = {.tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = 1};
    struct tm next = {.tm_year = date.tm_year, .tm_mon = date.tm_mon + 1, .tm_mday = 1};
    return (struct span){timegm(&first), timegm(&next)};
}

enum quota_status periods_find(struct periods *periods, enum step step, int64_t sec,
                               struct span *out, struct quota_error *err)
{
    if (step == STEP_MINUTE) {
        *out = (struct span){minute_of(sec), minute_of(sec) + SEC_PER_MINUTE};
        return QUOTA_OK;
    }
    if (sec < periods->day.start || sec >= periods->day.end)
        TRY(find_day(periods, sec, err));

    struct span day = periods->day;
    int64_t hour = sec - (sec - day.start) % SEC_PER_HOUR;
    if (step == STEP_HOUR)
        *out = (struct span){hour, lesser(hour + SEC_PER_HOUR, day.end)};
    else
        *out = step == STEP_DAY ? day : month_at(middle_of(day));
    return QUOTA_OK;
}

enum quota_status periods_store(struct periods *periods, enum step step, int64_t sec, int64_t *id,
                                struct quota_error *err)
{
    struct span day;
    struct span span;
    char date[INSTANT_SIZE];

    TRY(periods_find(periods, STEP_DAY, sec, &day, err));
    TRY(periods_find(periods, step, sec, &span, err));
    instant_format(middle_of(day) * 1000, date);
    TRY(db_run(
        periods->db,
        "INSERT OR IGNORE INTO period (step, start_sec, end_sec, day) "
        "VALUES (?, ?, ?, substr(?, 1, 10))",
        DB_ARGS(db_string(step_names[step]), DB_INT(span.start), DB_INT(span.end), db_string(date)),
        err));
    return db_integer(periods->db, "SELECT id FROM period WHERE step = ? AND start_sec = ?",
                      DB_ARGS(db_string(step_names[step]), DB_INT(span.start)), id, err);
}
