#include "storage/sqlite/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Passes on the status of work that ignored them. */
static enum quota_status heed_constraints(struct db *db, enum quota_status status,
                                          struct quota_error *err)
{
    enum quota_status restored = db_script(db, "PRAGMA ignore_check_constraints = OFF", err);
    return status == QUOTA_OK ? restored : status;
}

enum quota_status format_check_pages(struct db *db, struct quota_error *err)
{
    /* A row that breaks a constraint is skipped when it is read. It is no damage. */
    TRY(db_script(db, "PRAGMA ignore_check_constraints = ON", err));
    enum quota_status status = QUOTA_OK;
    struct cursor cursor = cursor_start(db, "PRAGMA quick_check(1)", DB_NO_ARGS);
    if (cursor_next(&cursor) && !text_equal(cursor_text(&cursor, 0), text_of("ok"))) {
        db->fault = DB_FAULT_DAMAGED;
        status = quota_fail(err, QUOTA_STORAGE, "%s is damaged (%s)", db->path,
                            cursor_text(&cursor, 0).bytes);
    }
    return heed_constraints(db, cursor_end(&cursor, status, err), err);
}

static enum quota_status read_version(struct db *db, const struct format *format, bool may_create,
                                      int64_t *version, struct quota_error *err)
{
    int64_t application_id = 0;
    int64_t objects = 0;

    TRY(db_integer(db, "PRAGMA user_version", DB_NO_ARGS, version, err));
    TRY(db_integer(db, "PRAGMA application_id", DB_NO_ARGS, &application_id, err));
    TRY(db_integer(db, "SELECT count(*) FROM sqlite_master", DB_NO_ARGS, &objects, err));
    if (may_create && objects == 0 && application_id == 0 && *version == 0)
        return QUOTA_OK;
    if (application_id != format->application_id || *version < 1) {
        db->fault = DB_FAULT_DAMAGED;
        return quota_fail(err, QUOTA_STORAGE,
                          "%s is not quotad's database: it should have application_id %d and a "
                          "user_version of 1 or more (VACUUM INTO keeps them, .dump does not)",
                          db->path, format->application_id);
    }
    if (*version > format->version) {
        db->fault = DB_FAULT_NEWER;
        return quota_fail(err, QUOTA_STORAGE,
                          "%s is from a newer release: its version is %" PRId64
                          " and this quotad reads up to %d; upgrade quotad",
                          db->path, *version, format->version);
    }
    return QUOTA_OK;
}

enum quota_status format_read_version(struct db *db, const struct format *format, int64_t *out,
                                      struct quota_error *err)
{
    return read_version(db, format, false, out, err);
}

/* The caller frees *script, also after a failure. */
static enum quota_status read_carried(struct db *db, const char *sql, char **script,
                                      struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;
    struct cursor cursor = cursor_start(db, sql, DB_NO_ARGS);
    if (cursor_next(&cursor) && (*script = strdup(cursor_text(&cursor, 0).bytes)) == NULL)
        status = quota_fail(err, QUOTA_NOMEM, "no memory to migrate %s", db->path);
    return cursor_end(&cursor, status, err);
}

static enum quota_status migrate(struct db *db, const struct format *format, bool may_create,
                                 struct quota_error *err)
{
    char seal[128];
    snprintf(seal, sizeof seal, "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
             format->application_id, format->version);

    int64_t version = 0;
    TRY(db_script(db, "BEGIN IMMEDIATE", err));
    /* The version is read again, now that nobody else can be migrating. */
    TRY(read_version(db, format, may_create, &version, err));
    char *carried = NULL;
    enum quota_status status = QUOTA_OK;
    if (format->carried_sql != NULL && version < format->version)
        status = read_carried(db, format->carried_sql, &carried, err);
    for (; status == QUOTA_OK && version < format->version; version++)
        status = db_script(db, format->migrations[version], err);
    if (status == QUOTA_OK && carried != NULL)
        status = db_script(db, carried, err);
    free(carried);
    return status == QUOTA_OK ? db_script(db, seal, err) : status;
}

enum quota_status format_adopt(struct db *db, const struct format *format, bool may_create,
                               struct quota_error *err)
{
    int64_t version = 0;
    enum quota_status status = read_version(db, format, may_create, &version, err);

    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, status != QUOTA_OK, NULL);
    TRY(status);
    TRY(db_script(db, "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608", err));
    if (version == format->version)
        return QUOTA_OK;

    /* A row that breaks a constraint is carried over as it is, and skipped when it is read. */
    TRY(db_script(db, "PRAGMA ignore_check_constraints = ON", err));
    status = migrate(db, format, may_create, err);
    db_rollback(db);
    return heed_constraints(db, status, err);
}

bool format_open_frozen(struct db *db, const struct format *format)
{
    struct quota_error ignored;
    int64_t version = 0;

    if (db->fault != DB_FAULT_UNWRITABLE)
        return false;
    if (db_open_frozen(db, &ignored) == QUOTA_OK && format_check_pages(db, &ignored) == QUOTA_OK &&
        read_version(db, format, false, &version, &ignored) == QUOTA_OK &&
        version == format->version)
        return true;
    db_close(db);
    db->fault = DB_FAULT_UNWRITABLE;
    return false;
}
