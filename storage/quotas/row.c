#include "storage/quotas/row.h"

/* The keys of the rows that are no limits. */
static const struct {
    const char *layer, *type;
} fields[ROW_KIND_COUNT] = {
    [ROW_BYPASS] = {"limits", "bypass"},
    [ROW_WEIGHT] = {"tier", "weight"},
    [ROW_PLAN] = {"tier", "plan"},
};

static enum quota_status read_choice(struct cursor *cursor, enum row_column column,
                                     const char *what, const char *const *names, size_t count,
                                     int *out, struct quota_error *err)
{
    if (cursor_choice(cursor, (int)column, names, count, out))
        return QUOTA_OK;
    return quota_fail(err, QUOTA_INVALID, "%s cannot be '%.255s'", what,
                      cursor_text(cursor, (int)column).bytes);
}

static enum quota_status read_words(struct cursor *cursor, struct limit *out,
                                    struct quota_error *err)
{
    int layer = 0;
    int scope = 0;
    int window = 0;
    int fair = 0;
    struct text type = cursor_text(cursor, COLUMN_TYPE);

    TRY(type_parse(type, &out->type, err));
    if (!text_equal(type, text_of(type_table[out->type].name)))
        return quota_fail(err, QUOTA_INVALID, "type must be spelled %s",
                          type_table[out->type].name);
    TRY(read_choice(cursor, COLUMN_LAYER, "layer", limit_layer_names, LAYER_COUNT, &layer, err));
    if (!period_read_name(cursor_text(cursor, COLUMN_PER), &out->period))
        return quota_fail(err, QUOTA_INVALID, "per cannot be '%.255s'",
                          cursor_text(cursor, COLUMN_PER).bytes);
    TRY(read_choice(cursor, COLUMN_SCOPE, "scope", limit_scope_names, SCOPE_COUNT, &scope, err));
    TRY(read_choice(cursor, COLUMN_WINDOW, "window", limit_window_names, WINDOW_COUNT, &window,
                    err));
    TRY(read_choice(cursor, COLUMN_FAIR, "fair", limit_fair_names, FAIR_COUNT, &fair, err));
    out->fair = (enum fair)fair;
    out->layer = (enum layer)layer;
    out->scope = (enum scope)scope;
    out->window = (enum window)window;
    return QUOTA_OK;
}

/* SQLite would read 'ten' as 0, which blocks, so nothing is converted. */
static enum quota_status read_numbers(struct cursor *cursor, struct row *out,
                                      struct quota_error *err)
{
    struct limit *limit = &out->limit;
    bool reduces = limit->reduce.signal != NULL;
    const struct {
        const char *name;
        enum row_column column;
        bool used;
        int64_t *value;
    } numbers[] = {
        {"amount", COLUMN_AMOUNT, true, &limit->amount},
        {"burst", COLUMN_BURST, true, &limit->burst},
        {"queue_ms", COLUMN_QUEUE_MS, true, &limit->queue_ms},
        {"reduce_at", COLUMN_REDUCE_AT, reduces, &limit->reduce.at},
        {"reduce_to", COLUMN_REDUCE_TO, reduces, &limit->reduce.to},
        {"reduce_clear", COLUMN_REDUCE_CLEAR, reduces, &limit->reduce.clear},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (!numbers[i].used)
            continue;
        if (sqlite3_column_type(cursor->statement, (int)numbers[i].column) != SQLITE_INTEGER)
            return quota_fail(err, QUOTA_INVALID, "%s must be a whole number", numbers[i].name);
        *numbers[i].value = cursor_int(cursor, (int)numbers[i].column);
    }
    return QUOTA_OK;
}

static enum quota_status read_field(struct cursor *cursor, const struct subject *subject,
                                    struct row *out, struct quota_error *err)
{
    const struct shape *shape = &subject->shape;

    if (!text_equal(cursor_text(cursor, COLUMN_LAYER), text_of(fields[out->kind].layer)))
        return quota_fail(err, QUOTA_INVALID, "a %s is in the layer %s", fields[out->kind].type,
                          fields[out->kind].layer);
    if (out->kind == ROW_BYPASS) {
        if (shape->within != LEVEL_USER || shape->is_default)
            return quota_fail(err, QUOTA_INVALID, "a bypass names just one user");
        return QUOTA_OK;
    }
    if (out->kind == ROW_PLAN) {
        if (subject_is_plan(subject))
            return quota_fail(err, QUOTA_INVALID, "a plan cannot hold another");
        out->plan = cursor_text(cursor, COLUMN_TIER).bytes;
        return subject_check_name("plan", cursor_text(cursor, COLUMN_TIER), err);
    }
    bool is_whole = sqlite3_column_type(cursor->statement, COLUMN_TIER) == SQLITE_INTEGER;
    int64_t weight = cursor_int(cursor, COLUMN_TIER);
    if (!is_whole || weight < 1 || weight > DOCUMENT_MAX_WEIGHT)
        return quota_fail(err, QUOTA_INVALID, "a weight is a whole number from 1 to %d",
                          DOCUMENT_MAX_WEIGHT);
    out->weight = (int)weight;
    return QUOTA_OK;
}

enum quota_status row_read(struct cursor *cursor, const struct subject *subject, struct row *out,
                           struct quota_error *err)
{
    *out = (struct row){0};
    for (enum row_kind kind = ROW_BYPASS; kind < ROW_KIND_COUNT; kind++) {
        if (text_equal(cursor_text(cursor, COLUMN_TYPE), text_of(fields[kind].type))) {
            out->kind = kind;
            return read_field(cursor, subject, out, err);
        }
    }
    if (!cursor_is_null(cursor, COLUMN_REDUCE_SIGNAL))
        out->limit.reduce.signal = cursor_text(cursor, COLUMN_REDUCE_SIGNAL).bytes;

    TRY(read_words(cursor, &out->limit, err));
    TRY(read_numbers(cursor, out, err));
    TRY(limit_validate(&out->limit, err));
    if (out->limit.layer != LAYER_OVERRIDE)
        return QUOTA_OK;

    if (subject_is_plan(subject))
        return quota_fail(err, QUOTA_INVALID, "a plan has no override");
    out->until_ms = cursor_int(cursor, COLUMN_UNTIL_MS);
    out->replaces = cursor_int(cursor, COLUMN_REPLACE) != 0;
    if (out->until_ms <= 0 || out->until_ms > INSTANT_MAX_MS)
        return quota_fail(err, QUOTA_INVALID,
                          "an override needs an until, such as 2030-01-01T12:00:00Z");
    return QUOTA_OK;
}

/* A table is stored in its long form alone, without a separate namespace. */
static struct db_value name_column(const struct subject *subject, enum level level)
{
    if (subject->shape.level == level)
        return db_string(subject->name);
    return db_string(subject->shape.within == level ? subject->within : "");
}

bool row_is_usable(struct cursor *cursor, struct subject *subject, struct row *out)
{
    struct quota_error reason;

    return trail_read_subject(cursor_text(cursor, COLUMN_SUBJECT), subject, &reason) == QUOTA_OK &&
           row_read(cursor, subject, out, &reason) == QUOTA_OK;
}

struct row row_for(const struct document *document, const struct limit *limit)
{
    bool overrides = limit->layer == LAYER_OVERRIDE;

    return (struct row){.limit = *limit,
                        .until_ms = overrides ? document->override_until_ms : 0,
                        .replaces = overrides && document->override_replaces};
}

bool row_for_field(const struct document *document, enum row_kind kind, struct row *out)
{
    *out = (struct row){.kind = kind};
    if (kind == ROW_BYPASS)
        return document->bypass;
    if (kind == ROW_PLAN) {
        out->plan = document->plan;
        return out->plan != NULL;
    }
    out->weight = document->weight;
    return out->weight != 0;
}

enum quota_status row_add_to(const struct row *row, struct document *document,
                             struct quota_error *err)
{
    if (row->kind == ROW_BYPASS)
        document->bypass = true;
    if (row->kind == ROW_WEIGHT)
        document->weight = row->weight;
    if (row->kind == ROW_PLAN)
        return document_set_plan(document, row->plan, err);
    if (row->kind != ROW_LIMIT)
        return QUOTA_OK;
    /* Edits in SQL can give an override's rows different ends. It lasts until the latest, and
     * expiry_sweep removes the other rows as their times come. */
    if (row->until_ms > document->override_until_ms)
        document->override_until_ms = row->until_ms;
    document->override_replaces |= row->replaces;
    return document_put(document, &row->limit, err);
}

enum quota_status row_write(struct db *db, const struct subject *subject, const struct row *row,
                            struct quota_error *err)
{
    static const struct limit of_field = {.layer = LAYER_LIMITS,
                                          .period = PERIOD_NONE,
                                          .scope = SCOPE_MACHINE,
                                          .window = WINDOW_SMOOTH};
    bool is_limit = row->kind == ROW_LIMIT;
    const struct limit *limit = is_limit ? &row->limit : &of_field;
    const struct reduce *reduce = &limit->reduce;
    bool reduces = reduce->signal != NULL;
    bool overrides = limit->layer == LAYER_OVERRIDE;
    const struct period_name per = period_name(limit->period);
    char until[INSTANT_SIZE];

    if (overrides)
        instant_format(row->until_ms, until);
    const struct db_value values[] = {
        db_string(is_limit ? limit_layer_names[limit->layer] : fields[row->kind].layer),
        db_string(is_limit ? type_table[limit->type].name : fields[row->kind].type),
        db_string(per.text),
        name_column(subject, LEVEL_USER),
        name_column(subject, LEVEL_GROUP),
        name_column(subject, LEVEL_NAMESPACE),
        name_column(subject, LEVEL_TABLE),
        name_column(subject, LEVEL_SERVER),
        is_limit ? DB_INT(limit->amount) : db_int_if(row->kind == ROW_WEIGHT, row->weight),
        db_int_if(limit->burst != limit->amount, limit->burst),
        db_string(limit_scope_names[limit->scope]),
        db_string(limit_window_names[limit->window]),
        db_int_if(limit->queue_ms != 0, limit->queue_ms),
        db_string(reduce->signal),
        db_int_if(reduces, reduce->at),
        db_int_if(reduces, reduce->to),
        db_int_if(reduces && reduce->clear != reduce->at, reduce->clear),
        db_string(overrides ? until : NULL),
        DB_INT(overrides && row->replaces),
        db_string(limit->fair != FAIR_NONE ? limit_fair_names[limit->fair] : NULL),
        row->kind == ROW_PLAN ? db_string(row->plan) : name_column(subject, LEVEL_PLAN),
    };
    return db_run(db,
                  "REPLACE INTO quota (layer, type, per, user, user_group, namespace, table_name, "
                  "server, amount, burst, scope, window, queue_ms, reduce_signal, reduce_at, "
                  "reduce_to, reduce_clear, until, replace, fair, plan) "
                  "VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                  (struct db_args){values, COUNT_OF(values)}, err);
}

enum quota_status row_delete(struct cursor *cursor, struct quota_error *err)
{
    struct db_value key[COLUMN_PER + 1];

    for (int column = COLUMN_SUBJECT; column <= COLUMN_PER; column++)
        key[column] = DB_SPAN(cursor_text(cursor, column));
    return db_run(cursor->db,
                  "DELETE FROM quota WHERE subject = ? AND layer = ? AND type = ? AND per = ?",
                  (struct db_args){key, COUNT_OF(key)}, err);
}
