#include "storage/usage/balance_row.h"

/* The table's columns. */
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
    KIND,
    EXCESS_TOKENS,
    EXCESS_FRACTION,
    FADE_AMOUNT,
    FADE_WINDOW,
    COUNTER,
    OWED,
    OWED_NODES,
    ID
};

static const char *const kind_names[BALANCE_KIND_COUNT] = {"plain", "seed", "void", "void_seed",
                                                           "partial"};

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
    int scope = 0;

    if (subject_parse(cursor_text(cursor, SUBJECT), &out->subject, &reason) != QUOTA_OK ||
        type_parse(cursor_text(cursor, TYPE), &out->type, &reason) != QUOTA_OK ||
        !cursor_choice(cursor, LAYER, limit_layer_names, LAYER_COUNT, &layer) ||
        !period_read_name(cursor_text(cursor, PER), &out->period) ||
        !cursor_choice(cursor, SCOPE, limit_scope_names, SCOPE_COUNT, &scope))
        return false;

    out->layer = (enum layer)layer;
    out->scope = (enum scope)scope;
    out->is_reduction = cursor_int(cursor, IS_REDUCTION) != 0;
    return true;
}

bool balance_row_read(struct cursor *cursor, struct balance *out)
{
    struct bucket_key *key = &out->key;
    int window = 0;
    int fade_window = 0;
    int kind = 0;

    if (!read_limit_key(cursor, &key->limit) ||
        !cursor_choice(cursor, KIND, kind_names, BALANCE_KIND_COUNT, &kind) ||
        !cursor_choice(cursor, FADE_WINDOW, limit_window_names, WINDOW_COUNT, &fade_window) ||
        !cursor_choice(cursor, WINDOW, limit_window_names, WINDOW_COUNT, &window) ||
        !read_name(cursor, HOLDER, key->holder, sizeof key->holder) ||
        !read_name(cursor, SERVER, key->server, sizeof key->server))
        return false;

    key->is_overflow = cursor_int(cursor, IS_OVERFLOW) != 0;
    out->amount = cursor_int(cursor, AMOUNT);
    out->burst = cursor_int(cursor, BURST);
    out->window = (enum window)window;
    out->kind = (enum balance_kind)kind;
    out->tokens = (struct balance_tokens){cursor_int(cursor, TOKENS), cursor_int(cursor, FRACTION)};
    out->excess = (struct balance_tokens){cursor_int(cursor, EXCESS_TOKENS),
                                          cursor_int(cursor, EXCESS_FRACTION)};
    out->fade_amount = cursor_int(cursor, FADE_AMOUNT);
    out->fade_window = (enum window)fade_window;
    out->at_ns = cursor_int(cursor, AT_NS);
    out->full_at_ms = cursor_int(cursor, FULL_AT_MS);
    out->is_correction = cursor_int(cursor, IS_CORRECTION) != 0;
    out->counter = cursor_int(cursor, COUNTER);
    out->owed = cursor_int(cursor, OWED);
    out->owed_nodes = cursor_int(cursor, OWED_NODES);
    return true;
}

enum quota_status balance_row_delete(struct cursor *cursor, struct quota_error *err)
{
    return db_run(cursor->db, "DELETE FROM balance WHERE id = ?",
                  DB_ARGS(DB_INT(cursor_int(cursor, ID))), err);
}

enum quota_status balance_row_append(struct db *db, const struct balance *balance,
                                     struct quota_error *err)
{
    const struct limit_key *limit = &balance->key.limit;
    char path[SUBJECT_PATH_SIZE];
    subject_path(&limit->subject, path);
    const struct period_name per = period_name(limit->period);
    const struct db_value values[ID] = {
        [SUBJECT] = db_string(path),
        [LAYER] = db_string(limit_layer_names[limit->layer]),
        [TYPE] = db_string(type_table[limit->type].name),
        [PER] = db_string(per.text),
        [SCOPE] = db_string(limit_scope_names[limit->scope]),
        [IS_REDUCTION] = DB_INT(limit->is_reduction),
        [HOLDER] = db_string(balance->key.holder),
        [SERVER] = db_string(balance->key.server),
        [IS_OVERFLOW] = DB_INT(balance->key.is_overflow),
        [AMOUNT] = DB_INT(balance->amount),
        [BURST] = DB_INT(balance->burst),
        [WINDOW] = db_string(limit_window_names[balance->window]),
        [TOKENS] = DB_INT(balance->tokens.whole),
        [FRACTION] = DB_INT(balance->tokens.fraction),
        [AT_NS] = DB_INT(balance->at_ns),
        [FULL_AT_MS] = DB_INT(balance->full_at_ms),
        [IS_CORRECTION] = DB_INT(balance->is_correction),
        [KIND] = db_string(kind_names[balance->kind]),
        [EXCESS_TOKENS] = DB_INT(balance->excess.whole),
        [EXCESS_FRACTION] = DB_INT(balance->excess.fraction),
        [FADE_AMOUNT] = DB_INT(balance->fade_amount),
        [FADE_WINDOW] = db_string(limit_window_names[balance->fade_window]),
        [COUNTER] = DB_INT(balance->counter),
        [OWED] = DB_INT(balance->owed),
        [OWED_NODES] = DB_INT(balance->owed_nodes),
    };
    return db_run(
        db,
        "INSERT INTO balance VALUES "
        "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
        (struct db_args){values, ID}, err);
}
