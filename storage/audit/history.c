#include "storage/audit/history.h"

#include <assert.h>
#include <inttypes.h>

#include "storage/quotas/connection.h"
#include "storage/quotas/expiry.h"
#include "storage/quotas/gather.h"
#include "storage/quotas/stored_settings.h"

/* clang-format off */
/* The entries that have the key of the one called `entry`. */
#define SAME_KEY                                                                          \
    "FROM quota_audit WHERE subject = entry.subject AND layer = entry.layer "             \
    "AND type = entry.type AND per = entry.per "

/* The rows as they were after an entry can be found from every key that the trail has ever had, or
 * from every entry up to that one. The third statement says whether the second way is far shorter. */
#define ALL_KEYS SQL_KEYS("1", "(subject, layer, type, per) >= (+this.subject, " SQL_PAST ")")

static const char rows_by_key_sql[] =
    ALL_KEYS "SELECT " ROW_COLUMNS_OF("after") " FROM (SELECT latest.*" SQL_FROM_LATEST ") "
    "WHERE layer != 'settings' AND json_valid(after)";

static const char rows_by_entry_sql[] =
    "SELECT " ROW_COLUMNS_OF("after") " FROM quota_audit AS entry NOT INDEXED "
    "WHERE id <= ?1 AND NOT EXISTS (SELECT 1 " SAME_KEY "AND id > entry.id AND id <= ?1) "
    "AND layer != 'settings' AND json_valid(after) ORDER BY subject, layer, type, per";

static const char is_early_sql[] =
    ALL_KEYS "SELECT CASE WHEN ?1 < (SELECT max(id) / 8 FROM quota_audit) "
    "THEN (SELECT 1 FROM key LIMIT 1 OFFSET ?1 / 8) END";

/* A key whose value is no longer the last that a range of entries gave it, unless that value was
 * an override and has only run its course. */
static const char conflict_sql[] =
    "SELECT subject, type, (SELECT revision " SAME_KEY "ORDER BY id DESC LIMIT 1) "
    "FROM quota_audit AS entry "
    "WHERE id > ?1 AND id <= ?2 "
    "AND NOT EXISTS (SELECT 1 " SAME_KEY "AND id > entry.id AND id <= ?2) "
    "AND after IS NOT (SELECT after " SAME_KEY "ORDER BY id DESC LIMIT 1) "
    "AND after IS NOT (SELECT after " SAME_KEY "AND actor != '" EXPIRY_ACTOR "' "
    "                  ORDER BY id DESC LIMIT 1)";

/* The same, for an override row that undoing the range has put beside those of a later override.
 * An override has one end and one `replace`, so each would change the other. */
static const char mixture_sql[] =
    "SELECT entry.subject, 'the override', later.revision FROM quota_audit AS entry "
    "CROSS JOIN quota AS restored USING (subject, layer, type, per) "
    "CROSS JOIN quota AS other USING (subject, layer) "
    "CROSS JOIN quota_audit AS later ON later.id = (SELECT max(id) FROM quota_audit "
    "    WHERE subject = other.subject AND layer = other.layer AND type = other.type "
    "    AND per = other.per) "
    "WHERE entry.id > ?1 AND entry.id <= ?2 AND entry.layer = 'override' "
    "AND later.id > ?2 AND later.id <= ?3 AND " SQL_MS_OF("other.until") " > ?4 "
    "AND (julianday(other.until), other.replace) != (julianday(restored.until), restored.replace) "
    "ORDER BY later.id DESC";

/* Each row as it was before a range of entries, and whether it existed. */
static const char earlier_rows_sql[] =
    "SELECT " ROW_COLUMNS_OF("old") ", old IS NOT NULL "
    "FROM (SELECT *, CASE WHEN json_valid(before) THEN before END AS old FROM quota_audit) AS entry "
    "WHERE id > ?1 AND id <= ?2 AND layer != 'settings' AND layer != 'usage' "
    "AND NOT EXISTS (SELECT 1 " SAME_KEY "AND id > ?1 AND id < entry.id)";

/* A value is gone if there is none, or it is an override whose end has passed by the time ?3. */
#define IS_OVER(value) \
    "(CASE WHEN json_valid(" value ") THEN " SQL_MS_OF("json_extract(" value ", '$.until')") " <= ?3 END)"
#define IS_GONE(value) "(" value " IS NULL OR " IS_OVER(value) ")"

/* For each key that a range of entries changed: whether it is as it was before them, the revision
 * that changed it last, and whether it was time that ended it. */
static const char fates_sql[] =
    "SELECT latest.after IS entry.before OR (" IS_GONE("latest.after") " AND " IS_GONE("entry.before") "), "
    "latest.revision, latest.actor = '" EXPIRY_ACTOR "' OR " IS_OVER("latest.after") " "
    "FROM quota_audit AS entry "
    "CROSS JOIN quota_audit AS latest ON latest.id = (SELECT max(id) " SAME_KEY ") "
    "WHERE entry.id > ?1 AND entry.id <= ?2 AND entry.layer != 'usage' "
    "AND NOT EXISTS (SELECT 1 " SAME_KEY "AND id > ?1 AND id < entry.id)";
/* clang-format on */

/* The entries of one revision: those after after_id, up to last_id. */
struct span {
    int64_t revision, after_id, last_id;
};

static enum quota_status take_revision(void *revision, const struct audit_entry *entry)
{
    *(int64_t *)revision = entry->revision;
    return STORE_STOP;
}

enum quota_status history_revision_at(struct store *store, int64_t time_ms, int64_t *revision,
                                      struct quota_error *err)
{
    struct audit_filter filter = {.until_ms = time_ms + 1, .has_until = true, .descending = true};

    *revision = 0;
    return audit_list(store, &filter, take_revision, revision, err);
}

static enum quota_status find_end(struct store *store, int64_t revision, int64_t *last_id,
                                  struct quota_error *err)
{
    struct position position;
    TRY(audit_position(store, &position, err));
    if (revision < 0 || revision > position.revision)
        return quota_fail(err, QUOTA_NOT_FOUND,
                          "there is no revision %" PRId64 "; the latest is %" PRId64, revision,
                          position.revision);
    return trail_last_id(&store->db, revision, last_id, err);
}

enum quota_status history_time_of(struct store *store, int64_t revision, int64_t *time_ms,
                                  struct quota_error *err)
{
    int64_t last_id = 0;
    TRY(find_end(store, revision, &last_id, err));
    return db_integer(&store->db, "SELECT " SQL_MS_OF("time") " FROM quota_audit WHERE id = ?",
                      DB_ARGS(DB_INT(last_id)), time_ms, err);
}

enum quota_status history_quotas(struct store *store, int64_t revision, quotas_visit_fn *visit,
                                 void *context, struct quota_error *err)
{
    struct document_visitor visitor = {&store->db, 0, visit, context, err};
    TRY(find_end(store, revision, &visitor.last_id, err));
    /* The table is what the whole trail adds up to, and is much faster to read. */
    struct position end;
    TRY(audit_position(store, &end, err));
    if (visitor.last_id == end.id)
        return quotas_list(store, &(struct quota_filter){0}, visit, context, err);

    struct db_args args = DB_ARGS(DB_INT(visitor.last_id));
    int64_t is_early = 0;
    TRY(db_integer(&store->db, is_early_sql, args, &is_early, err));
    struct cursor cursor =
        cursor_start(&store->db, is_early ? rows_by_entry_sql : rows_by_key_sql, args);
    enum quota_status status = gather_all(&cursor, gather_visit, &visitor, err);
    return status == STORE_STOP ? QUOTA_OK : status;
}

enum quota_status history_settings(struct store *store, int64_t revision, struct settings *out,
                                   struct quota_error *err)
{
    struct quota_error fault;
    int64_t last_id = 0;
    TRY(find_end(store, revision, &last_id, err));
    return stored_settings_without(store, last_id, TRAIL_END, out, &fault, err);
}

enum quota_status history_entries_from(struct store *store, int64_t revision, audit_visit_fn *visit,
                                       void *context, struct quota_error *err)
{
    struct audit_filter filter = {0};
    TRY(trail_last_id(&store->db, revision - 1, &filter.after_id, err));
    return audit_list(store, &filter, visit, context, err);
}

static struct cursor cursor_span(struct db *db, const char *sql, const struct span *span)
{
    return cursor_start(db, sql, DB_ARGS(DB_INT(span->after_id), DB_INT(span->last_id)));
}

static enum quota_status refuse_conflict(struct cursor cursor, const struct span *span,
                                         struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;

    if (cursor_next(&cursor))
        status = quota_fail(err, QUOTA_CONFLICT,
                            "revision %" PRId64 " cannot be undone: %s of %.400s has changed "
                            "since, last in revision %" PRId64 "; undo that first",
                            span->revision, cursor_text(&cursor, 1).bytes,
                            cursor_text(&cursor, 0).bytes, cursor_int(&cursor, 2));
    return cursor_end(&cursor, status, err);
}

static enum quota_status refuse_mixture(struct store *store, const struct span *span,
                                        struct quota_error *err)
{
    struct db_args args = DB_ARGS(DB_INT(span->after_id), DB_INT(span->last_id),
                                  DB_INT(store->id_before), DB_INT(store->now_ms));
    return refuse_conflict(cursor_start(&store->db, mixture_sql, args), span, err);
}

static enum quota_status restore_rows(struct store *store, const struct span *span,
                                      struct quota_error *err)
{
    struct cursor cursor = cursor_span(&store->db, earlier_rows_sql, span);
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor)) {
        struct subject subject;
        struct row row;
        /* A row that was unusable, or whose time is over, would have no effect and stays away. */
        bool returns = cursor_int(&cursor, COLUMN_COUNT) &&
                       row_is_usable(&cursor, &subject, &row) &&
                       (row.until_ms == 0 || row.until_ms > store->now_ms);
        status = returns ? row_write(&store->db, &subject, &row, err) : row_delete(&cursor, err);
    }
    return cursor_end(&cursor, status, err);
}

static enum quota_status restore_settings(struct store *store, const struct span *span,
                                          struct quota_error *err)
{
    struct quota_error fault;
    struct settings settings;
    int64_t revision = 0;

    TRY(trail_revision_of(&store->db, AUDIT_SETTINGS, span->last_id, &revision, err));
    if (revision != span->revision)
        return QUOTA_OK;
    TRY(stored_settings_without(store, span->after_id, span->last_id, &settings, &fault, err));
    return stored_settings_put(store, &settings, err);
}

static enum quota_status find_span(struct store *store, int64_t revision, struct span *out,
                                   struct quota_error *err)
{
    *out = (struct span){.revision = revision};
    TRY(find_end(store, revision, &out->last_id, err));
    TRY(trail_last_id(&store->db, revision - 1, &out->after_id, err));
    if (out->after_id == out->last_id)
        return quota_fail(err, QUOTA_NOT_FOUND, "there is no revision %" PRId64, revision);
    return QUOTA_OK;
}

enum quota_status history_fate(struct store *store, int64_t revision, int64_t now_ms,
                               struct revision_fate *out, struct quota_error *err)
{
    struct span span;
    TRY(find_span(store, revision, &span, err));
    *out = (struct revision_fate){.change_count = span.last_id - span.after_id};

    struct cursor cursor =
        cursor_start(&store->db, fates_sql,
                     DB_ARGS(DB_INT(span.after_id), DB_INT(span.last_id), DB_INT(now_ms)));
    bool is_back = true;
    bool has_expired = false;
    int64_t undone_in = 0;
    while (is_back && cursor_next(&cursor)) {
        is_back =
            cursor_int(&cursor, 0) && (cursor_int(&cursor, 1) > revision || cursor_int(&cursor, 2));
        if (cursor_int(&cursor, 2))
            has_expired = true;
        else if (cursor_int(&cursor, 1) > undone_in)
            undone_in = cursor_int(&cursor, 1);
    }
    out->undone_in = is_back ? undone_in : 0;
    out->has_ended = is_back && has_expired && undone_in == 0;
    return cursor_end(&cursor, QUOTA_OK, err);
}

/* Without this it would be a conflict, whose advice is to undo the undoing. */
static enum quota_status refuse_undone(struct store *store, int64_t revision,
                                       struct quota_error *err)
{
    struct revision_fate fate;
    TRY(history_fate(store, revision, store->now_ms, &fate, err));
    if (fate.undone_in == 0)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_CONFLICT,
                      "revision %" PRId64 " has nothing to undo: what it changed was already put "
                      "back, by revision %" PRId64,
                      revision, fate.undone_in);
}

enum quota_status history_revert(struct store *store, int64_t revision, struct quota_error *err)
{
    assert(store->changing);
    struct db *db = &store->db;
    struct span span;
    int64_t last_id = 0;

    TRY(find_span(store, revision, &span, err));
    TRY(refuse_undone(store, revision, err));
    TRY(refuse_conflict(cursor_span(db, conflict_sql, &span), &span, err));
    TRY(restore_rows(store, &span, err));
    TRY(refuse_mixture(store, &span, err));
    TRY(restore_settings(store, &span, err));
    TRY(trail_last_id(db, INT64_MAX, &last_id, err));
    if (last_id == store->id_before)
        return quota_fail(err, QUOTA_CONFLICT,
                          "revision %" PRId64 " has nothing to undo: it reset usage, or changed "
                          "only what has ended or could not be used",
                          revision);
    return QUOTA_OK;
}
