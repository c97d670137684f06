#include "storage/usage/balances.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "quota/base/instant.h"
#include "quota/engine/inspect.h"
#include "quota/engine/lease.h"
#include "storage/sqlite/file.h"
#include "storage/sqlite/format.h"
#include "storage/usage/balance_row.h"

#define BUSY_MS 1000
/* Past this many rows for each live bucket, the table is written afresh. */
#define ROWS_PER_BUCKET 2

extern const char balances_1_sql[], balances_2_sql[], balances_3_sql[], balances_4_sql[];

static const char *const migrations[] = {balances_1_sql, balances_2_sql, balances_3_sql,
                                         balances_4_sql};
static const struct format format = {
    .application_id = 0x71757365, /* "quse" */
    .migrations = migrations,
    .version = COUNT_OF(migrations),
};

struct balances {
    struct db db;
    struct engine *engine;
    bool behind;      /* the file lacks something that the engine will not offer again unasked */
    bool is_restored; /* until then the file has balances that the engine lacks */
    atomic_bool awaits_trail; /* while it does, only balances_resume may touch the rest */
    struct stat seen;         /* the file as we left it */
    struct balances_report report;
    char path[];
};

/* One save. */
struct saving {
    struct balances *balances;
    struct quota_error *err;
};

static enum quota_status open_as_it_is(struct db *db, struct quota_error *err)
{
    enum quota_status status = db_open(db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err);

    if (status == QUOTA_OK)
        status = format_check_pages(db, err);
    if (status == QUOTA_OK) /* Debian's SQLite would write zeroes over each page that it frees */
        status = db_script(db, "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST", err);
    if (status == QUOTA_OK)
        status = format_adopt(db, &format, true, err);
    if (status != QUOTA_OK)
        db_close(db);
    return status;
}

static enum quota_status open_file(struct balances *balances, struct quota_error *err)
{
    enum quota_status status = open_as_it_is(&balances->db, err);

    if (status == QUOTA_OK || balances->db.fault != DB_FAULT_DAMAGED)
        return status;
    TRY(file_set_aside(balances->path, err));
    balances->report.set_aside++;
    balances->report.note = *err;
    return open_as_it_is(&balances->db, err);
}

/* The next save opens the file afresh, sets it aside if it is damaged, and stores everything. */
static void abandon_file(struct balances *balances)
{
    db_leave_log(&balances->db);
    db_close(&balances->db);
    balances->behind = true;
}

static enum quota_status restore_row(struct balances *balances, struct cursor *cursor,
                                     int64_t now_ns, struct quota_error *err)
{
    struct balance balance;
    enum quota_status status = balance_row_read(cursor, &balance)
                                   ? balance_restore(balances->engine, &balance, now_ns)
                                   : QUOTA_INVALID;

    if (status == QUOTA_INVALID || status == QUOTA_NOT_FOUND)
        return db_is_writable(&balances->db) ? balance_row_delete(cursor, err) : QUOTA_OK;
    if (status != QUOTA_OK)
        return quota_fail(err, status, "no memory for the balances in %s", balances->path);
    balances->report.restored++;
    return QUOTA_OK;
}

static enum quota_status restore(struct balances *balances, int64_t now_ns, struct quota_error *err)
{
    struct db *db = &balances->db;
    enum quota_status status = QUOTA_OK;
    int64_t era = 0;

    TRY(db_script(db, "BEGIN", err));
    TRY(db_integer(db, "SELECT max(era) FROM saved_at", DB_NO_ARGS, &era, err));
    lease_recall_era(balances->engine, era);
    struct cursor cursor = balance_rows_at(db, now_ns / NS_PER_MS);
    while (status == QUOTA_OK && cursor_next(&cursor))
        status = restore_row(balances, &cursor, now_ns, err);
    status = cursor_end(&cursor, status, err);
    balance_restore_end(balances->engine);
    TRY(status);
    balances->is_restored = true;
    return db_script(db, "COMMIT", err);
}

struct restoring {
    struct balances *balances;
    int64_t now_ns;
    enum quota_status status; /* of reading the file, which does not stop a start */
    struct quota_error *err;
};

static void restore_now(void *context)
{
    struct restoring *restoring = context;
    restoring->status = restore(restoring->balances, restoring->now_ns, restoring->err);
}

/* Leaves both results as they are if nothing was ever saved. */
static enum quota_status read_saved_at(struct db *db, struct trail_reach *out, bool *has_balances,
                                       struct quota_error *err)
{
    struct cursor cursor = cursor_start(
        db, "SELECT identity, revision, time_ms, EXISTS (SELECT 1 FROM balance) FROM saved_at",
        DB_NO_ARGS);
    if (cursor_next(&cursor)) {
        *out = (struct trail_reach){cursor_int(&cursor, 0),
                                    {cursor_int(&cursor, 1), cursor_int(&cursor, 2)}};
        *has_balances = cursor_int(&cursor, 3) != 0;
    }
    return cursor_end(&cursor, QUOTA_OK, err);
}

/* Fails only if quota.db does. */
static enum quota_status restore_as_saved(struct restoring *restoring, struct refresh *refresh)
{
    struct trail_reach saved = {0};
    bool has_balances = false;
    restoring->status =
        read_saved_at(&restoring->balances->db, &saved, &has_balances, restoring->err);
    if (restoring->status != QUOTA_OK)
        return QUOTA_OK;
    if (refresh != NULL && has_balances && saved.furthest.revision > 0 &&
        refresh_report(refresh)->position.revision == 0) {
        restoring->balances->awaits_trail = true;
        return QUOTA_OK;
    }
    if (refresh != NULL)
        refresh_recall(refresh, saved);
    if (refresh != NULL && has_balances)
        return refresh_as_of(refresh, saved, restoring->now_ns, restore_now, restoring,
                             restoring->err);
    restore_now(restoring);
    return QUOTA_OK;
}

enum quota_status balances_open(const char *path, struct engine *engine, struct refresh *refresh,
                                int64_t now_ns, struct balances **out, struct quota_error *err)
{
    struct balances *balances = calloc(1, sizeof *balances + strlen(path) + 1);

    *out = NULL;
    if (balances == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to open %s", path);
    text_copy(balances->path, text_of(path));
    balances->db.path = balances->path;
    balances->db.busy_ms = BUSY_MS;
    balances->engine = engine;

    struct restoring restoring = {balances, now_ns, open_file(balances, err), err};
    enum quota_status status = QUOTA_OK;
    if (restoring.status == QUOTA_OK || format_open_frozen(&balances->db, &format))
        status = restore_as_saved(&restoring, refresh);
    if (balances->db.fault == DB_FAULT_NEWER)
        status = restoring.status;
    if (status != QUOTA_OK) {
        balances_close(balances);
        return status;
    }
    if (restoring.status != QUOTA_OK)
        balances->report.note = *err;
    if (restoring.status != QUOTA_OK || !db_is_writable(&balances->db))
        abandon_file(balances);
    balances->seen = file_look(path);
    *out = balances;
    return QUOTA_OK;
}

void balances_resume(struct balances *balances, struct refresh *refresh, int64_t now_ns)
{
    if (!balances->awaits_trail || refresh_report(refresh)->position.revision == 0)
        return;
    struct quota_error ignored;
    struct restoring restoring = {balances, now_ns, QUOTA_OK, &ignored};
    if (balances->db.handle != NULL &&
        (restore_as_saved(&restoring, refresh) != QUOTA_OK || restoring.status != QUOTA_OK))
        abandon_file(balances);
    lease_reseed(balances->engine);
    balances->seen = file_look(balances->path);
    balances->awaits_trail = false;
}

void balances_close(struct balances *balances)
{
    if (balances == NULL)
        return;
    db_close(&balances->db);
    free(balances);
}

static enum quota_status save_balance(void *context, const struct balance *balance)
{
    const struct saving *saving = context;
    TRY(balance_row_append(&saving->balances->db, balance, saving->err));
    saving->balances->report.saved++;
    return QUOTA_OK;
}

static enum quota_status save(struct balances *balances, int64_t now_ns, struct quota_error *err)
{
    struct db *db = &balances->db;
    struct engine_metrics metrics;
    int64_t rows = 0;
    /* Read first, so that the balances have had every write up to it. */
    struct trail_reach reach = lease_furthest(balances->engine);

    TRY(db_script(db, "BEGIN IMMEDIATE", err));
    TRY(db_integer(db, "SELECT max(id) FROM balance", DB_NO_ARGS, &rows, err));
    inspect_metrics(balances->engine, now_ns, &metrics);
    bool rewrites_all = balances->behind || balance_records_are_outdated(balances->engine) ||
                        rows > ROWS_PER_BUCKET * metrics.buckets;
    if (rewrites_all)
        TRY(db_script(db, "DELETE FROM balance", err));
    /* The engine's own failure comes with no message. */
    quota_describe(err, "no memory to collect the balances");
    TRY(balance_collect(balances->engine, now_ns, rewrites_all, save_balance,
                        &(struct saving){balances, err}));
    TRY(db_run(db, "REPLACE INTO saved_at SELECT 1, ?, ?, ?, ? EXCEPT SELECT * FROM saved_at",
               DB_ARGS(DB_INT(reach.furthest.revision), DB_INT(lease_era(balances->engine)),
                       DB_INT(reach.furthest.time_ms), DB_INT(reach.identity)),
               err));
    return db_script(db, "COMMIT", err);
}

enum quota_status balances_save(struct balances *balances, int64_t now_ns, struct quota_error *err)
{
    if (balances->awaits_trail)
        return QUOTA_OK;
    struct stat now = file_look(balances->path);
    if (!file_is_unchanged(&balances->seen, &now))
        abandon_file(balances);

    enum quota_status status = balances->db.handle == NULL ? open_file(balances, err) : QUOTA_OK;
    if (status == QUOTA_OK && !balances->is_restored)
        status = restore(balances, now_ns, err);
    if (status == QUOTA_OK)
        status = save(balances, now_ns, err);
    balances->seen = file_look(balances->path);
    if (status != QUOTA_OK) {
        balances->report.failures++;
        abandon_file(balances);
        return status;
    }
    balances->behind = false;
    return QUOTA_OK;
}

const struct balances_report *balances_report(const struct balances *balances)
{
    return &balances->report;
}
