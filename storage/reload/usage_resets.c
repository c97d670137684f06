#include "storage/reload/usage_resets.h"

#include "storage/audit/trail.h"
#include "storage/quotas/gather.h"

/* Rows that exist, and the last revision that removed each, unless that is the latest. A script
 * that deletes rows in SQL and inserts them again is saving the same quotas, which hands out
 * nothing. */
static const char returned_sql[] =
    "SELECT DISTINCT subject, max(quota_audit.revision) "
    "FROM quota_audit INDEXED BY quota_audit_removals "
    "CROSS JOIN quota USING (subject, layer, type, per) "
    "WHERE id > ? AND after IS NULL AND before IS NOT NULL AND actor != 'sql' "
    "AND quota_audit.revision < (SELECT max(revision) FROM quota_audit) "
    "GROUP BY subject, layer, type, per";

/* A subject's rows as they were just after an entry. */
/* clang-format off */
static const char rows_then_sql[] =
    "SELECT " ROW_COLUMNS_OF("after") " FROM (SELECT subject, layer, type, per, after, max(id) "
    "FROM quota_audit INDEXED BY quota_audit_by_key WHERE subject = ? AND id <= ? "
    "GROUP BY layer, type, per) WHERE json_valid(after)";
/* clang-format on */

static const char resets_sql[] =
    "SELECT subject FROM quota_audit WHERE id > ? AND layer = '" AUDIT_USAGE "'";

static enum quota_status keep_document(void *context, struct gathered *gathered)
{
    struct document *document = context;
    document_clear(document);
    *document = gathered->document;
    gathered->document = (struct document){0};
    return QUOTA_OK;
}

/* Shows the engine the quota as the removal left it, and then as it is. Whether that forgets a
 * bucket is for the engine to say: a default or a block may have stood in the limit's place. */
static enum quota_status take_returned(struct cursor *cursor, struct engine *engine, int64_t now_ns,
                                       struct quota_error *err)
{
    struct text path = cursor_text(cursor, 0);
    struct document then = {0};
    struct gathered present;
    int64_t last_id = 0;

    TRY(trail_last_id(cursor->db, cursor_int(cursor, 1), &last_id, err));
    TRY(gather_one(cursor->db, path, &present, err));
    if (present.document.path == NULL)
        return QUOTA_OK;
    enum quota_status status = document_init(&then, &present.subject, err);
    if (status == QUOTA_OK) {
        struct cursor rows = cursor_start(cursor->db, rows_then_sql,
                                          DB_ARGS(db_string(present.path), DB_INT(last_id)));
        status = gather_all(&rows, keep_document, &then, err);
    }
    if (status == QUOTA_OK)
        status = engine_put(engine, &then, now_ns, err);
    if (status == QUOTA_OK)
        status = engine_put(engine, &present.document, now_ns, err);
    document_clear(&then);
    document_clear(&present.document);
    return status;
}

enum quota_status usage_resets_take(struct db *db, int64_t after_id, struct engine *engine,
                                    int64_t now_ns, struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;
    struct cursor cursor = cursor_start(db, returned_sql, DB_ARGS(DB_INT(after_id)));

    while (status == QUOTA_OK && cursor_next(&cursor))
        status = take_returned(&cursor, engine, now_ns, err);
    TRY(cursor_end(&cursor, status, err));

    cursor = cursor_start(db, resets_sql, DB_ARGS(DB_INT(after_id)));
    while (cursor_next(&cursor)) {
        struct quota_error reason;
        struct subject subject;
        if (subject_parse(cursor_text(&cursor, 0), &subject, &reason) == QUOTA_OK)
            engine_refill(engine, &subject, now_ns);
    }
    return cursor_end(&cursor, QUOTA_OK, err);
}
