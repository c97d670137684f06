#include "storage/history/retention.h"

#include "storage/history/fold.h"

/* One call ends once it has changed so many rows, which takes about a second. */
#define ROWS_AT_ONCE 1000000
/* A day that has been folded so often has no light names left to lose. */
#define MAX_FOLDS 20

/* Days are kept to the start of the month that their age reaches, so a month is never cut short. */
static const struct {
    const char *name;
    int64_t days;
    enum step unit;
} parts[PART_COUNT] = {
    [PART_MINUTES] = {"minute", 2, STEP_MINUTE},
    [PART_HOURS] = {"hour", 100, STEP_HOUR},
    [PART_DAYS] = {"day", 762, STEP_MONTH},
    [PART_REFUSALS] = {"refusals", 8, STEP_MINUTE},
    [PART_NAMES] = {.name = "names"},
    [PART_ALL] = {.name = "history"},
};

enum quota_status retention_since(struct periods *periods, int64_t now_sec, int64_t out[PART_COUNT],
                                  struct quota_error *err)
{
    for (int part = 0; part < PART_COUNT; part++) {
        struct span oldest = {0};

        TRY(db_integer(periods->db, "SELECT start_sec FROM since WHERE part = ?",
                       DB_ARGS(db_string(parts[part].name)), &out[part], err));
        if (parts[part].days > 0)
            TRY(periods_find(periods, parts[part].unit,
                             greater(now_sec - parts[part].days * SEC_PER_DAY, 0), &oldest, err));
        out[part] = greater(lesser(out[part], QUOTA_MAX), greater(oldest.start, 0));
    }
    return QUOTA_OK;
}

enum quota_status retention_begin(struct db *db, int64_t now_sec, struct quota_error *err)
{
    return db_run(db, "INSERT OR IGNORE INTO since VALUES (?, ?)",
                  DB_ARGS(db_string(parts[PART_ALL].name), DB_INT(now_sec)), err);
}

static enum quota_status move_start(struct db *db, enum part part, int64_t start_sec,
                                    struct quota_error *err)
{
    return db_run(db,
                  "INSERT INTO since VALUES (?1, ?2) "
                  "ON CONFLICT (part) DO UPDATE SET start_sec = max(start_sec, ?2)",
                  DB_ARGS(db_string(parts[part].name), DB_INT(start_sec)), err);
}

/* One application of the rules. */
struct pass {
    struct retention *retention;
    struct db *db;
    int changes_before;
    struct quota_error *err;
};

static bool has_time(const struct pass *pass)
{
    return (unsigned)sqlite3_total_changes(pass->db->handle) - (unsigned)pass->changes_before <
           ROWS_AT_ONCE;
}

static enum quota_status drop_refusals(const struct pass *pass, int64_t until_sec,
                                       bool *has_dropped)
{
    int64_t end = 0;

    TRY(db_integer(pass->db, "SELECT min(start_sec) + 60 FROM refusal", DB_NO_ARGS, &end,
                   pass->err));
    *has_dropped = end > 0 && end <= until_sec;
    if (!*has_dropped)
        return QUOTA_OK;
    TRY(db_run(pass->db, "DELETE FROM refusal WHERE start_sec < ?", DB_ARGS(DB_INT(end)),
               pass->err));
    return move_start(pass->db, PART_REFUSALS, end, pass->err);
}

/* A name may go only once no period has it. A day's hours and minutes have gone before it does. */
static enum quota_status drop_with_day(const struct pass *pass, int64_t end_sec)
{
    pass->retention->ids->generation++;
    TRY(db_run(pass->db,
               "DELETE FROM name WHERE last_day_sec < ?1 "
               "AND NOT EXISTS (SELECT 1 FROM period WHERE start_sec < ?1)",
               DB_ARGS(DB_INT(end_sec)), pass->err));
    TRY(db_run(pass->db, "DELETE FROM gap WHERE end_sec <= ?", DB_ARGS(DB_INT(end_sec)),
               pass->err));
    return db_run(pass->db, "DELETE FROM node WHERE end_sec <= ?", DB_ARGS(DB_INT(end_sec)),
                  pass->err);
}

/* Deletes the oldest period of a part, if it has ended by a time. */
static enum quota_status drop_oldest(const struct pass *pass, enum part part, int64_t until_sec,
                                     bool *has_dropped)
{
    if (part == PART_REFUSALS)
        return drop_refusals(pass, until_sec, has_dropped);
    struct cursor cursor = cursor_start(
        pass->db, "SELECT id, end_sec FROM period WHERE step = ? ORDER BY start_sec LIMIT 1",
        DB_ARGS(db_string(parts[part].name)));
    *has_dropped = cursor_next(&cursor) && cursor_int(&cursor, 1) <= until_sec;
    int64_t id = *has_dropped ? cursor_int(&cursor, 0) : 0;
    int64_t end = *has_dropped ? cursor_int(&cursor, 1) : 0;
    TRY(cursor_end(&cursor, QUOTA_OK, pass->err));
    if (!*has_dropped)
        return QUOTA_OK;

    TRY(db_run(pass->db, "DELETE FROM use WHERE key BETWEEN ? AND ?",
               DB_ARGS(DB_INT(use_key(id, 0)), DB_INT(use_key(id, NAME_ID_MAX))), pass->err));
    TRY(db_run(pass->db, "DELETE FROM period WHERE id = ?", DB_ARGS(DB_INT(id)), pass->err));
    TRY(move_start(pass->db, part, end, pass->err));
    return part == PART_DAYS ? drop_with_day(pass, end) : QUOTA_OK;
}

static const enum part finest_first[] = {PART_MINUTES, PART_REFUSALS, PART_HOURS};

static enum quota_status expire(const struct pass *pass, const int64_t since[PART_COUNT],
                                int64_t now_sec)
{
    bool has_dropped = false;

    for (size_t i = 0; i < COUNT_OF(finest_first); i++) {
        do
            TRY(drop_oldest(pass, finest_first[i], since[finest_first[i]], &has_dropped));
        while (has_dropped && has_time(pass));
    }
    /* One day an hour, so that a clock that is years ahead for a while cannot erase the bills. */
    int64_t *expired_sec = &pass->retention->day_expired_sec;
    if (!has_time(pass) || (now_sec >= *expired_sec && now_sec < *expired_sec + SEC_PER_HOUR))
        return QUOTA_OK;
    TRY(drop_oldest(pass, PART_DAYS, since[PART_DAYS], &has_dropped));
    if (has_dropped)
        *expired_sec = now_sec;
    return QUOTA_OK;
}

/* Every past day is folded once, oldest first, before any is folded twice. */
static enum quota_status fold_a_day(const struct pass *pass, int64_t now_sec, bool *has_folded)
{
    struct cursor cursor = cursor_start(pass->db,
                                        "SELECT id, start_sec, end_sec FROM period "
                                        "WHERE step = 'day' AND end_sec <= ? AND folds < ? "
                                        "ORDER BY folds, start_sec LIMIT 1",
                                        DB_ARGS(DB_INT(now_sec), DB_INT(MAX_FOLDS)));
    struct fold fold = {pass->db, pass->retention->ids, pass->retention->has_quota,
                        .context = pass->retention->context};
    int64_t end = 0;

    *has_folded = cursor_next(&cursor);
    if (*has_folded) {
        fold.period_id = cursor_int(&cursor, 0);
        fold.start_sec = cursor_int(&cursor, 1);
        end = cursor_int(&cursor, 2);
    }
    TRY(cursor_end(&cursor, QUOTA_OK, pass->err));
    if (!*has_folded)
        return QUOTA_OK;
    TRY(fold_lighter_half(&fold, pass->err));
    return move_start(pass->db, PART_NAMES, end, pass->err);
}

static enum quota_status shed_one(const struct pass *pass, int64_t now_sec, bool *has_shed)
{
    *has_shed = false;
    for (size_t i = 0; !*has_shed && i < COUNT_OF(finest_first); i++)
        TRY(drop_oldest(pass, finest_first[i], now_sec, has_shed));
    if (!*has_shed)
        TRY(fold_a_day(pass, now_sec, has_shed));
    return *has_shed ? QUOTA_OK : drop_oldest(pass, PART_DAYS, now_sec, has_shed);
}

/* How many pages the file has beyond its limit, or would have without its free ones. */
static enum quota_status count_excess(const struct pass *pass, bool with_free, int64_t *out)
{
    int64_t page_size = 0;
    int64_t free_pages = 0;

    TRY(db_integer(pass->db, "PRAGMA page_size", DB_NO_ARGS, &page_size, pass->err));
    TRY(db_integer(pass->db, "PRAGMA page_count", DB_NO_ARGS, out, pass->err));
    TRY(db_integer(pass->db, "PRAGMA freelist_count", DB_NO_ARGS, &free_pages, pass->err));
    *out -= pass->retention->max_bytes / greater(page_size, 1) + (with_free ? 0 : free_pages);
    return QUOTA_OK;
}

enum quota_status retention_apply(struct retention *retention, struct periods *periods,
                                  int64_t now_sec, struct quota_error *err)
{
    struct pass pass = {retention, periods->db, sqlite3_total_changes(periods->db->handle), err};
    int64_t since[PART_COUNT];
    int64_t excess = 0;

    TRY(retention_since(periods, now_sec, since, err));
    TRY(expire(&pass, since, now_sec));
    for (bool has_shed = true; has_shed && has_time(&pass);) {
        TRY(count_excess(&pass, false, &excess));
        if (excess <= 0)
            break;
        TRY(shed_one(&pass, now_sec, &has_shed));
    }
    TRY(count_excess(&pass, true, &excess));
    return excess > 0 ? db_script(pass.db, "PRAGMA incremental_vacuum(10000)", err) : QUOTA_OK;
}
