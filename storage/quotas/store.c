/* SQLite assumes that nobody moves or overwrites a database in use, but operators restore backups
 * with mv and cp. So the writer looks at its file before each transaction and reconnects if it has
 * to, and a reader connects for one snapshot at a time. */
#include "storage/quotas/store.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "storage/audit/sealing.h"
#include "storage/quotas/connection.h"
#include "storage/sqlite/file.h"
#include "storage/sqlite/format.h"

extern const char schema_1_sql[], schema_2_sql[], triggers_sql[];

static const char *const migrations[] = {schema_1_sql, schema_2_sql};
static const struct format format = {
    .application_id = 0x71756f74, /* "quot" */
    .migrations = migrations,
    .version = COUNT_OF(migrations),
    .carried_sql = "SELECT group_concat(sql, char(10) || ';') FROM sqlite_master "
                   "WHERE tbl_name = 'quota' COLLATE NOCASE AND name NOT IN ('quota', "
                   "'quota_by_subject', 'quota_by_table', 'quota_by_namespace', 'quota_by_end', "
                   "'quota_insert', 'quota_update', 'quota_delete')",
};

/* Each statement with triggers keeps a journal of its own, which belongs in memory. */
static const char writer_pragmas[] =
    "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384";

static enum quota_status look(const struct store *store, struct stat *out, struct quota_error *err)
{
    char buffer[128];

    if (stat(store->path, out) == 0)
        return QUOTA_OK;
    if (errno == ENOENT)
        return quota_fail(err, QUOTA_STORAGE,
                          "%s is missing; put it, or a backup of it, back in place", store->path);
    return quota_fail(err, QUOTA_STORAGE, "cannot use %s: %s", store->path,
                      strerror_r(errno, buffer, sizeof buffer));
}

static ino_t log_inode(const struct store *store)
{
    return file_look_at_log(store->path).st_ino;
}

/* Our own writes to the main file must not be taken for someone else's. */
static void remember_file(struct store *writer)
{
    struct stat now;

    if (stat(writer->path, &now) == 0 && now.st_ino == writer->seen.st_ino)
        writer->seen = now;
}

static enum quota_status read_schema_version(struct db *db, int64_t *out, struct quota_error *err)
{
    return db_integer(db, "PRAGMA schema_version", DB_NO_ARGS, out, err);
}

/* Brings the file up to date, creates the triggers that are missing, and audits whatever was edited
 * without them. A migration drops triggers too, so an older trail is sealed here. After a failure
 * the caller must end the transaction. */
static enum quota_status adopt(struct store *writer, bool may_create, struct quota_error *err)
{
    struct db *db = &writer->db;
    int64_t before = 0;
    int64_t after = 0;

    TRY(format_adopt(db, &format, may_create, err));
    TRY(db_script(db, "BEGIN", err));
    TRY(read_schema_version(db, &before, err));
    TRY(db_script(db, triggers_sql, err));
    TRY(read_schema_version(db, &after, err));
    if (after != before)
        TRY(sealing_admit_all(db, err));
    TRY(db_script(db, "COMMIT", err));
    writer->schema_version = after;
    return QUOTA_OK;
}

static enum quota_status attach(struct store *writer, bool may_create, struct quota_error *err)
{
    struct db *db = &writer->db;
    int flags = SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0);

    enum quota_status status = db_open(db, flags, err);
    if (status == QUOTA_OK)
        status = look(writer, &writer->seen, err);
    if (status == QUOTA_OK && (writer->is_suspect || writer->seen.st_ino != writer->inode))
        status = format_check_pages(db, err);
    if (status == QUOTA_OK)
        status = db_script(db, writer_pragmas, err);
    if (status == QUOTA_OK)
        status = adopt(writer, may_create, err);
    writer->log_inode = log_inode(writer);
    if (db->fault == DB_FAULT_DAMAGED)
        writer->inode = 0;
    if (status != QUOTA_OK) {
        db_close(db);
        return status;
    }
    remember_file(writer);
    writer->is_suspect = false;
    writer->connections++;
    writer->inode = writer->seen.st_ino;
    return QUOTA_OK;
}

static bool empty_log(struct db *db)
{
    sqlite3_busy_timeout(db->handle, 0);
    int code = sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(db->handle, db->busy_ms);
    return code == SQLITE_OK;
}

/* Whether emptying the log cannot write into a damaged file. */
static bool may_empty_log(struct store *writer)
{
    struct stat log = file_look_at_log(writer->path);
    struct quota_error ignored;

    if (writer->db.fault == DB_FAULT_DAMAGED)
        return false;
    if (!writer->is_suspect || log.st_size == 0 || file_is_unchanged(&writer->copied_log, &log))
        return true;
    sqlite3_db_release_memory(writer->db.handle); /* the cached pages would hide it */
    return format_check_pages(&writer->db, &ignored) == QUOTA_OK;
}

/* Empties the log into the file that it belongs to, unless that is damaged. */
static void detach(struct store *writer)
{
    struct db *db = &writer->db;

    if (may_empty_log(writer))
        (void)empty_log(db);
    else
        db_leave_log(db);
    if (db->fault == DB_FAULT_DAMAGED)
        writer->inode = 0;
    db_close(db);
}

/* SQLite would apply the write-ahead log of a replaced file to its successor, and so ruin it. */
static enum quota_status remove_stale_log(struct store *writer, struct quota_error *err)
{
    char path[PATH_MAX];
    char aside[PATH_MAX];
    struct stat log;

    snprintf(path, sizeof path, "%s-wal", writer->path);
    snprintf(aside, sizeof aside, "%s.replaced-wal", writer->path);
    if (stat(path, &log) != 0 || log.st_ino != writer->log_inode)
        return QUOTA_OK;
    if ((log.st_size > 0 ? rename(path, aside) : unlink(path)) != 0)
        return quota_fail(err, QUOTA_STORAGE, "%s was replaced; delete the old file's %s",
                          writer->path, path);
    snprintf(path, sizeof path, "%s-shm", writer->path);
    unlink(path);
    return QUOTA_OK;
}

/* Lets go of the file, whatever has become of it. */
static enum quota_status disconnect(struct store *writer, const struct stat *now,
                                    struct quota_error *err)
{
    bool replaced = now->st_ino != writer->seen.st_ino;

    if (replaced)
        writer->inode = 0;
    writer->is_suspect |= !replaced && !file_is_unchanged(&writer->seen, now);
    if (writer->db.handle != NULL)
        detach(writer);
    return replaced && now->st_ino != 0 ? remove_stale_log(writer, err) : QUOTA_OK;
}

static enum quota_status ready_writer(struct store *writer, const struct stat *now,
                                      struct quota_error *err)
{
    struct db *db = &writer->db;
    bool healthy = db->fault == DB_FAULT_NONE || db->fault == DB_FAULT_LOCKED;

    if (writer->is_frozen)
        return QUOTA_OK;
    if (!db_is_writable(db) || !healthy || !file_is_unchanged(&writer->seen, now) ||
        log_inode(writer) != writer->log_inode) {
        TRY(disconnect(writer, now, err));
        return attach(writer, false, err);
    }

    /* `.restore` changes this too, and may have brought in another version. */
    int64_t schema_version = 0;
    TRY(read_schema_version(db, &schema_version, err));
    if (schema_version == writer->schema_version)
        return QUOTA_OK;
    enum quota_status status = adopt(writer, false, err);
    db_rollback(db);
    return status;
}

enum quota_status connection_read_version(struct db *db, int64_t *out, struct quota_error *err)
{
    return format_read_version(db, &format, out, err);
}

bool connection_freeze(struct store *writer)
{
    writer->is_frozen = writer->db.handle == NULL && format_open_frozen(&writer->db, &format);
    if (writer->is_frozen)
        writer->inode = writer->seen.st_ino;
    return writer->is_frozen;
}

static enum quota_status allocate(const char *path, int busy_ms, struct store **out,
                                  struct quota_error *err)
{
    struct store *store = calloc(1, sizeof *store + strlen(path) + 1);

    *out = store;
    if (store == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to open %s", path);
    text_copy(store->path, text_of(path));
    store->db.path = store->path;
    store->db.busy_ms = busy_ms;
    return QUOTA_OK;
}

enum quota_status store_open_reader(const struct store *writer, struct store **out,
                                    struct quota_error *err)
{
    TRY(allocate(writer->path, writer->db.busy_ms, out, err));
    (*out)->writer = writer;
    return QUOTA_OK;
}

/* On a full or read-only disk the first snapshot is still given, and later ones may fail. */
enum quota_status store_open(const char *path, int busy_ms, struct store **out,
                             struct quota_error *err)
{
    TRY(allocate(path, busy_ms, out, err));
    enum quota_status status = attach(*out, true, err);
    if (status == QUOTA_OK || connection_freeze(*out))
        return QUOTA_OK;
    store_close(*out);
    *out = NULL;
    return status;
}

/* It leaves a damaged file as it is, and a replaced one without the log of its predecessor. */
void store_close(struct store *store)
{
    if (store == NULL)
        return;
    struct stat now = file_look(store->path);
    connection_release(store);
    if (store->db.handle != NULL)
        (void)disconnect(store, &now, &(struct quota_error){""});
    free(store);
}

bool connection_retract(struct store *writer)
{
    struct db *db = &writer->db;
    bool is_emptied = db->handle != NULL && db->fault != DB_FAULT_DAMAGED && empty_log(db);

    remember_file(writer);
    return is_emptied;
}

enum quota_status connection_ready(struct store *store, struct quota_error *err)
{
    struct stat now;
    TRY(look(store, &now, err));
    if (store->writer == NULL)
        return ready_writer(store, &now, err);
    if (now.st_ino != store->writer->inode)
        return quota_fail(err, QUOTA_STORAGE,
                          "%s was replaced or damaged, and has not been reloaded yet", store->path);
    return db_open(&store->db, SQLITE_OPEN_READONLY, err);
}

void connection_release(struct store *store)
{
    if (store->writer != NULL || store->is_frozen)
        db_close(&store->db);
    else
        db_rollback(&store->db);
    if (store->changing)
        remember_file(store);
    store->is_frozen = false;
    store->reading = false;
    store->changing = false;
}

void connection_checkpoint(struct store *writer)
{
    struct stat log = file_look_at_log(writer->path);
    int frames = 0;
    int copied = 0;

    if (writer->db.handle == NULL)
        return;
    int code = sqlite3_wal_checkpoint_v2(writer->db.handle, NULL, SQLITE_CHECKPOINT_PASSIVE,
                                         &frames, &copied);
    bool has_written =
        !file_is_unchanged(&writer->copied_log, &log) && (code != SQLITE_OK || copied > 0);
    if (code == SQLITE_OK && copied == frames)
        writer->copied_log = log;
    if (has_written)
        remember_file(writer);
}

void store_stop_when(struct store *reader, bool (*is_abandoned)(void *context), void *context)
{
    assert(reader->writer != NULL);
    reader->db.is_abandoned = is_abandoned;
    reader->db.abandon_context = context;
}

enum quota_status store_read_begin(struct store *store, struct quota_error *err)
{
    assert(!store->reading && !store->changing);
    enum quota_status status = connection_ready(store, err);

    /* BEGIN alone would leave the snapshot to be taken by the first read. */
    if (status == QUOTA_OK)
        status = db_script(&store->db, "BEGIN; PRAGMA user_version", err);
    if (status == QUOTA_OK)
        store->reading = true;
    else
        connection_release(store);
    return status;
}

void store_read_end(struct store *store)
{
    if (store->reading)
        connection_release(store);
}
