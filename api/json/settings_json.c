#include "api/json/settings_json.h"

#include "api/json/failure.h"
#include "api/json/input.h"

void settings_json_write(struct buffer *out, const struct settings *settings)
{
    buffer_string_member(out, "enforcement", settings_enforcement_names[settings->enforcement]);
    buffer_key(out, "exceed");
    buffer_bool(out, settings->exceed);
    buffer_integer_member(out, "exceed_reserve_percent", settings->exceed_reserve_percent);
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

static bool has_value(const json_t *field)
{
    return field != NULL && !json_is_null(field);
}

enum quota_status settings_json_merge(json_t *object, struct settings *settings,
                                      struct quota_error *err)
{
    static const char *const fields[] = {"enforcement",       "exceed",   "exceed_reserve_percent",
                                         "exempt_namespaces", "revision", "warnings",
                                         "pending_nodes",     NULL};
    TRY(input_object("settings", object, fields, err));

    struct settings defaults;
    settings_init(&defaults);
    const json_t *value = json_object_get(object, "enforcement");
    int enforcement = (int)(value != NULL ? &defaults : settings)->enforcement;
    if (has_value(value))
        TRY(input_choice("enforcement", value, settings_enforcement_names, ENFORCEMENT_COUNT,
                         &enforcement, err));
    settings->enforcement = enforcement;

    value = json_object_get(object, "exceed");
    settings->exceed = (value != NULL ? &defaults : settings)->exceed;
    if (has_value(value))
        TRY(input_bool("exceed", value, &settings->exceed, err));

    value = json_object_get(object, "exceed_reserve_percent");
    int64_t percent = (value != NULL ? &defaults : settings)->exceed_reserve_percent;
    if (has_value(value))
        TRY(input_integer("exceed_reserve_percent", value, 0, 100, &percent, err));
    settings->exceed_reserve_percent = (int)percent;

    value = json_object_get(object, "exempt_namespaces");
    if (json_is_null(value)) {
        settings->exempt_count = defaults.exempt_count;
        memcpy(settings->exempt_namespaces, defaults.exempt_namespaces,
               sizeof defaults.exempt_namespaces);
    }
    return has_value(value) ? read_exempt(value, settings, err) : QUOTA_OK;
}
