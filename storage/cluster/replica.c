#include "storage/cluster/replica.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "storage/audit/sealing.h"
#include "storage/quotas/connection.h"
#include "storage/quotas/row.h"

#define ENTRY_COLUMNS \
    "id, revision, stamp, time, actor, comment, subject, layer, type, per, before, after"

static enum quota_status read_base(struct db *db, struct position *out, struct quota_error *err)
{
    return trail_position(db, "SELECT id, revision, stamp FROM quota_incoming ORDER BY id LIMIT 1",
                          out, err);
}

enum quota_status replica_read(struct store *store, struct copy *out, struct quota_error *err)
{
    assert(store->reading || store->changing);
    struct position base;

    *out = (struct copy){0};
    TRY(audit_position(store, &out->applied, err));
    TRY(audit_identity(store, &out->identity, err));
    TRY(read_base(&store->db, &base, err));
    /* An edit in SQL may have moved the trail on from where the staged entries were to follow. */
    if (base.id != 0 && !position_equal(base, out->applied))
        return QUOTA_OK;
    return trail_position(&store->db,
                          "SELECT id, revision, stamp FROM quota_incoming ORDER BY id DESC LIMIT 1",
                          &out->staged, err);
}

bool replica_fits(const struct copy *copy, const struct replica_batch *batch)
{
    return batch->after.id == 0 || position_equal(batch->after, copy->staged) ||
           position_equal(batch->after, copy->applied);
}

enum quota_status replica_keep_foreign(struct store *writer, const struct copy *copy,
                                       const struct replica_batch *batch, char path[PATH_MAX],
                                       struct quota_error *err)
{
    /* A rebuild is staged behind a row with the id 0. The row after that has its identity. */
    static const char staged_identity_sql[] =
        "SELECT coalesce((SELECT stamp FROM quota_incoming WHERE id > 0 AND EXISTS "
        "(SELECT 1 FROM quota_incoming WHERE id = 0) ORDER BY id LIMIT 1), ?)";
    int64_t identity = copy->identity;

    assert(!writer->reading && !writer->changing);
    path[0] = '\0';
    if (!batch->is_last || copy->applied.id == 0)
        return QUOTA_OK;
    TRY(connection_ready(writer, err));
    if (batch->after.id == 0)
        identity = batch->count > 0 ? batch->entries[0].stamp : 0;
    else if (position_equal(batch->after, copy->staged))
        TRY(db_integer(&writer->db, staged_identity_sql, DB_ARGS(DB_INT(identity)), &identity,
                       err));
    if (identity == copy->identity)
        return QUOTA_OK;

    (void)snprintf(path, PATH_MAX, "%s.replaced-%" PRId64 "-%" PRId64, writer->path,
                   copy->applied.revision, copy->applied.stamp);
    enum quota_status status = db_back_up(&writer->db, path, err);
    if (status != QUOTA_OK)
        quota_describe(err,
                       "this node has the quotas of another cluster, and keeps them until it "
                       "can save a copy: %s",
                       err->message);
    return status;
}

static enum quota_status start_staging(struct db *db, struct position base, struct quota_error *err)
{
    TRY(db_run(db, "DELETE FROM quota_incoming", DB_NO_ARGS, err));
    return db_run(db, "INSERT INTO quota_incoming (id, revision, stamp) VALUES (?, ?, ?)",
                  DB_ARGS(DB_INT(base.id), DB_INT(base.revision), DB_INT(base.stamp)), err);
}

static enum quota_status stage(struct db *db, const struct audit_entry *entry,
                               struct quota_error *err)
{
    /* clang-format off */
    static const char sql[] = "INSERT INTO quota_incoming (" ENTRY_COLUMNS ") "
                              "VALUES (?, ?, ?, " SQL_TIME_OF("?") ", ?, ?, ?, ?, ?, ?, ?, ?)";
    /* clang-format on */
    return db_run(db, sql,
                  DB_ARGS(DB_INT(entry->id), DB_INT(entry->revision), DB_INT(entry->stamp),
                          DB_INT(entry->time_ms), db_string(entry->actor),
                          db_string(entry->comment), db_string(entry->subject),
                          db_string(entry->layer), db_string(entry->type), db_string(entry->per),
                          db_string(entry->before), db_string(entry->after)),
                  err);
}

/* Only the last entry of each key is known to be backed by the primary's table. */
static enum quota_status replay_rows(struct db *db, struct quota_error *err)
{
    /* clang-format off */
    static const char sql[] =
        "SELECT " ROW_COLUMNS_OF("after") ", after FROM quota_incoming AS this "
        "WHERE layer != '" AUDIT_SETTINGS "' AND layer != '" AUDIT_USAGE "' AND NOT EXISTS ("
        "SELECT 1 FROM quota_audit INDEXED BY quota_audit_by_key WHERE subject = this.subject "
        "AND layer = this.layer AND type = this.type AND per = this.per AND id > this.id) ORDER BY id";
    /* clang-format on */
    struct cursor cursor = cursor_start(db, sql, DB_NO_ARGS);
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor)) {
        struct subject subject;
        struct row row;
        /* A row that the primary skips as unusable is left out. */
        bool is_kept =
            !cursor_is_null(&cursor, COLUMN_COUNT) && row_is_usable(&cursor, &subject, &row);
        status = is_kept ? row_write(db, &subject, &row, err) : row_delete(&cursor, err);
    }
    return cursor_end(&cursor, status, err);
}

static enum quota_status replay_settings(struct db *db, struct quota_error *err)
{
    /* clang-format off */
#define SET(name, value) name " = CASE ?1 WHEN '" name "' THEN " value " ELSE " name " END"
    static const char sql[] =
        "UPDATE OR IGNORE quota_settings SET "
        SET("enforcement", "json_extract(?2, '$')") ", "
        SET("exceed", "json_extract(?2, '$')") ", "
        SET("exceed_reserve_percent", "json_extract(?2, '$')") ", "
        SET("exempt_namespaces", "?2");
#undef SET
    /* clang-format on */
    struct cursor cursor = cursor_start(
        db, "SELECT type, after FROM quota_incoming WHERE layer = '" AUDIT_SETTINGS "' ORDER BY id",
        DB_NO_ARGS);
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor))
        status = db_run(db, sql,
                        DB_ARGS(DB_SPAN(cursor_text(&cursor, 0)), DB_SPAN(cursor_text(&cursor, 1))),
                        err);
    return cursor_end(&cursor, status, err);
}

static enum quota_status apply(struct db *db, bool *replaces, struct quota_error *err)
{
    struct position base;

    TRY(read_base(db, &base, err));
    *replaces = base.id == 0;
    if (*replaces)
        TRY(db_script(db,
                      "DELETE FROM quota; DELETE FROM quota_audit; DELETE FROM quota_settings;"
                      "DELETE FROM quota_seal; DELETE FROM quota_tampering;"
                      "INSERT INTO quota_settings DEFAULT VALUES",
                      err));
    /* OR FAIL needs no journal for the statement, which would be in memory and as large as it. */
    TRY(db_run(db,
               "INSERT OR FAIL INTO quota_audit (" ENTRY_COLUMNS ") SELECT " ENTRY_COLUMNS
               " FROM quota_incoming WHERE id > ?",
               DB_ARGS(DB_INT(base.id)), err));
    TRY(sealing_extend(db, err));
    TRY(replay_rows(db, err));
    TRY(replay_settings(db, err));
    return db_run(db, "DELETE FROM quota_incoming", DB_NO_ARGS, err);
}

static enum quota_status take(struct store *writer, const struct replica_batch *batch,
                              bool *is_rebuilt, struct quota_error *err)
{
    struct db *db = &writer->db;
    struct copy copy;
    bool replaces = false;

    TRY(replica_read(writer, &copy, err));
    if (!replica_fits(&copy, batch))
        return quota_fail(err, QUOTA_STALE, "the entries do not follow those in %s", writer->path);
    if (batch->after.id == 0 || !position_equal(batch->after, copy.staged))
        TRY(start_staging(db, batch->after, err));
    for (size_t i = 0; i < batch->count; i++)
        TRY(stage(db, &batch->entries[i], err));
    if (batch->is_last)
        TRY(apply(db, &replaces, err));
    TRY(db_run(db, "COMMIT", DB_NO_ARGS, err));
    *is_rebuilt = replaces && copy.applied.id != 0;
    return QUOTA_OK;
}

/* The triggers would write entries of their own, and guard the trail against ours. They are turned
 * off for this connection alone, so an edit from another is still audited, and so noticed. */
enum quota_status replica_take(struct store *writer, const struct replica_batch *batch,
                               bool *is_rebuilt, struct quota_error *err)
{
    assert(writer->writer == NULL && !writer->reading && !writer->changing);
    struct db *db = &writer->db;

    *is_rebuilt = false;
    enum quota_status status = connection_ready(writer, err);
    if (status == QUOTA_OK)
        status = db_run(db, "BEGIN IMMEDIATE", DB_NO_ARGS, err);
    if (status == QUOTA_OK) {
        writer->changing = true;
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
        status = take(writer, batch, is_rebuilt, err);
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, NULL);
    }
    connection_release(writer);
    return status;
}
