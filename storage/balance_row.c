#include "storage/balance_row.h"

/* The table's columns. The key comes first, and a limit's key is the start of it. */
enum {
    SUBJECT,
    LAYER,
    TYPE,
    PER,
    SCOPE,
    IS_REDUCTION,
    HOLDER,
    SERVER,
    IS_OVERFLOW,
    AMOUNT,
    BURST,
    WINDOW,
    TOKENS,
    FRACTION,
    AT_NS,
    FULL_AT_MS,
    IS_CORRECTION,
    ID
};

struct cursor balance_rows_at(struct db *db, int64_t now_ms)
{
    return cursor_start(
        db, "SELECT * FROM balance WHERE full_at_ms > ? OR is_correction ORDER BY id DESC",
        DB_ARGS(DB_INT(now_ms)));
}

static bool read_name(struct cursor *cursor, int column, char *out, size_t size)
{
    struct text name = cursor_text(cursor, column);

    if (name.length >= size)
        return false;
    text_copy(out, name);
    return true;
}

static bool read_limit_key(struct cursor *cursor, struct limit_key *out)
{
    struct quota_error reason;
    int layer = 0;
    int period = 0;
    int scope = 0;

    if (subject_parse(cursor_text(cursor, SUBJECT), &out->subject, &reason) != QUOTA_OK ||
        type_parse(cursor_text(cursor, TYPE), &out->type, &reason) != QUOTA_OK ||
        !cursor_choice(cursor, LAYER, limit_layer_names, LAYER_COUNT, &layer) ||
        !cursor_choice(cursor, PER, limit_period_names, PERIOD_COUNT, &period) ||
        !cursor_choice(cursor, SCOPE, limit_scope_names, SCOPE_COUNT, &scope))
        return false;

    out->layer = (enum layer)layer;
    out->period = (enum period)period;
    out->scope = (enum scope)scope;
    out->is_reduction = cursor_int(cursor, IS_REDUCTION) != 0;
    return true;
}

enum balance_row balance_row_read(struct cursor *cursor, struct balance *out)
{
    struct bucket_key *key = &out->key;
    int window = 0;

    if (!read_limit_key(cursor, &key->limit))
        return BALANCE_ROW_NONSENSE;
    if (cursor_is_null(cursor, AMOUNT))
        return BALANCE_ROW_REMOVAL;
    if (!cursor_choice(cursor, WINDOW, limit_window_names, WINDOW_COUNT, &window) ||
        !read_name(cursor, HOLDER, key->holder, sizeof key->holder) ||
        !read_name(cursor, SERVER, key->server, sizeof key->server))
        return BALANCE_ROW_NONSENSE;

    key->is_overflow = cursor_int(cursor, IS_OVERFLOW) != 0;
    out->amount = cursor_int(cursor, AMOUNT);
    out->burst = cursor_int(cursor, BURST);
    out->window = (enum window)window;
    out->tokens = cursor_int(cursor, TOKENS);
    out->fraction = cursor_int(cursor, FRACTION);
    out->at_ns = cursor_int(cursor, AT_NS);
    out->full_at_ms = cursor_int(cursor, FULL_AT_MS);
    out->is_correction = cursor_int(cursor, IS_CORRECTION) != 0;
    return BALANCE_ROW_BALANCE;
}

enum quota_status balance_row_delete(struct cursor *cursor, struct quota_error *err)
{
    return db_run(cursor->db, "DELETE FROM balance WHERE id = ?",
                  DB_ARGS(DB_INT(cursor_int(cursor, ID))), err);
}

static enum quota_status append(struct db *db, const struct db_value values[ID],
                                struct quota_error *err)
{
    return db_run(
        db, "INSERT INTO balance VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        (struct db_args){values, ID}, err);
}

static void set_limit_key(struct db_value *values, const struct limit_key *limit,
                          char path[SUBJECT_PATH_SIZE])
{
    subject_path(&limit->subject, path);
    values[SUBJECT] = db_string(path);
    values[LAYER] = db_string(limit_layer_names[limit->layer]);
    values[TYPE] = db_string(type_table[limit->type].name);
    values[PER] = db_string(limit_period_names[limit->period]);
    values[SCOPE] = db_string(limit_scope_names[limit->scope]);
    values[IS_REDUCTION] = DB_INT(limit->is_reduction);
}

enum quota_status balance_row_append(struct db *db, const struct balance *balance,
                                     struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];
    struct db_value values[ID];

    set_limit_key(values, &balance->key.limit, path);
    values[HOLDER] = db_string(balance->key.holder);
    values[SERVER] = db_string(balance->key.server);
    values[IS_OVERFLOW] = DB_INT(balance->key.is_overflow);
    values[AMOUNT] = DB_INT(balance->amount);
    values[BURST] = DB_INT(balance->burst);
    values[WINDOW] = db_string(limit_window_names[balance->window]);
    values[TOKENS] = DB_INT(balance->tokens);
    values[FRACTION] = DB_INT(balance->fraction);
    values[AT_NS] = DB_INT(balance->at_ns);
    values[FULL_AT_MS] = DB_INT(balance->full_at_ms);
    values[IS_CORRECTION] = DB_INT(balance->is_correction);
    return append(db, values, err);
}

enum quota_status balance_row_append_removal(struct db *db, const struct limit_key *limit,
                                             struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];
    struct db_value values[ID] = {[IS_CORRECTION] = DB_INT(true)};

    set_limit_key(values, limit, path);
    return append(db, values, err);
}
