#include "storage/history/rollup.h"

#include <stdlib.h>

/* A sum stops at 0, since the charge that a refund is for may have been lost or have expired. */
#define ADD(column, n) column " = max(0, min(" column " + ?" #n ", 9007199254740991)), "

enum quota_status rollup_add(struct db *db, int64_t key, const struct figures *figures,
                             struct quota_error *err)
{
    struct db_value values[1 + FIGURE_COUNT] = {DB_INT(key)};

    for (int i = 0; i < FIGURE_COUNT; i++)
        values[1 + i] = DB_INT(figures->of[i]);
    /* clang-format off */
    return db_run(db,
                  "INSERT INTO use VALUES (?1, max(?2, 0), max(?3, 0), max(?4, 0), max(?5, 0), "
                  "max(?6, 0), ?7, ?8) ON CONFLICT (key) DO UPDATE SET "
                  ADD("reads", 2) ADD("writes", 3) ADD("read_bytes", 4) ADD("write_bytes", 5)
                  ADD("handler_ms", 6) ADD("refused", 7) "peak_per_sec = max(peak_per_sec, ?8)",
                  (struct db_args){values, COUNT_OF(values)}, err);
    /* clang-format on */
}

/* Ids start again from 1 when they run out. Retention has freed most of them by then. */
static enum quota_status find_free_id(struct db *db, struct name_ids *ids, struct quota_error *err)
{
    if (ids->last == 0)
        TRY(db_integer(db, "SELECT max(id) FROM name", DB_NO_ARGS, &ids->last, err));
    for (int64_t tries = 0; tries < NAME_ID_MAX; tries++) {
        int64_t is_taken = 0;

        ids->last = greater(ids->last, 0) % NAME_ID_MAX + 1;
        TRY(db_integer(db, "SELECT 1 FROM name WHERE id = ?", DB_ARGS(DB_INT(ids->last)), &is_taken,
                       err));
        if (!is_taken)
            return QUOTA_OK;
    }
    return quota_fail(err, QUOTA_STORAGE, "%s can hold no more names; lower --history-mib",
                      db->path);
}

enum quota_status rollup_name_id(struct db *db, struct name_ids *ids, enum level level,
                                 const char *name, int64_t day, int64_t *out,
                                 struct quota_error *err)
{
    struct db_value level_name = db_string(level_table[level].name);

    TRY(db_integer(db, "SELECT id FROM name WHERE level = ? AND name = ?",
                   DB_ARGS(level_name, db_string(name)), out, err));
    if (*out != 0)
        return db_run(db,
                      "UPDATE name SET first_day_sec = min(first_day_sec, ?2), "
                      "last_day_sec = max(last_day_sec, ?2) "
                      "WHERE id = ?1 AND ?2 NOT BETWEEN first_day_sec AND last_day_sec",
                      DB_ARGS(DB_INT(*out), DB_INT(day)), err);
    TRY(find_free_id(db, ids, err));
    *out = ids->last;
    return db_run(db, "INSERT INTO name VALUES (?1, ?2, ?3, ?4, ?4)",
                  DB_ARGS(DB_INT(*out), level_name, db_string(name), DB_INT(day)), err);
}

struct placed_row {
    int64_t minute, name_id;
    const struct figures *figures;
};

static enum quota_status place_row(struct periods *periods, struct name_ids *ids,
                                   const struct minute_row *row, struct placed_row *out,
                                   struct quota_error *err)
{
    struct counted_name *name = row->name;
    struct span day;

    TRY(periods_find(periods, STEP_DAY, row->minute, &day, err));
    if (name->taker.id_generation != ids->generation || name->taker.last_day != day.start) {
        TRY(rollup_name_id(periods->db, ids, name->level, name->text, day.start, &name->taker.id,
                           err));
        name->taker.id_generation = ids->generation;
        name->taker.last_day = day.start;
    }
    *out = (struct placed_row){row->minute, name->taker.id, &row->figures};
    return QUOTA_OK;
}

static int by_minute_and_name(const void *left, const void *right)
{
    const struct placed_row *a = left;
    const struct placed_row *b = right;

    if (a->minute != b->minute)
        return a->minute < b->minute ? -1 : 1;
    return (a->name_id > b->name_id) - (a->name_id < b->name_id);
}

/* The day and the hour come first, so that a new minute has the highest id and is appended. */
static enum quota_status write_minute(struct periods *periods, const struct placed_row *rows,
                                      size_t count, struct quota_error *err)
{
    for (int step = STEP_DAY; step >= STEP_MINUTE; step--) {
        int64_t period_id = 0;

        TRY(periods_store(periods, step, rows->minute, &period_id, err));
        for (size_t i = 0; i < count;) {
            int64_t name_id = rows[i].name_id;
            struct figures sum = {0};

            for (; i < count && rows[i].name_id == name_id; i++)
                figures_add(&sum, rows[i].figures);
            TRY(rollup_add(periods->db, use_key(period_id, name_id), &sum, err));
        }
    }
    return QUOTA_OK;
}

static enum quota_status write_rows(struct periods *periods, struct name_ids *ids,
                                    const struct backlog *backlog, int64_t open_minute,
                                    struct placed_row *rows, struct quota_error *err)
{
    size_t count = 0;

    for (size_t i = 0; i < backlog->count; i++) {
        if (backlog->rows[i].minute != open_minute)
            TRY(place_row(periods, ids, &backlog->rows[i], &rows[count++], err));
    }
    qsort(rows, count, sizeof *rows, by_minute_and_name);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].minute == rows[first].minute)
            end++;
        TRY(write_minute(periods, rows + first, end - first, err));
    }
    return QUOTA_OK;
}

static enum quota_status write_refusals(struct db *db, const struct backlog *backlog,
                                        int64_t open_minute, const struct counted_refusal **sorted,
                                        struct quota_error *err)
{
    size_t count = 0;
    size_t slot = 0;

    for (const struct counted_refusal *at = NULL;
         (at = backlog_next_refusal(backlog, at, &slot)) != NULL;) {
        if (at->key.minute != open_minute)
            sorted[count++] = at;
    }
    qsort(sorted, count, sizeof(struct counted_refusal *), refusal_by_key);
    for (size_t i = 0; i < count; i++) {
        const struct refusal_key *key = &sorted[i]->key;

        TRY(db_run(db,
                   "INSERT INTO refusal VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) "
                   "ON CONFLICT (start_sec, user, reason, subject, type, per, amount, shadow) "
                   "DO UPDATE SET count = count + excluded.count",
                   DB_ARGS(DB_INT(key->minute), db_string(key->user), db_string(key->reason),
                           db_string(key->subject), db_string(key->type), db_string(key->per),
                           DB_INT(key->amount), DB_INT(key->is_shadow), DB_INT(sorted[i]->count)),
                   err));
    }
    return QUOTA_OK;
}

enum quota_status rollup_write(struct periods *periods, struct name_ids *ids,
                               const struct backlog *backlog, int64_t open_minute,
                               struct quota_error *err)
{
    struct db *db = periods->db;
    struct placed_row *rows = malloc((backlog->count + 1) * sizeof *rows);
    const struct counted_refusal **refusals =
        malloc((backlog->refusals.count + 1) * sizeof(struct counted_refusal *));
    enum quota_status status =
        rows != NULL && refusals != NULL
            ? write_rows(periods, ids, backlog, open_minute, rows, err)
            : quota_fail(err, QUOTA_NOMEM, "no memory to write %s", db->path);

    if (status == QUOTA_OK)
        status = write_refusals(db, backlog, open_minute, refusals, err);
    free(rows);
    free(refusals);
    if (status != QUOTA_OK || backlog->lost.end == 0)
        return status;
    return db_run(db,
                  "INSERT INTO gap VALUES (?1, ?2) "
                  "ON CONFLICT (start_sec) DO UPDATE SET end_sec = max(end_sec, ?2)",
                  DB_ARGS(DB_INT(backlog->lost.start), DB_INT(backlog->lost.end)), err);
}
