#include "storage/reload/counter_versions.h"

#include "quota/engine/lease.h"
#include "storage/audit/audit.h"
#include "storage/audit/trail.h"

#define IS_SHARED(json) "coalesce(instr(" json ", '\"scope\":\"cluster\"'), 0)"

/* Time comes first in a mark, since restoring a backup reuses revisions. The revision orders the
 * changes of one millisecond. */
/* clang-format off */
static const char changes_sql[] =
    "SELECT subject, layer, type, per, " SQL_MS_OF("time") " * 1000 + revision % 1000, "
    "NOT " IS_SHARED("after") " FROM quota_audit "
    "WHERE id > ? AND (layer = '" AUDIT_USAGE "' OR " IS_SHARED("before") ")";
/* clang-format on */

enum column { SUBJECT, LAYER, TYPE, PER, MARK, IS_REMOVAL };

/* An entry that cannot be read was of a row that no node could use. */
static enum quota_status take_entry(struct cursor *cursor, struct engine *engine)
{
    struct limit_key key = {0};
    struct quota_error ignored;
    int64_t mark_us = cursor_int(cursor, MARK);
    int layer = 0;

    if (subject_parse(cursor_text(cursor, SUBJECT), &key.subject, &ignored) != QUOTA_OK)
        return QUOTA_OK;
    if (text_equal(cursor_text(cursor, LAYER), text_of(AUDIT_USAGE)))
        return lease_mark_refill(engine, &key.subject, mark_us);
    if (!cursor_choice(cursor, LAYER, limit_layer_names, LAYER_COUNT, &layer) ||
        !period_read_name(cursor_text(cursor, PER), &key.period) ||
        type_parse(cursor_text(cursor, TYPE), &key.type, &ignored) != QUOTA_OK)
        return QUOTA_OK;
    key.layer = layer;
    return lease_mark(engine, &key, cursor_int(cursor, IS_REMOVAL) != 0, mark_us);
}

enum quota_status counter_versions_load(struct db *db, int64_t after_id, struct engine *engine,
                                        struct quota_error *err)
{
    if (!lease_is_enabled(engine))
        return QUOTA_OK;
    struct cursor cursor = cursor_start(db, changes_sql, DB_ARGS(DB_INT(after_id)));
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor))
        status = take_entry(&cursor, engine);
    if (status != QUOTA_OK)
        quota_describe(err, "no memory to note a change of a cluster-scope limit");
    return cursor_end(&cursor, status, err);
}
