#include "storage/quotas/quotas.h"

#include <assert.h>
#include <stdlib.h>

#include "storage/quotas/connection.h"
#include "storage/quotas/gather.h"

enum quota_status quotas_get(struct store *store, const struct subject *subject,
                             struct document *out, struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];
    struct gathered gathered;

    subject_path(subject, path);
    enum quota_status status = gather_one(&store->db, text_of(path), &gathered, err);
    *out = gathered.document;
    if (status == QUOTA_OK)
        status = trail_revision_of(&store->db, path, TRAIL_END, &out->revision, err);
    if (status != QUOTA_OK)
        document_clear(out);
    return status;
}

#define MOST_LIMITS (LAYER_COUNT * TYPE_COUNT * LIMIT_MAX_PERIODS)

/* Which parts of a document are stored already, just as they should be. */
struct stored {
    bool fields[ROW_KIND_COUNT];
    bool limits[MOST_LIMITS];
    int64_t ends_ms[MOST_LIMITS]; /* of the override's rows */
    int64_t last_end_ms;
};

/* Says whether the document has the row's key, and notes it if the values match too. */
static bool compare_row(const struct document *document, const struct row *row,
                        struct stored *stored)
{
    if (row->kind != ROW_LIMIT) {
        struct row wanted;
        bool is_wanted = row_for_field(document, row->kind, &wanted);
        stored->fields[row->kind] = is_wanted && wanted.weight == row->weight &&
                                    (row->kind != ROW_PLAN || strcmp(wanted.plan, row->plan) == 0);
        return is_wanted;
    }
    const struct limit *limit = document_find(document, &row->limit);
    if (limit == NULL)
        return false;

    stored->limits[limit - document->limits] =
        limit_equal(limit, &row->limit) && row_for(document, limit).replaces == row->replaces;
    stored->ends_ms[limit - document->limits] = row->until_ms;
    if (row->until_ms > stored->last_end_ms)
        stored->last_end_ms = row->until_ms;
    return true;
}

/* Spares the rows of an override that ends after spared_after_ms. */
static enum quota_status delete_unwanted(struct db *db, const struct subject *subject,
                                         const struct document *document, int64_t spared_after_ms,
                                         struct stored *stored, struct quota_error *err)
{
    struct cursor cursor = gather_rows_of(db, text_of(document->path));
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor)) {
        struct quota_error reason;
        struct row row;
        if (row_read(&cursor, subject, &row, &reason) != QUOTA_OK ||
            (!compare_row(document, &row, stored) &&
             (row.kind != ROW_LIMIT || row.limit.layer != LAYER_OVERRIDE ||
              row.until_ms <= spared_after_ms)))
            status = row_delete(&cursor, err);
    }
    return cursor_end(&cursor, status, err);
}

static enum quota_status write_rows(struct store *store, const struct document *document,
                                    int64_t spared_after_ms, struct quota_error *err)
{
    assert(store->changing);
    struct db *db = &store->db;
    struct stored stored = {0};
    struct subject subject;

    document_subject(document, &subject);
    TRY(document_validate(document, err));
    TRY(delete_unwanted(db, &subject, document, spared_after_ms, &stored, err));
    for (enum row_kind kind = ROW_BYPASS; kind < ROW_KIND_COUNT; kind++) {
        struct row row;
        if (row_for_field(document, kind, &row) && !stored.fields[kind])
            TRY(row_write(db, &subject, &row, err));
    }
    for (size_t i = 0; i < document->count; i++) {
        struct row row = row_for(document, &document->limits[i]);
        /* SQL can give an override's rows different ends, of which a document shows the last. A
         * write that leaves that alone must not lengthen the others. */
        if (row.until_ms == stored.last_end_ms && stored.ends_ms[i] > store->now_ms)
            row.until_ms = stored.ends_ms[i];
        if (!stored.limits[i] || row.until_ms != stored.ends_ms[i])
            TRY(row_write(db, &subject, &row, err));
    }
    return QUOTA_OK;
}

enum quota_status quotas_write(struct store *store, const struct document *document,
                               struct quota_error *err)
{
    return write_rows(store, document, INT64_MAX, err);
}

enum quota_status quotas_write_beside_override(struct store *store, const struct document *document,
                                               struct quota_error *err)
{
    assert(!document_has_layer(document, LAYER_OVERRIDE));
    return write_rows(store, document, store->now_ms, err);
}

enum quota_status quotas_put(struct store *store, struct document *document,
                             struct quota_error *err)
{
    TRY(quotas_write(store, document, err));
    return trail_revision_of(&store->db, document->path, TRAIL_END, &document->revision, err);
}

static const char delete_path_sql[] = "DELETE FROM quota WHERE subject = ?";

static enum quota_status delete_rows(struct store *store, const char *sql, struct db_args args,
                                     int64_t *deleted, struct quota_error *err)
{
    assert(store->changing);
    enum quota_status status = db_run(&store->db, sql, args, err);

    *deleted = status == QUOTA_OK ? sqlite3_changes(store->db.handle) : 0;
    return status;
}

enum quota_status quotas_delete(struct store *store, const struct subject *subject, bool cascade,
                                int64_t *deleted, struct quota_error *err)
{
    static const char *const cascade_sql[LEVEL_PLAN + 1] = {
        [LEVEL_USER] = "DELETE FROM quota WHERE user = ?",
        [LEVEL_TABLE] = "DELETE FROM quota WHERE subject_table = ?",
        [LEVEL_NAMESPACE] = "DELETE FROM quota WHERE subject_namespace = ?",
    };
    const struct shape *shape = &subject->shape;
    char path[SUBJECT_PATH_SIZE];

    if (cascade && shape->within == shape->level && cascade_sql[shape->level] != NULL)
        return delete_rows(store, cascade_sql[shape->level], DB_ARGS(db_string(subject->name)),
                           deleted, err);
    if (cascade && shape->within == LEVEL_NAMESPACE)
        return delete_rows(store, "DELETE FROM quota WHERE user = ? AND +subject_namespace = ?",
                           DB_ARGS(db_string(subject->name), db_string(subject->within)), deleted,
                           err);
    subject_path(subject, path);
    return delete_rows(store, delete_path_sql, DB_ARGS(db_string(path)), deleted, err);
}

/* Undoes the percent-encoding that a stored path lacks. */
static struct text as_stored(struct text path, char *out)
{
    size_t length = 0;

    while (path.length > 0) {
        struct text byte;
        bool is_decoded = path.bytes[0] == '%' &&
                          text_percent_decode(path, out + length, 1, &byte) &&
                          strchr("/%?# ", out[length]) == NULL;
        if (!is_decoded)
            out[length] = path.bytes[0];
        length++;
        path = text_after(path, is_decoded ? strlen("%XX") : 1);
    }
    return (struct text){out, length};
}

enum quota_status quotas_delete_unusable(struct store *store, struct text path, int64_t *deleted,
                                         struct quota_error *err)
{
    char *buffer = malloc(path.length + 1);

    *deleted = 0;
    if (buffer == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to delete a quota");
    struct text stored = as_stored(path, buffer);
    enum quota_status status =
        delete_rows(store, delete_path_sql, DB_ARGS(DB_SPAN(stored)), deleted, err);
    free(buffer);
    return status;
}

/* The rows that a prune may delete, given whether to spare overrides and the time. */
#define PRUNABLE \
    "FROM quota WHERE (? AND layer = 'override' AND " SQL_MS_OF("until") " > ?) IS NOT 1"

enum quota_status quotas_count(struct store *store, bool spare_overrides, int64_t *out,
                               struct quota_error *err)
{
    assert(store->changing);
    return db_integer(&store->db, "SELECT count(DISTINCT subject) " PRUNABLE,
                      DB_ARGS(DB_INT(spare_overrides), DB_INT(store->now_ms)), out, err);
}

enum quota_status quotas_prune(struct store *store, bool spare_overrides, quotas_keep_fn *keep,
                               void *context, struct quota_error *err)
{
    assert(store->changing);
    /* SQLite allows deleting the row that a cursor stands on. */
    struct cursor cursor =
        cursor_start(&store->db, "SELECT subject, layer, type, per " PRUNABLE " ORDER BY subject",
                     DB_ARGS(DB_INT(spare_overrides), DB_INT(store->now_ms)));
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor)) {
        if (!keep(context, cursor_text(&cursor, COLUMN_SUBJECT).bytes))
            status = row_delete(&cursor, err);
    }
    return cursor_end(&cursor, status, err);
}

/* The servers' subjects, and the plans that they hold. */
#define OF_SERVERS "subject > 'servers/' AND subject < 'servers0'"
#define SERVER_SOURCES                                           \
    "SELECT subject FROM quota WHERE " OF_SERVERS                \
    " UNION ALL SELECT subject FROM quota WHERE " ROW_IS_OF_PLAN \
    " AND plan IN (SELECT plan FROM quota INDEXED BY quota_by_subject WHERE " OF_SERVERS ")"

enum quota_status quotas_have_server_rate(struct store *store, bool *out, struct quota_error *err)
{
    struct cursor cursor = cursor_start(&store->db,
                                        "SELECT " ROW_COLUMNS " FROM quota "
                                        "WHERE subject IN (" SERVER_SOURCES ") "
                                        "AND layer = 'limits' AND per != ''",
                                        DB_NO_ARGS);

    *out = false;
    while (!*out && cursor_next(&cursor))
        *out = row_is_usable(&cursor, &(struct subject){0}, &(struct row){0});
    return cursor_end(&cursor, QUOTA_OK, err);
}
