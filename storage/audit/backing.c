#include "storage/audit/backing.h"

#include <assert.h>
#include <pthread.h>
#include <stdio.h>

#include "storage/quotas/row.h"
#include "storage/quotas/store.h"

extern const char triggers_sql[];

enum { TOLD = COLUMN_COUNT, HELD, REVISION };

/* clang-format off */
/* A setting as its entries show it. */
#define SETTING_JSON(name)                                                                   \
    "(SELECT CASE " name " WHEN 'enforcement' THEN printf('\"%s\"', enforcement) "           \
    "WHEN 'exceed' THEN CASE WHEN exceed THEN 'true' ELSE 'false' END "                      \
    "WHEN 'exceed_reserve_percent' THEN CAST(exceed_reserve_percent AS TEXT) "               \
    "WHEN 'exempt_namespaces' THEN exempt_namespaces END FROM quota_settings)"

#define SETTING_DEFAULTS                                                                     \
    "(VALUES ('enforcement', '\"on\"'), ('exceed', 'false'), "                               \
    "('exceed_reserve_percent', '10'), ('exempt_namespaces', '[\"hbase\"]'))"

#define HAS_THIS_KEY \
    "subject = this.subject AND layer = this.layer AND type = this.type AND per = this.per"

#define ENTRY_WHERE "SELECT 1 FROM quota_audit INDEXED BY quota_audit_by_key WHERE "
#define ENTRY_OF_SETTING(name) \
    ENTRY_WHERE "subject = 'settings' AND layer = 'settings' AND type = " name " AND per = ''"

/* The entries in question are those after ?1 up to ?2, or with ?3 all. These are the ones among them
 * that are the last of their key. For a whole trail they are found in order of their keys, so that
 * the table is read in order too. */
#define LAST_IDS                                                                             \
    "SELECT max(id) AS id FROM quota_audit INDEXED BY quota_audit_by_key WHERE ?3 "          \
    "GROUP BY subject, layer, type, per UNION ALL SELECT id FROM quota_audit AS this "       \
    "NOT INDEXED WHERE NOT ?3 AND id > ?1 AND id <= ?2 "                                     \
    "AND NOT EXISTS (" ENTRY_WHERE HAS_THIS_KEY " AND id > this.id)"

/* The four parts are the last entries of rows and of settings, and the rows and settings that have
 * none. The + makes SQLite sort, and so find them all before the visitor can add an entry. */
static const char mismatches_sql[] =
    "SELECT " ROW_COLUMNS_OF("valid") ", told, held, revision FROM ("
    "SELECT *, CASE WHEN json_valid(told) THEN told END AS valid FROM ("

    "SELECT subject, layer, type, per, after AS told, revision, "
    "    (SELECT json FROM quota_json WHERE " HAS_THIS_KEY ") AS held "
    "FROM (" LAST_IDS ") CROSS JOIN quota_audit AS this USING (id) "
    "WHERE layer != 'usage' AND layer != 'settings' "
    "AND after IS NOT (SELECT json FROM quota_json WHERE " HAS_THIS_KEY ") "

    "UNION ALL SELECT 'settings', layer, type, '', after, revision, " SETTING_JSON("this.type") " "
    "FROM quota_audit AS this NOT INDEXED WHERE id > ?1 AND id <= ?2 AND layer = 'settings' "
    "AND NOT EXISTS (" ENTRY_OF_SETTING("this.type") " AND id > this.id) "
    "AND after IS NOT " SETTING_JSON("this.type") " "

    "UNION ALL SELECT subject, layer, type, per, NULL, 0, json FROM quota_json AS this "
    "WHERE ?3 AND NOT EXISTS (" ENTRY_WHERE HAS_THIS_KEY ") "

    "UNION ALL SELECT 'settings', 'settings', column1, '', column2, 0, " SETTING_JSON("column1") " "
    "FROM " SETTING_DEFAULTS " WHERE ?3 AND NOT EXISTS (" ENTRY_OF_SETTING("column1") ") "
    "AND column2 IS NOT " SETTING_JSON("column1")

    ") LIMIT -1 OFFSET 0) ORDER BY +subject, layer, type, per";
/* clang-format on */

/* Whoever can edit the file can also redefine its view quota_json so that it hides the edit. This
 * is the same query, with the view's definition taken from our own triggers.sql. */
static char guarded_sql[sizeof mismatches_sql + 8192];

static void write_guarded_sql(void)
{
    static const char opening[] = "CREATE VIEW IF NOT EXISTS quota_json AS";
    const char *view = strstr(triggers_sql, opening);
    assert(view != NULL);
    view += strlen(opening);

    /* SQLite would make a copy of a common table that is used more than once, and then search that
     * copy without an index. So the definition goes wherever the name is. */
    char *out = guarded_sql;
    for (struct text rest = text_of(mismatches_sql); rest.length > 0;) {
        size_t before = text_find(rest, "quota_json");
        size_t room = sizeof guarded_sql - (size_t)(out - guarded_sql);
        int length = before == rest.length ? snprintf(out, room, "%s", rest.bytes)
                                           : snprintf(out, room, "%.*s(%.*s)", (int)before,
                                                      rest.bytes, (int)strcspn(view, ";"), view);
        assert(length > 0 && (size_t)length < room);
        out += length;
        rest = text_after(rest, before == rest.length ? before : before + strlen("quota_json"));
    }
}

static struct db_value value_at(struct cursor *cursor, int column)
{
    return cursor_is_null(cursor, column) ? db_string(NULL) : DB_SPAN(cursor_text(cursor, column));
}

/* A follower leaves out the rows that cannot be used, and keeps it so when it is promoted. */
static bool is_rightly_absent(struct cursor *cursor)
{
    struct subject subject;
    struct row row;

    return cursor_is_null(cursor, HELD) && !row_is_usable(cursor, &subject, &row);
}

static struct mismatch read_mismatch(struct cursor *cursor)
{
    struct mismatch mismatch = {.subject = value_at(cursor, COLUMN_SUBJECT),
                                .layer = value_at(cursor, COLUMN_LAYER),
                                .type = value_at(cursor, COLUMN_TYPE),
                                .per = value_at(cursor, COLUMN_PER),
                                .told = value_at(cursor, TOLD),
                                .held = value_at(cursor, HELD),
                                .revision = cursor_int(cursor, REVISION)};
    char subject[300];
    char type[40];

    trail_escape(cursor_text(cursor, COLUMN_SUBJECT), subject, sizeof subject);
    trail_escape(cursor_text(cursor, COLUMN_TYPE), type, sizeof type);
    quota_describe(&mismatch.reason, "%s of %s is not what the audit trail says", type, subject);
    return mismatch;
}

static enum quota_status compare(struct db *db, const char *sql, struct id_range range,
                                 backing_visit_fn *visit, void *context, struct quota_error *err)
{
    bool is_whole = range.after_id == 0 && range.last_id == TRAIL_END;
    struct cursor cursor = cursor_start(
        db, sql, DB_ARGS(DB_INT(range.after_id), DB_INT(range.last_id), DB_INT(is_whole)));
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor)) {
        if (is_rightly_absent(&cursor))
            continue;
        struct mismatch mismatch = read_mismatch(&cursor);
        if (!cursor_failed(&cursor))
            status = visit(context, &mismatch, err);
    }
    return cursor_end(&cursor, status == STORE_STOP ? QUOTA_OK : status, err);
}

enum quota_status backing_compare(struct db *db, struct id_range range, backing_visit_fn *visit,
                                  void *context, struct quota_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, write_guarded_sql);
    return compare(db, guarded_sql, range, visit, context, err);
}

enum quota_status backing_compare_format_1(struct db *db, backing_visit_fn *visit, void *context,
                                           struct quota_error *err)
{
    return compare(db, mismatches_sql, WHOLE_TRAIL, visit, context, err);
}
