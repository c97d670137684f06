#include "storage/history/periods.h"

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
static int64_t date_of(const struct periods *periods, struct span day)
{
    return calendar_day_at(totals_zone(periods->totals), day.start + (day.end - day.start) / 2);
}

static struct span month_of(const struct periods *periods, struct span day)
{
    time_zone_fn *zone = totals_zone(periods->totals);
    int64_t month = calendar_month_of(date_of(periods, day));

    return (struct span){calendar_day_start(zone, calendar_first_day_of(month)),
                         calendar_day_start(zone, calendar_first_day_of(month + 1))};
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
        *out = step == STEP_DAY ? day : month_of(periods, day);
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
    instant_format(greater(date_of(periods, day), 0) * SEC_PER_DAY * 1000, date);
    TRY(db_run(
        periods->db,
        "INSERT OR IGNORE INTO period (step, start_sec, end_sec, day) "
        "VALUES (?, ?, ?, substr(?, 1, 10))",
        DB_ARGS(db_string(step_names[step]), DB_INT(span.start), DB_INT(span.end), db_string(date)),
        err));
    return db_integer(periods->db, "SELECT id FROM period WHERE step = ? AND start_sec = ?",
                      DB_ARGS(db_string(step_names[step]), DB_INT(span.start)), id, err);
}
