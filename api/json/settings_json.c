#include "api/json/settings_json.h"

#include "api/json/failure.h"
#include "api/json/input.h"

void settings_json_write(struct buffer *out, const struct settings *settings)
{
    buffer_key(out, "enforcement");
    buffer_string(out, settings_enforcement_names[settings->enforcement]);
    buffer_key(out, "exceed");
    buffer_bool(out, settings->exceed);
    buffer_key(out, "exceed_reserve_percent");
    buffer_integer(out, settings->exceed_reserve_percent);
    buffer_key(out, "exempt_namespaces");
    buffer_put(out, "[");
    for (size_t i = 0; i < settings->exempt_count; i++) {
        buffer_item(out);
        buffer_string(out, settings->exempt_namespaces[i]);
    }
    buffer_put(out, "]");
}

static enum quota_status read_exempt(const json_t *list, struct settings *settings,
                                     struct quota_error *err)
{
    if (!json_is_array(list))
        return input_mismatch("exempt_namespaces", list, "a list such as [\"hbase\"]", err);
    settings->exempt_count = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct text name = {0};
        TRY(input_text("each of exempt_namespaces", json_array_get(list, i), &name, err));
        TRY(failure_in("exempt_namespaces", settings_exempt(settings, name, err), err));
    }
    return QUOTA_OK;
}

/* Reads the fields that have a value. */
static enum quota_status read_settings(const json_t *object, struct settings *settings,
                                       struct quota_error *err)
{
    int enforcement = (int)settings->enforcement;
    const json_t *value = input_optional(object, "enforcement");
    if (value != NULL)
        TRY(input_choice("enforcement", value, settings_enforcement_names, ENFORCEMENT_COUNT,
                         &enforcement, err));
    settings->enforcement = enforcement;

    value = input_optional(object, "exceed");
    if (value != NULL)
        TRY(input_bool("exceed", value, &settings->exceed, err));

    int64_t percent = settings->exceed_reserve_percent;
    value = input_optional(object, "exceed_reserve_percent");
    if (value != NULL)
        TRY(input_integer("exceed_reserve_percent", value, 0, 100, &percent, err));
    settings->exceed_reserve_percent = (int)percent;

    value = input_optional(object, "exempt_namespaces");
    return value != NULL ? read_exempt(value, settings, err) : QUOTA_OK;
}

enum quota_status settings_json_merge(json_t *object, struct settings *settings,
                                      struct quota_error *err)
{
    static const char *const fields[] = {"enforcement",       "exceed",   "exceed_reserve_percent",
                                         "exempt_namespaces", "revision", "warnings",
                                         "pending_nodes",     NULL};
    TRY(input_object("settings", object, fields, err));

    struct settings given;
    settings_init(&given);
    TRY(read_settings(object, &given, err));

    if (json_object_get(object, "enforcement") != NULL)
        settings->enforcement = given.enforcement;
    if (json_object_get(object, "exceed") != NULL)
        settings->exceed = given.exceed;
    if (json_object_get(object, "exceed_reserve_percent") != NULL)
        settings->exceed_reserve_percent = given.exceed_reserve_percent;
    if (json_object_get(object, "exempt_namespaces") != NULL) {
        settings->exempt_count = given.exempt_count;
        memcpy(settings->exempt_namespaces, given.exempt_namespaces,
               given.exempt_count * sizeof *given.exempt_namespaces);
    }
    return QUOTA_OK;
}
