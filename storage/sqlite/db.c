#include "storage/sqlite/db.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "storage/sqlite/file.h"

/* So many steps of SQLite's virtual machine take some microseconds. */
#define PROGRESS_STEPS 100

/* SQLite has several codes for a full disk and for a read-only one, by which file it was making. */
static int root_cause(const struct db *db, int code)
{
    if (code != SQLITE_CANTOPEN && code != SQLITE_IOERR)
        return code;
    int cause = sqlite3_system_errno(db->handle);
    if (cause == ENOSPC || cause == EDQUOT)
        return SQLITE_FULL;
    return code == SQLITE_CANTOPEN && file_is_in_read_only_folder(db->path) ? SQLITE_READONLY
                                                                            : code;
}

static enum quota_status explain(struct db *db, int code, struct quota_error *err)
{
    const char *path = db->path;
    const char *said =
        sqlite3_errcode(db->handle) == code ? sqlite3_errmsg(db->handle) : sqlite3_errstr(code);
    char buffer[128];

    db->fault = DB_FAULT_OTHER;
    switch (root_cause(db, code)) {
    case SQLITE_NOMEM:
        return quota_fail(err, QUOTA_NOMEM, "no memory to use %s", path);
    case SQLITE_INTERRUPT:
        return quota_fail(err, QUOTA_CONFLICT, "the read was stopped, since nobody waits for it");
    case SQLITE_BUSY:
        db->fault = DB_FAULT_LOCKED;
        return quota_fail(err, QUOTA_STORAGE,
                          "%s is locked by another program, such as a sqlite3 shell in a "
                          "transaction; end that and try again",
                          path);
    case SQLITE_FULL:
        db->fault = DB_FAULT_UNWRITABLE;
        return quota_fail(err, QUOTA_STORAGE,
                          "the disk that holds %s is full; free some space and try again", path);
    case SQLITE_READONLY:
        db->fault = DB_FAULT_UNWRITABLE;
        return quota_fail(err, QUOTA_STORAGE,
                          "%s is read-only; quotad must be able to write it and its folder", path);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        db->fault = DB_FAULT_DAMAGED;
        return quota_fail(err, QUOTA_STORAGE, "%s is damaged (%s)", path, said);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR: {
        int cause = sqlite3_system_errno(db->handle);
        return quota_fail(err, QUOTA_STORAGE, "cannot use %s: %s (%s)", path, said,
                          cause == 0 ? "is the disk full or failing?"
                                     : strerror_r(cause, buffer, sizeof buffer));
    }
    default:
        return quota_fail(err, QUOTA_STORAGE, "cannot use %s: %s", path, said);
    }
}

static void set_up_sqlite(void)
{
    /* Counting allocations takes one lock for all threads, and a fifth of an import's time. SQLite
     * ignores this if the program has used it already. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

/* SQLite would take an empty file for a new one, and delete its write-ahead log. */
static enum quota_status refuse_emptied(struct db *db, struct quota_error *err)
{
    struct stat file = file_look(db->path);

    if (file.st_ino == 0 || file.st_size > 0 || file_look_at_log(db->path).st_size == 0)
        return QUOTA_OK;
    db->fault = DB_FAULT_DAMAGED;
    return quota_fail(err, QUOTA_STORAGE, "%s is damaged (it is empty, though its log is not)",
                      db->path);
}

static int on_progress(void *context)
{
    const struct db *db = context;

    return db->is_abandoned != NULL && db->is_abandoned(db->abandon_context);
}

static enum quota_status open_as(struct db *db, const char *name, int flags,
                                 struct quota_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    assert(db->handle == NULL);
    pthread_once(&once, set_up_sqlite);
    db->fault = DB_FAULT_NONE;
    TRY(refuse_emptied(db, err));
    int code = sqlite3_open_v2(name, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (code != SQLITE_OK) {
        enum quota_status status = explain(db, code, err);
        db_close(db);
        return status;
    }
    sqlite3_busy_timeout(db->handle, db->busy_ms);
    sqlite3_progress_handler(db->handle, PROGRESS_STEPS, on_progress, db);
    db_leave_log(db);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    return QUOTA_OK;
}

enum quota_status db_open(struct db *db, int flags, struct quota_error *err)
{
    /* SQLite may be built to read such a name as a URI, and would then open another file. */
    char relative[PATH_MAX + 2];
    bool is_like_uri = strncmp(db->path, "file:", strlen("file:")) == 0;
    snprintf(relative, sizeof relative, "./%s", db->path);
    return open_as(db, is_like_uri ? relative : db->path, flags, err);
}

/* An immutable file's log is ignored. One that has a log keeps the log's index on the heap, which
 * SQLite allows under an exclusive lock, and a VFS without locks grants that to a reader. */
enum quota_status db_open_frozen(struct db *db, struct quota_error *err)
{
    sqlite3_str *building = sqlite3_str_new(NULL);
    sqlite3_str_appendall(building, "file:");
    for (const char *at = db->path; *at != '\0'; at++)
        sqlite3_str_appendf(building, "%%%02x", (unsigned char)*at);
    sqlite3_str_appendall(building, file_look_at_log(db->path).st_size > 0 ? "?vfs=unix-none"
                                                                           : "?immutable=1");
    char *uri = sqlite3_str_finish(building);
    if (uri == NULL)
        return explain(db, SQLITE_NOMEM, err);

    enum quota_status status = open_as(db, uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err);
    sqlite3_free(uri);
    return status == QUOTA_OK ? db_script(db, "PRAGMA locking_mode = EXCLUSIVE", err) : status;
}

bool db_is_writable(const struct db *db)
{
    return db->handle != NULL && sqlite3_db_readonly(db->handle, "main") == 0;
}

void db_leave_log(struct db *db)
{
    if (db->handle != NULL)
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

void db_close(struct db *db)
{
    while (db->prepared_count > 0)
        sqlite3_finalize(db->prepared[--db->prepared_count].statement);
    sqlite3_close(db->handle);
    db->handle = NULL;
}

enum quota_status db_script(struct db *db, const char *sql, struct quota_error *err)
{
    int code = sqlite3_exec(db->handle, sql, NULL, NULL, NULL);
    return code == SQLITE_OK ? QUOTA_OK : explain(db, code, err);
}

static bool sync_folder_of(const char *path)
{
    char copy[PATH_MAX];

    snprintf(copy, sizeof copy, "%s", path);
    int fd = open(dirname(copy), O_RDONLY | O_CLOEXEC);
    bool is_synced = fd >= 0 && fsync(fd) == 0;
    if (fd >= 0)
        close(fd);
    return is_synced;
}

enum quota_status db_back_up(struct db *db, const char *path, struct quota_error *err)
{
    char partial[PATH_MAX];
    char reason[128];
    enum quota_status status = QUOTA_OK;

    if (S_ISREG(file_look(path).st_mode))
        return QUOTA_OK;
    /* The "./" keeps SQLite from reading a relative path as a URI. */
    snprintf(partial, sizeof partial, "%s%s.partial", db->path[0] == '/' ? "" : "./", db->path);
    unlink(partial);
    int fd = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0)
        status = db_run(db, "VACUUM INTO ?", DB_ARGS(db_string(partial)), err);
    if (status == QUOTA_OK &&
        (fd < 0 || fchmod(fd, file_look(db->path).st_mode & ACCESSPERMS) != 0 || fsync(fd) != 0 ||
         rename(partial, path) != 0 || !sync_folder_of(path)))
        status = quota_fail(err, QUOTA_STORAGE, "cannot write %s: %s", path,
                            strerror_r(errno, reason, sizeof reason));
    if (fd >= 0)
        close(fd);
    unlink(partial);
    return status;
}

void db_rollback(struct db *db)
{
    if (db->handle == NULL || sqlite3_get_autocommit(db->handle))
        return;
    /* Even ROLLBACK can run out of memory, and closing has the same effect. */
    if (sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK)
        db_close(db);
}

static int prepare(struct db *db, const char *sql, sqlite3_stmt **out)
{
    for (size_t i = 0; i < db->prepared_count; i++) {
        if (db->prepared[i].sql == sql) {
            *out = db->prepared[i].statement;
            assert(!sqlite3_stmt_busy(*out));
            return SQLITE_OK;
        }
    }
    assert(db->prepared_count < DB_MAX_STATEMENTS);
    int code = sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, out, NULL);
    if (code == SQLITE_OK) {
        db->prepared[db->prepared_count].sql = sql;
        db->prepared[db->prepared_count++].statement = *out;
    }
    return code;
}

static int bind_value(sqlite3_stmt *statement, int index, const struct db_value *value)
{
    if (value->kind == DB_NULL)
        return sqlite3_bind_null(statement, index);
    if (value->kind == DB_INTEGER)
        return sqlite3_bind_int64(statement, index, value->integer);
    if (value->kind == DB_BLOB)
        return sqlite3_bind_blob64(statement, index, value->text.bytes, value->text.length,
                                   SQLITE_STATIC);
    return sqlite3_bind_text64(statement, index, value->text.length > 0 ? value->text.bytes : "",
                               value->text.length, SQLITE_STATIC, SQLITE_UTF8);
}

struct cursor cursor_start(struct db *db, const char *sql, struct db_args args)
{
    struct cursor cursor = {.db = db};

    assert(db->handle != NULL);
    cursor.code = prepare(db, sql, &cursor.statement);
    for (size_t i = 0; i < args.count && cursor.code == SQLITE_OK; i++)
        cursor.code = bind_value(cursor.statement, (int)i + 1, &args.values[i]);
    return cursor;
}

/* SQLite's json_valid answers "no" when it has no memory, and reports no error. So a step in which
 * an allocation failed counts as failed, unless it has committed. */
static int step(const struct cursor *cursor)
{
    errno = 0;
    int code = sqlite3_step(cursor->statement);
    bool can_be_undone = code == SQLITE_ROW || !sqlite3_get_autocommit(cursor->db->handle);
    return errno == ENOMEM && can_be_undone ? SQLITE_NOMEM : code;
}

bool cursor_next(struct cursor *cursor)
{
    if (cursor->code == SQLITE_OK || cursor->code == SQLITE_ROW)
        cursor->code = step(cursor);
    return cursor->code == SQLITE_ROW;
}

bool cursor_failed(const struct cursor *cursor)
{
    return cursor->code != SQLITE_OK && cursor->code != SQLITE_ROW && cursor->code != SQLITE_DONE;
}

enum quota_status cursor_end(struct cursor *cursor, enum quota_status status,
                             struct quota_error *err)
{
    if (cursor_failed(cursor))
        status = explain(cursor->db, cursor->code, err);
    sqlite3_reset(cursor->statement);
    return status;
}

int64_t cursor_int(const struct cursor *cursor, int column)
{
    return sqlite3_column_int64(cursor->statement, column);
}

bool cursor_is_null(const struct cursor *cursor, int column)
{
    return sqlite3_column_type(cursor->statement, column) == SQLITE_NULL;
}

struct text cursor_text(struct cursor *cursor, int column)
{
    if (cursor_is_null(cursor, column))
        return text_of("");
    const char *bytes = (const char *)sqlite3_column_text(cursor->statement, column);
    if (bytes == NULL) {
        cursor->code = SQLITE_NOMEM;
        return text_of("");
    }
    return (struct text){bytes, (size_t)sqlite3_column_bytes(cursor->statement, column)};
}

bool cursor_choice(struct cursor *cursor, int column, const char *const *names, size_t count,
                   int *out)
{
    struct text text = cursor_text(cursor, column);

    for (size_t i = 0; i < count; i++) {
        if (text_equal(text, text_of(names[i]))) {
            *out = (int)i;
            return true;
        }
    }
    return false;
}

enum quota_status db_run(struct db *db, const char *sql, struct db_args args,
                         struct quota_error *err)
{
    struct cursor cursor = cursor_start(db, sql, args);
    cursor_next(&cursor);
    return cursor_end(&cursor, QUOTA_OK, err);
}

enum quota_status db_integer(struct db *db, const char *sql, struct db_args args, int64_t *out,
                             struct quota_error *err)
{
    struct cursor cursor = cursor_start(db, sql, args);
    *out = cursor_next(&cursor) ? cursor_int(&cursor, 0) : 0;
    return cursor_end(&cursor, QUOTA_OK, err);
}
