#include "storage/bulk.h"

#include <assert.h>
#include <stdlib.h>

#include "storage/connection.h"
#include "storage/give_way.h"
#include "storage/quotas.h"
#include "storage/row.h"

/* Within a statement, SQLite finds the end of a B-tree again without a search. */
#define BLOCK_ROWS 32
#define TWICE(sql) sql "," sql
#define BLOCK_OF(sql) "(VALUES " TWICE(TWICE(TWICE(TWICE(TWICE(sql))))) ")"

enum key_part { KEY_LAYER, KEY_TYPE, KEY_PER, KEY_SUBJECT, KEY_PART_COUNT };

extern const char triggers_sql[];

/* clang-format off */
static const char rows_sql[] =
    ROW_REPLACE "SELECT * FROM " BLOCK_OF(ROW_PARAMETERS) " WHERE column1 IS NOT NULL";

static const char entries_sql[] =
    "INSERT INTO quota_audit (revision, stamp, time, actor, comment, subject, layer, type, per, after) "
    "SELECT revision, stamp, time, actor, comment, subject, layer, type, per, json "
    "FROM " BLOCK_OF("(?,?,?,?)") " CROSS JOIN quota_writer CROSS JOIN quota_json "
    "WHERE layer = column1 AND type = column2 AND per = column3 AND subject = column4";

static const char first_known_sql[] =
    "SELECT subject FROM quota WHERE subject BETWEEN ?1 AND ?2 UNION ALL "
    "SELECT subject FROM quota_audit WHERE subject BETWEEN ?1 AND ?2 ORDER BY subject LIMIT 1";

/* SQLite keeps a trigger's text as it was given from the name on. */
static const char only_our_triggers_sql[] =
    "SELECT NOT EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'trigger' "
    "AND NOT instr(?, substr(sql, length('CREATE TRIGGER '))))";
/* clang-format on */

/* Rows for one statement. Those past `count` are bound as NULL. */
struct block {
    size_t count;
    struct db_value values[BLOCK_ROWS * ROW_VALUE_COUNT];
    struct db_value keys[BLOCK_ROWS * KEY_PART_COUNT];
    struct subject subjects[BLOCK_ROWS];
    char untils[BLOCK_ROWS][INSTANT_SIZE];
};

struct bulk {
    struct store *store;
    struct block block;
    size_t count;
    struct document run[BULK_MAX_RUN]; /* in path order, and not stored yet */
};

enum quota_status bulk_begin(struct store *store, struct bulk **out, struct quota_error *err)
{
    assert(store->changing);
    *out = calloc(1, sizeof **out);
    if (*out == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to store the quotas");
    (*out)->store = store;
    return QUOTA_OK;
}

static enum quota_status append_block(struct db *db, struct block *block, struct quota_error *err)
{
    for (size_t i = block->count * ROW_VALUE_COUNT; i < COUNT_OF(block->values); i++)
        block->values[i] = db_string(NULL);
    for (size_t i = block->count * KEY_PART_COUNT; i < COUNT_OF(block->keys); i++)
        block->keys[i] = db_string(NULL);
    block->count = 0;
    TRY(db_run(db, rows_sql, (struct db_args){block->values, COUNT_OF(block->values)}, err));
    return db_run(db, entries_sql, (struct db_args){block->keys, COUNT_OF(block->keys)}, err);
}

static enum quota_status append_row(struct bulk *bulk, const struct document *document,
                                    struct row row, struct quota_error *err)
{
    struct block *block = &bulk->block;
    size_t at = block->count++;
    struct db_value *values = &block->values[at * ROW_VALUE_COUNT];
    struct db_value *key = &block->keys[at * KEY_PART_COUNT];

    document_subject(document, &block->subjects[at]);
    row_values(&block->subjects[at], &row, block->untils[at], values);
    memcpy(key, values, KEY_SUBJECT * sizeof *key);
    key[KEY_SUBJECT] = db_string(document->path);
    return block->count < BLOCK_ROWS ? QUOTA_OK : append_block(&bulk->store->db, block, err);
}

static enum quota_status append_run(struct bulk *bulk, struct quota_error *err)
{
    for (const struct document *next = bulk->run; next < bulk->run + bulk->count; next++) {
        if (next->bypass)
            TRY(append_row(bulk, next, (struct row){.is_bypass = true}, err));
        for (size_t i = 0; i < next->count; i++)
            TRY(append_row(bulk, next, row_for(next, &next->limits[i]), err));
    }
    return append_block(&bulk->store->db, &bulk->block, err);
}

/* A failure names its subject, since the caller has gone on to later ones. */
static enum quota_status write_each(struct bulk *bulk, struct quota_error *err)
{
    for (const struct document *next = bulk->run; next < bulk->run + bulk->count; next++) {
        enum quota_status status = quotas_write(bulk->store, next, err);
        if (status != QUOTA_OK)
            return quota_fail(err, status, "%.400s: %s", next->path, err->message);
    }
    return QUOTA_OK;
}

/* Leaps from one subject that the table or the trail knows to the next, so a run in an empty range
 * takes one search. */
static enum quota_status run_is_new(struct bulk *bulk, bool *is_new, struct quota_error *err)
{
    const struct document *next = bulk->run, *last = &bulk->run[bulk->count - 1];

    for (*is_new = true; *is_new && next <= last;) {
        struct cursor cursor = cursor_start(&bulk->store->db, first_known_sql,
                                            DB_ARGS(db_string(next->path), db_string(last->path)));
        const char *known = cursor_next(&cursor) ? cursor_text(&cursor, 0).bytes : NULL;
        if (known == NULL)
            return cursor_end(&cursor, QUOTA_OK, err);
        *is_new = strcmp(next->path, known) < 0;
        while (next <= last && strcmp(next->path, known) < 0)
            next++;
        TRY(cursor_end(&cursor, QUOTA_OK, err));
    }
    return QUOTA_OK;
}

/* An auditor's own triggers must run, and a subject with a past needs it for `before`. */
static enum quota_status judge_run(struct bulk *bulk, bool *may_append, struct quota_error *err)
{
    int64_t are_ours = 0;

    *may_append = false;
    if (bulk->count < BULK_MIN_RUN)
        return QUOTA_OK;
    TRY(db_integer(&bulk->store->db, only_our_triggers_sql, DB_ARGS(db_string(triggers_sql)),
                   &are_ours, err));
    return are_ours ? run_is_new(bulk, may_append, err) : QUOTA_OK;
}

static enum quota_status store_run(struct bulk *bulk, struct quota_error *err)
{
    struct db *db = &bulk->store->db;
    bool may_append = false;

    TRY(judge_run(bulk, &may_append, err));
    if (!may_append)
        return write_each(bulk, err);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    enum quota_status status = append_run(bulk, err);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, NULL);
    return status;
}

static enum quota_status end_run(struct bulk *bulk, enum quota_status status,
                                 struct quota_error *err)
{
    if (status == QUOTA_OK)
        status = store_run(bulk, err);
    while (bulk->count > 0) {
        document_clear(&bulk->run[--bulk->count]);
        give_way();
    }
    return status;
}

enum quota_status bulk_write(struct bulk *bulk, const struct document *document,
                             struct quota_error *err)
{
    give_way(); /* a run is held without any SQL, which would do so */
    TRY(document_validate(document, err));
    if (bulk->count == BULK_MAX_RUN ||
        (bulk->count > 0 && strcmp(bulk->run[bulk->count - 1].path, document->path) >= 0))
        TRY(end_run(bulk, QUOTA_OK, err));
    TRY(document_copy(document, &bulk->run[bulk->count], err));
    bulk->count++;
    return QUOTA_OK;
}

enum quota_status bulk_end(struct bulk *bulk, enum quota_status status, struct quota_error *err)
{
    status = end_run(bulk, status, err);
    free(bulk);
    return status;
}
