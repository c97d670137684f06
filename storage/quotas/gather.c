#include "storage/quotas/gather.h"

static enum quota_status start(struct gathered *gathered, struct text path, struct quota_error *err)
{
    gathered->document = (struct document){0};
    gathered->skipped_rows = 0;
    trail_escape(path, gathered->path, sizeof gathered->path);
    if (trail_read_subject(path, &gathered->subject, &gathered->reason) != QUOTA_OK)
        return QUOTA_OK;
    return document_init(&gathered->document, &gathered->subject, err);
}

static enum quota_status add_row(struct gathered *gathered, struct cursor *cursor,
                                 struct quota_error *err)
{
    struct document *document = &gathered->document;
    struct quota_error later_reason;
    struct quota_error *reason = gathered->skipped_rows == 0 ? &gathered->reason : &later_reason;
    struct row row;

    if (document->path == NULL || row_read(cursor, &gathered->subject, &row, reason) != QUOTA_OK) {
        gathered->skipped_rows++;
        return QUOTA_OK;
    }
    enum quota_status status = row_add_to(&row, document, reason);
    if (status == QUOTA_INVALID) /* SQL has given a type too many periods. */
        gathered->skipped_rows++;
    else if (status != QUOTA_OK)
        return quota_fail(err, status, "%s", reason->message);
    return QUOTA_OK;
}

static bool is_same_subject(const struct gathered *gathered, struct cursor *cursor)
{
    struct text path = cursor_text(cursor, COLUMN_SUBJECT);
    char escaped[SUBJECT_PATH_SIZE];

    if (gathered->document.path != NULL)
        return text_equal(path, text_of(gathered->path));
    trail_escape(path, escaped, sizeof escaped);
    return strcmp(escaped, gathered->path) == 0;
}

enum quota_status gather_all(struct cursor *cursor, gather_fn *visit, void *context,
                             struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;
    bool more = cursor_next(cursor);

    while (status == QUOTA_OK && more) {
        struct gathered gathered;
        status = start(&gathered, cursor_text(cursor, COLUMN_SUBJECT), err);
        while (status == QUOTA_OK && more && is_same_subject(&gathered, cursor)) {
            status = add_row(&gathered, cursor, err);
            more = cursor_next(cursor);
        }
        if (status == QUOTA_OK && !cursor_failed(cursor))
            status = visit(context, &gathered);
        document_clear(&gathered.document);
    }
    return cursor_end(cursor, status, err);
}

struct cursor gather_rows_of(struct db *db, struct text path)
{
    return cursor_start(db, "SELECT " ROW_COLUMNS " FROM quota WHERE subject = ?",
                        DB_ARGS(DB_SPAN(path)));
}

enum quota_status gather_one(struct db *db, struct text path, struct gathered *out,
                             struct quota_error *err)
{
    enum quota_status status = start(out, path, err);
    struct cursor cursor = gather_rows_of(db, path);

    while (status == QUOTA_OK && cursor_next(&cursor))
        status = add_row(out, &cursor, err);
    status = cursor_end(&cursor, status, err);
    if (status != QUOTA_OK)
        document_clear(&out->document);
    return status;
}

/* Reads on from the last subject that was sought. */
struct reading {
    struct cursor rows;
    bool has_row;
    char sought[SUBJECT_PATH_SIZE]; /* the cursor borrows it */
};

static bool stands_on(struct reading *reading, struct text path)
{
    return reading->has_row && text_equal(cursor_text(&reading->rows, COLUMN_SUBJECT), path);
}

static enum quota_status read_on(struct reading *reading, struct text path, struct gathered *out,
                                 struct quota_error *err)
{
    struct cursor *rows = &reading->rows;

    if (path.length >= sizeof reading->sought)
        return gather_one(rows->db, path, out, err);
    TRY(start(out, path, err));
    if (!stands_on(reading, path)) {
        TRY(cursor_end(rows, QUOTA_OK, err));
        memcpy(reading->sought, path.bytes, path.length);
        *rows = cursor_start(
            rows->db, "SELECT " ROW_COLUMNS " FROM quota WHERE subject >= ? ORDER BY subject",
            DB_ARGS(DB_SPAN(((struct text){reading->sought, path.length}))));
        reading->has_row = cursor_next(rows);
    }
    for (; stands_on(reading, path); reading->has_row = cursor_next(rows))
        TRY(add_row(out, rows, err));
    return cursor_failed(rows) ? cursor_end(rows, QUOTA_OK, err) : QUOTA_OK;
}

enum quota_status gather_each(struct cursor *paths, gather_fn *visit, void *context,
                              struct quota_error *err)
{
    struct reading reading = {.rows.db = paths->db};
    struct gathered gathered = {0};
    enum quota_status status = QUOTA_OK;
    bool is_usable = false;

    while (status == QUOTA_OK && cursor_next(paths)) {
        struct text path = cursor_text(paths, 0);
        if (is_usable && text_equal(path, text_of(gathered.path)))
            continue;
        status = read_on(&reading, path, &gathered, err);
        is_usable = gathered.document.path != NULL;
        if (status == QUOTA_OK && !cursor_failed(paths))
            status = visit(context, &gathered);
        document_clear(&gathered.document);
    }
    return cursor_end(paths, cursor_end(&reading.rows, status, err), err);
}

enum quota_status gather_visit(void *context, struct gathered *gathered)
{
    const struct document_visitor *visitor = context;
    struct document *document = &gathered->document;

    if (document_is_empty(document))
        return QUOTA_OK;
    enum quota_status status = trail_revision_of(visitor->db, document->path, visitor->last_id,
                                                 &document->revision, visitor->err);
    return status == QUOTA_OK ? visitor->visit(visitor->context, document) : status;
}
