#include "storage/reload/replay.h"

#include "storage/audit/audit.h"
#include "storage/audit/trail.h"
#include "storage/quotas/gather.h"

/* The first entry of the write after the one that follows ?1, or 0. Edits in SQL that follow each
 * other are one write: a script that deletes rows and inserts them again is saving the same quotas,
 * which hands out nothing. */
static const char next_write_sql[] =
    "SELECT later.id FROM (SELECT * FROM quota_audit WHERE id > ?1 ORDER BY id LIMIT 1) AS first "
    "CROSS JOIN quota_audit AS later ON later.id > ?1 "
    "WHERE later.revision != first.revision AND NOT (later.actor = 'sql' AND first.actor = 'sql') "
    "ORDER BY later.id LIMIT 1";

static const char subjects_sql[] =
    "SELECT DISTINCT subject FROM quota_audit NOT INDEXED WHERE id > ?1 AND id <= ?2 "
    "AND (layer = '" AUDIT_USAGE "') = ?3";

/* clang-format off */
static const char rows_then_sql[] =
    SQL_KEYS_OF_SUBJECT "SELECT " ROW_COLUMNS_OF("after") " FROM (SELECT latest.*" SQL_FROM_LATEST
    ") WHERE json_valid(after)";
/* clang-format on */

static enum quota_status keep_document(void *context, struct gathered *gathered)
{
    struct document *document = context;
    document_clear(document);
    *document = gathered->document;
    gathered->document = (struct document){0};
    return QUOTA_OK;
}

/* The caller clears the document, even after a failure. */
static enum quota_status read_as_it_was(const struct replay *replay, const struct subject *subject,
                                        struct text path, int64_t id, struct document *out)
{
    TRY(document_init(out, subject, replay->err));
    struct cursor rows =
        cursor_start(replay->db, rows_then_sql, DB_ARGS(DB_INT(id), DB_SPAN(path)));
    return gather_all(&rows, keep_document, out, replay->err);
}

enum quota_status replay_each_changed(const struct replay *replay, int64_t after_id,
                                      int64_t last_id, int64_t id, replay_visit_fn *visit,
                                      void *context)
{
    enum quota_status status = QUOTA_OK;
    struct cursor paths = cursor_start(replay->db, subjects_sql,
                                       DB_ARGS(DB_INT(after_id), DB_INT(last_id), DB_INT(false)));
    while (status == QUOTA_OK && cursor_next(&paths)) {
        struct subject subject;
        struct document document = {0};
        if (trail_read_subject(cursor_text(&paths, 0), &subject, &(struct quota_error){0}) !=
            QUOTA_OK)
            continue;
        status = read_as_it_was(replay, &subject, cursor_text(&paths, 0), id, &document);
        if (status == QUOTA_OK)
            status = visit(replay, &document, context);
        document_clear(&document);
    }
    return cursor_end(&paths, status, replay->err);
}

static enum quota_status put(const struct replay *replay, const struct document *document,
                             void *context)
{
    (void)context;
    return engine_put(replay->engine, document, replay->now_ns, replay->err);
}

/* Puts the quotas that a range of entries changed as they were after the entry `id`, as one change.
 */
static enum quota_status put_changed(const struct replay *replay, int64_t after_id, int64_t last_id,
                                     int64_t id)
{
    engine_change_begin(replay->engine);
    TRY(replay_each_changed(replay, after_id, last_id, id, put, NULL));
    engine_change_end(replay->engine);
    return QUOTA_OK;
}

enum quota_status replay_rewind(const struct replay *replay, int64_t to_id)
{
    return put_changed(replay, to_id, TRAIL_END, to_id);
}

enum quota_status replay_resets(const struct replay *replay, int64_t after_id, int64_t last_id)
{
    struct cursor paths = cursor_start(replay->db, subjects_sql,
                                       DB_ARGS(DB_INT(after_id), DB_INT(last_id), DB_INT(true)));
    while (cursor_next(&paths)) {
        struct subject subject;
        if (subject_parse(cursor_text(&paths, 0), &subject, &(struct quota_error){0}) == QUOTA_OK)
            engine_refill(replay->engine, &subject, replay->now_ns);
    }
    return cursor_end(&paths, QUOTA_OK, replay->err);
}

enum quota_status replay_end_of_write(const struct replay *replay, int64_t after_id,
                                      int64_t *last_id)
{
    int64_t next_id = 0;
    TRY(db_integer(replay->db, next_write_sql, DB_ARGS(DB_INT(after_id)), &next_id, replay->err));
    *last_id = next_id == 0 ? TRAIL_END : next_id - 1;
    return QUOTA_OK;
}

/* The states before a correction may be ones that the table never had, so they are passed over. */
enum quota_status replay_all_but_last(const struct replay *replay, int64_t *id)
{
    int64_t corrected_id = 0;
    TRY(db_integer(replay->db,
                   "SELECT max(id) FROM quota_audit WHERE id > ? AND " SQL_IS_CORRECTION,
                   DB_ARGS(DB_INT(*id)), &corrected_id, replay->err));
    for (;;) {
        int64_t last_id = 0;
        TRY(replay_end_of_write(replay, corrected_id > *id ? corrected_id - 1 : *id, &last_id));
        if (last_id == TRAIL_END)
            return QUOTA_OK;
        TRY(put_changed(replay, *id, last_id, last_id));
        TRY(replay_resets(replay, *id, last_id));
        *id = last_id;
    }
}
