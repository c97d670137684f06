#include "api/json/limit_input.h"

#include "api/json/failure.h"
#include "api/json/input.h"
#include "quota/model/limit_parse.h"

/* A number, or a string that may have a unit. */
static enum quota_status read_quantity(const char *what, enum type type, const json_t *value,
                                       int64_t *out, struct quota_error *err)
{
    if (json_is_string(value))
        return failure_in(
            what, limit_parse_amount(type, text_of(json_string_value(value)), out, err), err);

    double bytes = json_real_value(value);
    if (type_table[type].unit == UNIT_BYTES && bytes > 0 && bytes <= (double)QUOTA_MAX) {
        *out = bytes < 1 ? 1 : (int64_t)bytes;
        return QUOTA_OK;
    }
    return input_integer(what, value, 0, QUOTA_MAX, out, err);
}

static enum quota_status read_reduce(enum type type, json_t *object, struct reduce *out,
                                     struct quota_error *err)
{
    static const char *const fields[] = {"signal", "at", "to", "clear", NULL};
    TRY(input_object("reduce", object, fields, err));

    struct text signal = {0};
    TRY(input_text("reduce.signal", json_object_get(object, "signal"), &signal, err));
    out->signal = signal.bytes;
    TRY(input_integer("reduce.at", json_object_get(object, "at"), -QUOTA_MAX, QUOTA_MAX, &out->at,
                      err));
    TRY(read_quantity("reduce.to", type, json_object_get(object, "to"), &out->to, err));

    const json_t *given = input_optional(object, "clear");
    int64_t clear = out->at;
    if (given != NULL)
        TRY(input_integer("reduce.clear", given, out->at > 0 ? 1 : out->at,
                          out->at > 0 ? out->at : QUOTA_MAX, &clear, err));
    /* Setting `at` to 0 turns a reduction off at once, whatever `clear` was left at. */
    out->clear = out->at > 0 ? clear : out->at;
    return QUOTA_OK;
}

/* `amount` and `per`. An amount such as "100/sec" or "unlimited" brings its own period. */
static enum quota_status read_rate(enum type type, const json_t *object, struct limit *out,
                                   struct quota_error *err)
{
    const json_t *amount = json_object_get(object, "amount");
    const json_t *per = input_optional(object, "per");
    const char *spelled = json_is_string(amount) ? json_string_value(amount) : "";
    if (per == NULL &&
        (strchr(spelled, '/') != NULL || text_is_word(text_trim(text_of(spelled)), "unlimited")))
        return limit_parse(type, text_of(spelled), out, err);

    int64_t quantity = 0;
    enum period period = PERIOD_SEC;
    TRY(read_quantity("amount", type, amount, &quantity, err));
    if (!json_is_string(per))
        return input_mismatch("per", per, "a period such as \"sec\", \"5min\" or \"month\"", err);
    TRY(period_parse(text_of(json_string_value(per)), &period, err));
    *out = limit_of(type, quantity, period);
    return QUOTA_OK;
}

static enum quota_status read_object(enum type type, json_t *object, struct limit *out,
                                     struct quota_error *err)
{
    static const char *const fields[] = {"amount",   "per",  "burst",  "scope", "window",
                                         "queue_ms", "fair", "reduce", NULL};
    TRY(input_object("a limit", object, fields, err));
    TRY(read_rate(type, object, out, err));

    json_t *value = input_optional(object, "burst");
    if (value != NULL)
        TRY(read_quantity("burst", type, value, &out->burst, err));

    int scope = (int)out->scope;
    value = input_optional(object, "scope");
    if (value != NULL)
        TRY(input_choice("scope", value, limit_scope_names, SCOPE_COUNT, &scope, err));
    out->scope = scope;

    int window = (int)out->window;
    value = input_optional(object, "window");
    if (value != NULL)
        TRY(input_choice("window", value, limit_window_names, WINDOW_COUNT, &window, err));
    out->window = window;

    value = input_optional(object, "queue_ms");
    if (value != NULL)
        TRY(input_integer("queue_ms", value, 0, QUOTA_MAX, &out->queue_ms, err));

    int sharer = 0;
    value = input_optional(object, "fair");
    if (value != NULL) {
        TRY(input_choice("fair", value, &limit_fair_names[FAIR_USER], FAIR_COUNT - FAIR_USER,
                         &sharer, err));
        out->fair = FAIR_USER + sharer;
    }

    value = input_optional(object, "reduce");
    return value != NULL ? read_reduce(type, value, &out->reduce, err) : QUOTA_OK;
}

static enum quota_status read_slots(json_t *value, struct limit *out, struct quota_error *err)
{
    static const char *const fields[] = {"amount", NULL};
    if (json_is_object(value)) {
        TRY(input_object("concurrency", value, fields, err));
        value = json_object_get(value, "amount");
    }
    *out = (struct limit){.type = TYPE_CONCURRENCY, .period = PERIOD_NONE};
    TRY(read_quantity("amount", TYPE_CONCURRENCY, value, &out->amount, err));
    out->burst = out->amount;
    return QUOTA_OK;
}

enum quota_status limit_input_read(enum type type, json_t *value, struct limit *out,
                                   struct quota_error *err)
{
    if (json_is_string(value))
        TRY(limit_parse(type, text_of(json_string_value(value)), out, err));
    else if (type == TYPE_CONCURRENCY)
        TRY(read_slots(value, out, err));
    else if (json_is_object(value))
        TRY(read_object(type, value, out, err));
    else
        return input_mismatch("a limit", value,
                              "an amount with a period, such as \"100/sec\" or "
                              "{\"amount\": 100, \"per\": \"sec\"}",
                              err);
    return limit_validate(out, err);
}
