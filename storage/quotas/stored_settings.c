#include "storage/quotas/stored_settings.h"

#include <assert.h>

#include "storage/quotas/connection.h"

/* clang-format off */
/* The value that the first entry in a range of ids changed, or else the one in the table. */
#define SETTING(name)                                                                             \
    "coalesce((SELECT CASE WHEN json_valid(before) THEN json_extract(before, '$') ELSE '' END "   \
    "FROM quota_audit WHERE subject = 'settings' AND layer = 'settings' AND type = '" name "' "   \
    "AND per = '' AND id > ?1 AND id <= ?2 ORDER BY id LIMIT 1), " name ")"

static const char read_sql[] =
    "SELECT " SETTING("enforcement") ", " SETTING("exceed") ", " SETTING("exceed_reserve_percent")
    ", " SETTING("exempt_namespaces") " FROM quota_settings";
/* clang-format on */

enum { ENFORCEMENT, EXCEED, RESERVE, EXEMPT };

/* Whatever is not an array yields one item that is no string. */
static const char items_sql[] =
    "SELECT type = 'text', value FROM json_each("
    "CASE WHEN json_valid(?1) AND ltrim(?1) GLOB '[[]*' THEN ?1 ELSE '[null]' END)";

static enum quota_status read_exempt(struct db *db, struct text json, struct settings *out,
                                     struct quota_error *fault, struct quota_error *err)
{
    struct settings read = *out;
    struct cursor cursor = cursor_start(db, items_sql, DB_ARGS(DB_SPAN(json)));
    enum quota_status usable = QUOTA_OK;

    read.exempt_count = 0;
    while (usable == QUOTA_OK && cursor_next(&cursor)) {
        usable = cursor_int(&cursor, 0)
                     ? settings_exempt(&read, cursor_text(&cursor, 1), fault)
                     : quota_fail(fault, QUOTA_INVALID, "it must be a JSON array of strings");
    }
    if (usable == QUOTA_OK)
        *out = read;
    else
        quota_describe(fault, "exempt_namespaces: %s", fault->message);
    return cursor_end(&cursor, QUOTA_OK, err);
}

static void read_switches(struct cursor *cursor, struct settings *out, struct quota_error *fault)
{
    int enforcement = 0;
    int64_t reserve = cursor_int(cursor, RESERVE);

    if (cursor_choice(cursor, ENFORCEMENT, settings_enforcement_names, ENFORCEMENT_COUNT,
                      &enforcement))
        out->enforcement = (enum enforcement)enforcement;
    else
        quota_describe(fault, "enforcement must be on, observe or off");
    out->exceed = cursor_int(cursor, EXCEED) != 0;
    if (reserve >= 0 && reserve <= 100)
        out->exceed_reserve_percent = (int)reserve;
    else
        quota_describe(fault, "exceed_reserve_percent must be from 0 to 100");
}

enum quota_status stored_settings_without(struct store *store, int64_t after_id, int64_t last_id,
                                          struct settings *out, struct quota_error *fault,
                                          struct quota_error *err)
{
    struct cursor cursor =
        cursor_start(&store->db, read_sql, DB_ARGS(DB_INT(after_id), DB_INT(last_id)));
    enum quota_status status = QUOTA_OK;

    settings_init(out);
    fault->message[0] = '\0';
    if (cursor_next(&cursor)) {
        read_switches(&cursor, out, fault);
        status = read_exempt(&store->db, cursor_text(&cursor, EXEMPT), out, fault, err);
    }
    return cursor_end(&cursor, status, err);
}

enum quota_status stored_settings_get(struct store *store, struct settings *out,
                                      struct quota_error *err)
{
    struct quota_error fault;
    return stored_settings_without(store, 0, 0, out, &fault, err);
}

/* Names have no control characters, so only quotes and backslashes need escaping. */
static char *exempt_json(const struct settings *settings)
{
    sqlite3_str *json = sqlite3_str_new(NULL);

    sqlite3_str_appendall(json, "[");
    for (size_t i = 0; i < settings->exempt_count; i++) {
        sqlite3_str_appendall(json, i == 0 ? "\"" : ",\"");
        for (const char *next = settings->exempt_namespaces[i]; *next != '\0'; next++) {
            if (*next == '"' || *next == '\\')
                sqlite3_str_appendall(json, "\\");
            sqlite3_str_append(json, next, 1);
        }
        sqlite3_str_appendall(json, "\"");
    }
    sqlite3_str_appendall(json, "]");
    return sqlite3_str_finish(json);
}

enum quota_status stored_settings_put(struct store *store, const struct settings *settings,
                                      struct quota_error *err)
{
    assert(store->changing);
    char *exempt = exempt_json(settings);
    if (exempt == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to store the settings");

    /* An array that differs only in its spacing is left as its author wrote it. */
    enum quota_status status =
        db_run(&store->db,
               "UPDATE quota_settings SET enforcement = ?1, exceed = ?2, "
               "exceed_reserve_percent = ?3, exempt_namespaces = "
               "CASE WHEN NOT json_valid(exempt_namespaces) THEN ?4 "
               "WHEN json(exempt_namespaces) = ?4 THEN exempt_namespaces ELSE ?4 END",
               DB_ARGS(db_string(settings_enforcement_names[settings->enforcement]),
                       DB_INT(settings->exceed), DB_INT(settings->exceed_reserve_percent),
                       db_string(exempt)),
               err);
    sqlite3_free(exempt);
    return status;
}
