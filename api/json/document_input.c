#include "api/json/document_input.h"

#include "api/json/failure.h"
#include "api/json/input.h"
#include "api/json/limit_input.h"
#include "quota/base/instant.h"

static enum quota_status add_limit(json_t *value, enum layer layer, enum type type,
                                   struct document *document, struct quota_error *err)
{
    struct limit limit = {0};
    TRY(limit_input_read(type, value, &limit, err));
    limit.layer = layer;
    if (document_find(document, &limit) == NULL)
        return document_put(document, &limit, err);
    if (type == TYPE_CONCURRENCY)
        return quota_fail(err, QUOTA_INVALID, "two limits are given; give one");
    return quota_fail(err, QUOTA_INVALID, "two limits are per %s; give one for each period",
                      period_name(limit.period).text);
}

static enum quota_status replace_type(json_t *value, enum layer layer, enum type type,
                                      struct document *document, struct quota_error *err)
{
    document_remove_type(document, layer, type);
    if (json_is_null(value))
        return QUOTA_OK;
    if (!json_is_array(value))
        return add_limit(value, layer, type, document, err);
    for (size_t i = 0; i < json_array_size(value); i++)
        TRY(add_limit(json_array_get(value, i), layer, type, document, err));
    return QUOTA_OK;
}

static enum quota_status merge_types(json_t *types, enum layer layer, struct document *document,
                                     struct quota_error *err)
{
    bool seen[TYPE_COUNT] = {false};
    for (void *it = json_object_iter(types); it != NULL; it = json_object_iter_next(types, it)) {
        enum type type = TYPE_COUNT;
        TRY(type_parse(text_of(json_object_iter_key(it)), &type, err));
        const char *name = type_table[type].name;
        if (seen[type])
            return quota_fail(err, QUOTA_INVALID, "%s is repeated; give it once", name);
        seen[type] = true;
        TRY(failure_in(name, replace_type(json_object_iter_value(it), layer, type, document, err),
                       err));
    }
    return QUOTA_OK;
}

static enum quota_status merge_layer(const char *what, json_t *types, enum layer layer,
                                     struct document *document, struct quota_error *err)
{
    if (json_is_null(types)) {
        document_remove_layer(document, layer);
        return QUOTA_OK;
    }
    if (!json_is_object(types))
        return input_mismatch(what, types, "an object such as {\"request_number\": \"100/sec\"}",
                              err);
    return failure_in(what, merge_types(types, layer, document, err), err);
}

static enum quota_status read_end(const json_t *override, int64_t now_ms, int64_t *until_ms,
                                  struct quota_error *err)
{
    const json_t *until = input_optional(override, "until");
    const json_t *length = input_optional(override, "for");
    if ((until == NULL) == (length == NULL))
        return quota_fail(err, QUOTA_INVALID,
                          "an override needs exactly one of until (\"2030-01-01T12:00:00Z\") and "
                          "for (\"15m\")");
    if (until != NULL) {
        struct text text = {0};
        TRY(input_text("override.until", until, &text, err));
        return failure_in("override.until", instant_parse(text, until_ms, err), err);
    }

    if (!json_is_string(length))
        return input_mismatch("override.for", length, "a duration such as \"15m\"", err);
    int64_t length_ms = 0;
    TRY(failure_in("override.for",
                   instant_parse_duration(text_of(json_string_value(length)), &length_ms, err),
                   err));
    if (length_ms == 0 || length_ms > INSTANT_MAX_MS - now_ms)
        return quota_fail(err, QUOTA_INVALID,
                          "override.for must be above 0, and end before the year 10000");
    *until_ms = now_ms + length_ms;
    return QUOTA_OK;
}

static enum quota_status replace_override(json_t *override, int64_t now_ms,
                                          struct document *document, struct quota_error *err)
{
    static const char *const fields[] = {"limits", "until", "for", "replace", NULL};
    document_remove_layer(document, LAYER_OVERRIDE);
    if (json_is_null(override))
        return QUOTA_OK;

    TRY(input_object("override", override, fields, err));
    TRY(merge_layer("override.limits", json_object_get(override, "limits"), LAYER_OVERRIDE,
                    document, err));
    if (!document_has_layer(document, LAYER_OVERRIDE))
        return quota_fail(err, QUOTA_INVALID,
                          "override.limits is empty; to end an override, send \"override\": null");
    const json_t *replace = input_optional(override, "replace");
    if (replace != NULL)
        TRY(input_bool("override.replace", replace, &document->override_replaces, err));
    return read_end(override, now_ms, &document->override_until_ms, err);
}

static enum quota_status read_plan(const json_t *value, struct document *document,
                                   struct quota_error *err)
{
    if (!json_is_null(value) && !json_is_string(value))
        return input_mismatch("plan", value, "the name of one plan, such as \"gold\", or null",
                              err);
    return document_set_plan(document, json_string_value(value), err);
}

enum quota_status document_input_merge(json_t *object, int64_t now_ms, struct document *document,
                                       struct quota_error *err)
{
    static const char *const fields[] = {"limits",   "shadow",        "override", "bypass",
                                         "plan",     "weight",        "subject",  "revision",
                                         "warnings", "pending_nodes", NULL};
    TRY(input_object("a quota", object, fields, err));

    json_t *value = json_object_get(object, "bypass");
    if (json_is_null(value))
        document->bypass = false;
    else if (value != NULL)
        TRY(input_bool("bypass", value, &document->bypass, err));

    value = json_object_get(object, "plan");
    if (value != NULL)
        TRY(read_plan(value, document, err));

    value = json_object_get(object, "weight");
    if (value != NULL) {
        int64_t weight = 0;
        if (!json_is_null(value))
            TRY(input_integer("weight", value, 1, DOCUMENT_MAX_WEIGHT, &weight, err));
        document->weight = (int)weight;
    }

    for (enum layer layer = LAYER_LIMITS; layer <= LAYER_SHADOW; layer++) {
        value = json_object_get(object, limit_layer_names[layer]);
        if (value != NULL)
            TRY(merge_layer(limit_layer_names[layer], value, layer, document, err));
    }

    value = json_object_get(object, "override");
    return value != NULL ? replace_override(value, now_ms, document, err) : QUOTA_OK;
}
