/* A SQLite connection with prepared statements and plain errors. Only storage/ includes this. */
#ifndef STORAGE_SQLITE_DB_H
#define STORAGE_SQLITE_DB_H

#include <sqlite3.h>

#include "quota/base/status.h"
#include "quota/base/text.h"

/* More than there are statements in the program. */
#define DB_MAX_STATEMENTS 128

/* Why the last failure happened, where a caller can act on it. */
enum db_fault {
    DB_FAULT_NONE,
    DB_FAULT_LOCKED,
    DB_FAULT_UNWRITABLE, /* the disk is full, or read-only for us */
    DB_FAULT_DAMAGED,
    DB_FAULT_NEWER,
    DB_FAULT_OTHER
};

/* Set path and busy_ms, and zero the rest. It can be opened and closed any number of times. */
struct db {
    const char *path;
    int busy_ms;
    enum db_fault fault;
    bool (*is_abandoned)(void *context); /* optional; see store_stop_when */
    void *abandon_context;
    sqlite3 *handle; /* NULL while closed */
    size_t prepared_count;
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } prepared[DB_MAX_STATEMENTS];
};

/* Takes SQLITE_OPEN_* flags. Writes nothing, even on closing, until format_adopt has passed. */
enum quota_status db_open(struct db *db, int flags, struct quota_error *err);

/* Opens it for reading where nothing can be written, not even the file that readers share their
 * locks in. So it takes none: read once, and close it. */
enum quota_status db_open_frozen(struct db *db, struct quota_error *err);

/* Whether it is open, and not only for reading. */
bool db_is_writable(const struct db *db);

/* Makes closing leave the write-ahead log as it is, and so write nothing to the file. */
void db_leave_log(struct db *db);

void db_close(struct db *db);

/* Runs any number of statements without keeping them. */
enum quota_status db_script(struct db *db, const char *sql, struct quota_error *err);

/* Copies the database to a new file with the same permissions, which is whole and durable once it
 * has that name. A file that has the name already is taken for that copy, and left alone. */
enum quota_status db_back_up(struct db *db, const char *path, struct quota_error *err);

/* Ends any transaction. */
void db_rollback(struct db *db);

/* A parameter. Text is borrowed until its cursor ends, and a NULL string is SQL's NULL. */
struct db_value {
    enum { DB_NULL, DB_INTEGER, DB_TEXT, DB_BLOB } kind;
    int64_t integer;
    struct text text;
};

#define DB_INT(value) ((struct db_value){.kind = DB_INTEGER, .integer = (value)})
#define DB_SPAN(value) ((struct db_value){.kind = DB_TEXT, .text = (value)})
#define DB_BYTES(value) ((struct db_value){.kind = DB_BLOB, .text = (value)})

static inline struct db_value db_string(const char *string)
{
    return string == NULL ? (struct db_value){.kind = DB_NULL} : DB_SPAN(text_of(string));
}

static inline struct db_value db_int_if(bool present, int64_t value)
{
    return present ? DB_INT(value) : (struct db_value){.kind = DB_NULL};
}

struct db_args {
    const struct db_value *values;
    size_t count;
};

#define DB_ARGS(...)                                    \
    ((struct db_args){(struct db_value[]){__VA_ARGS__}, \
                      sizeof((struct db_value[]){__VA_ARGS__}) / sizeof(struct db_value)})
#define DB_NO_ARGS ((struct db_args){NULL, 0})

/* A running statement. A failure at any point ends its rows and is reported by cursor_end:
 *
 *     struct cursor cursor = cursor_start(db, "SELECT ... WHERE id > ?", DB_ARGS(DB_INT(id)));
 *     while (status == QUOTA_OK && cursor_next(&cursor))
 *         status = use(cursor_int(&cursor, 0));
 *     return cursor_end(&cursor, status, err);
 */
struct cursor {
    struct db *db;
    sqlite3_stmt *statement;
    int code;
};

/* Statements are kept by the address of their SQL, which must be a constant. */
struct cursor cursor_start(struct db *db, const char *sql, struct db_args args);

bool cursor_next(struct cursor *cursor);

bool cursor_failed(const struct cursor *cursor);

/* Returns the cursor's own failure if it had one, and else `status`. */
enum quota_status cursor_end(struct cursor *cursor, enum quota_status status,
                             struct quota_error *err);

int64_t cursor_int(const struct cursor *cursor, int column);

/* Ends in a NUL, and lasts until the next row. SQL's NULL reads as "". */
struct text cursor_text(struct cursor *cursor, int column);

bool cursor_is_null(const struct cursor *cursor, int column);

/* Finds a column's text among names, exactly. */
bool cursor_choice(struct cursor *cursor, int column, const char *const *names, size_t count,
                   int *out);

/* Runs a statement that gives no rows. */
enum quota_status db_run(struct db *db, const char *sql, struct db_args args,
                         struct quota_error *err);

/* Gives the first column of the first row, or 0 if that is NULL or missing. */
enum quota_status db_integer(struct db *db, const char *sql, struct db_args args, int64_t *out,
                             struct quota_error *err);

#endif
