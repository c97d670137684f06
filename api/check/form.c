#include "api/check/form.h"

#include "api/check/ticket_text.h"
#include "api/json/input.h"
#include "quota/model/limit_parse.h"

#define MAX_LIST_ITEMS 1000

/* clang-format off */
#define RANGED(type, name, kind, member, min, max) \
    {{name, sizeof(name) - 1}, kind, offsetof(type, member), min, max},
#define FIELD(type, name, kind, member) RANGED(type, name, kind, member, 0, QUOTA_MAX)

#define AS_NAME(id, name, ...) FIELD(struct check, name, FIELD_TEXT, names[LEVEL_##id])
#define AS_WORK(id, name)      FIELD(struct check, name, FIELD_NUMBER, work.amounts[WORK_##id])
#define AS_ACTUAL(id, name)    FIELD(struct settle, name, FIELD_NUMBER, amounts[WORK_##id])

static const struct field check_fields[] = {
    LEVELS(AS_NAME)
    WORK_FIELDS(AS_WORK)
    FIELD(struct check,  "region",     FIELD_TEXT,   region)
    FIELD(struct check,  "atomic",     FIELD_FLAG,   work.atomic)
    FIELD(struct check,  "background", FIELD_FLAG,   work.background)
    FIELD(struct check,  "mode",       FIELD_MODE,   mode)
    FIELD(struct check,  "hold",       FIELD_FLAG,   hold)
    RANGED(struct check, "ttl_ms",     FIELD_NUMBER, ttl_ms, 1, CHECK_MAX_TTL_MS)
};

static const struct field settle_fields[] = {
    FIELD(struct settle, "ticket",    FIELD_TICKET, ticket)
    WORK_FIELDS(AS_ACTUAL)
    FIELD(struct settle, "final",     FIELD_FLAG,   final)
    FIELD(struct settle, "timed_out", FIELD_FLAG,   timed_out)
};

static const struct field signal_fields[] = {
    FIELD(struct signal_report, "value",            FIELD_NUMBER, value)
    FIELD(struct signal_report, "leader_index",     FIELD_NUMBER, leader_index)
    FIELD(struct signal_report, "follower_indexes", FIELD_LEAST,  least_follower_index)
    FIELD(struct signal_report, "source",           FIELD_TEXT,   source)
};
/* clang-format on */

static void init_check(void *item)
{
    check_init(item);
}

static enum quota_status prepare_check(void *item, struct quota_error *err)
{
    return check_prepare(item, err);
}

static void init_settle(void *item)
{
    struct settle *settle = item;

    *settle = (struct settle){.final = true};
    for (int i = 0; i < WORK_FIELD_COUNT; i++)
        settle->amounts[i] = WORK_UNSTATED;
}

static void init_signal(void *item)
{
    struct signal_report *report = item;

    *report = (struct signal_report){text_of(""), WORK_UNSTATED, WORK_UNSTATED, WORK_UNSTATED};
}

static enum quota_status prepare_signal(void *item, struct quota_error *err)
{
    struct signal_report *report = item;
    bool has_value = report->value != WORK_UNSTATED;
    bool has_leader = report->leader_index != WORK_UNSTATED;
    bool has_followers = report->least_follower_index != WORK_UNSTATED;

    if (has_value == has_leader || has_leader != has_followers)
        return quota_fail(err, QUOTA_INVALID,
                          "a reading takes either value, or both leader_index and "
                          "follower_indexes");
    if (has_leader) {
        int64_t lag = report->leader_index - report->least_follower_index;

        report->value = lag > 0 ? lag : 0;
    }
    return QUOTA_OK;
}

const struct form form_check = {
    .noun = "a check",
    .fields = check_fields,
    .field_count = COUNT_OF(check_fields),
    .needs_first_field = true,
    .item_size = sizeof(struct check),
    .init = init_check,
    .prepare = prepare_check,
};

const struct form form_settle = {
    .noun = "a settle",
    .fields = settle_fields,
    .field_count = COUNT_OF(settle_fields),
    .needs_first_field = true,
    .item_size = sizeof(struct settle),
    .init = init_settle,
};

const struct form form_signal = {
    .noun = "a reading",
    .fields = signal_fields,
    .field_count = COUNT_OF(signal_fields),
    .item_size = sizeof(struct signal_report),
    .init = init_signal,
    .prepare = prepare_signal,
};

static enum quota_status read_least(const struct field *field, const json_t *list, int64_t *out,
                                    struct quota_error *err)
{
    const char *name = field->name.bytes;

    if (!json_is_array(list))
        return input_mismatch(name, list, "a list of whole numbers", err);
    if (json_array_size(list) > MAX_LIST_ITEMS)
        return quota_fail(err, QUOTA_INVALID, "%s takes at most %d items", name, MAX_LIST_ITEMS);
    *out = field->max;
    for (size_t i = 0; i < json_array_size(list); i++) {
        int64_t number = 0;

        TRY(input_integer(name, json_array_get(list, i), field->min, field->max, &number, err));
        if (number < *out)
            *out = number;
    }
    return QUOTA_OK;
}

static enum quota_status read_value(const struct field *field, const json_t *value, void *out,
                                    struct quota_error *err)
{
    const char *name = field->name.bytes;
    struct text text = {0};
    int mode = 0;

    switch (field->kind) {
    case FIELD_TEXT:
        return input_text(name, value, out, err);
    case FIELD_NUMBER:
        return input_integer(name, value, field->min, field->max, out, err);
    case FIELD_FLAG:
        return input_bool(name, value, out, err);
    case FIELD_LEAST:
        return read_least(field, value, out, err);
    case FIELD_MODE:
        TRY(input_choice(name, value, check_mode_names, MODE_COUNT, &mode, err));
        *(enum mode *)out = mode;
        break;
    case FIELD_TICKET:
        TRY(input_text(name, value, &text, err));
        ticket_text_read(text, out);
        break;
    }
    return QUOTA_OK;
}

static enum quota_status fail_missing(const struct form *form, struct quota_error *err)
{
    return quota_fail(err, QUOTA_INVALID, "%s is missing; %s needs one", form->fields->name.bytes,
                      form->noun);
}

enum quota_status form_read_json(const struct form *form, const json_t *object, void *item,
                                 struct quota_error *err)
{
    if (!json_is_object(object))
        return input_mismatch(form->noun, object, "an object", err);
    form->init(item);
    for (size_t i = 0; i < form->field_count; i++) {
        const struct field *field = &form->fields[i];
        const json_t *value = input_optional(object, field->name.bytes);

        if (value != NULL)
            TRY(read_value(field, value, (char *)item + field->offset, err));
        else if (i == 0 && form->needs_first_field)
            return fail_missing(form, err);
    }
    return QUOTA_OK;
}

enum quota_status form_read_text(const struct field *field, struct text given, void *item,
                                 struct quota_error *err)
{
    const char *name = field->name.bytes;
    void *out = (char *)item + field->offset;
    int mode = 0;

    switch (field->kind) {
    case FIELD_TEXT:
        *(struct text *)out = given;
        break;
    case FIELD_NUMBER:
    case FIELD_LEAST:
        return input_digits(name, given, field->min, field->max, out, err);
    case FIELD_FLAG:
        *(bool *)out = text_is_among(given, "1 true");
        if (!*(bool *)out && !text_is_among(given, "0 false"))
            return quota_fail(err, QUOTA_INVALID, "%s must be true, false, 1 or 0, not '%.*s'",
                              name, TEXT_SHOWN(given));
        break;
    case FIELD_MODE:
        TRY(limit_parse_choice(name, given, check_mode_names, MODE_COUNT, &mode, err));
        *(enum mode *)out = mode;
        break;
    case FIELD_TICKET:
        ticket_text_read(given, out);
        break;
    }
    return QUOTA_OK;
}

enum quota_status form_read_query(const struct form *form, const struct query *query, void *item,
                                  struct quota_error *err)
{
    form->init(item);
    for (size_t i = 0; i < form->field_count; i++) {
        const struct field *field = &form->fields[i];
        const char *given = query_get(query, field->name.bytes);
        void *out = (char *)item + field->offset;

        if (field->kind == FIELD_FLAG)
            TRY(query_bool(query, field->name.bytes, out, err));
        else if (given != NULL && given[0] != '\0')
            TRY(form_read_text(field, text_of(given), item, err));
        else if (i == 0 && form->needs_first_field)
            return fail_missing(form, err);
    }
    return QUOTA_OK;
}

static bool has_field(const struct form *form, const char *name)
{
    for (size_t i = 0; i < form->field_count; i++) {
        if (strcmp(form->fields[i].name.bytes, name) == 0)
            return true;
    }
    return false;
}

void form_write_ignored(const struct form *form, json_t *object, struct buffer *out)
{
    bool any = false;

    for (void *it = json_object_iter(object); it != NULL; it = json_object_iter_next(object, it)) {
        const char *name = json_object_iter_key(it);

        if (has_field(form, name))
            continue;
        buffer_put(out, any ? "," : ",\"ignored\":[");
        buffer_string(out, name);
        any = true;
    }
    if (any)
        buffer_put(out, "]");
}
