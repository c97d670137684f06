#include "api/core/query.h"

#include "api/core/request.h"
#include "api/json/failure.h"
#include "api/json/input.h"
#include "quota/model/limit_parse.h"

static bool is_listed(const char *list, const char *name)
{
    for (struct text rest = text_of(list); rest.length > 0;) {
        if (text_equal(text_take_until(&rest, " "), text_of(name)))
            return true;
    }
    return false;
}

static enum quota_status check_name(const struct query *query, const char *name,
                                    const char *allowed, struct quota_error *err)
{
    if (!is_listed(allowed, name))
        return quota_fail(err, QUOTA_INVALID,
                          "unknown query parameter '%.255s'; this route takes: %s", name,
                          *allowed != '\0' ? allowed : "none");
    if (query_get(query, name) != NULL)
        return quota_fail(err, QUOTA_INVALID, "query parameter '%s' is repeated; give it once",
                          name);
    if (query->count == QUERY_MAX_PARAMETERS)
        return quota_fail(err, QUOTA_INVALID, "a query has at most %d parameters",
                          QUERY_MAX_PARAMETERS);
    return QUOTA_OK;
}

enum quota_status query_parse(struct text raw, const char *allowed, struct query *out,
                              struct quota_error *err)
{
    out->count = 0;
    if (raw.length > QUERY_MAX_BYTES)
        return quota_fail(err, QUOTA_INVALID, "the query is over %d bytes", QUERY_MAX_BYTES);

    char *name = out->storage;
    while (raw.length > 0) {
        struct text pair = text_take_until(&raw, "&");
        if (pair.length == 0)
            continue;
        TRY(request_decode(text_take_until(&pair, "="), true, name, err));
        TRY(check_name(out, name, allowed, err));
        char *value = name + strlen(name) + 1;
        TRY(request_decode(pair, true, value, err));
        out->parameters[out->count].name = name;
        out->parameters[out->count].raw_value = pair;
        out->parameters[out->count++].value = value;
        name = value + strlen(value) + 1;
    }
    return QUOTA_OK;
}

struct text query_find(struct text raw, const char *name)
{
    while (raw.length > 0) {
        struct text pair = text_take_until(&raw, "&");
        struct text rest = pair;
        if (text_equal(text_take_until(&rest, "="), text_of(name)))
            return pair;
    }
    return text_of("");
}

const char *query_get(const struct query *query, const char *name)
{
    for (size_t i = 0; i < query->count; i++) {
        if (strcmp(query->parameters[i].name, name) == 0)
            return query->parameters[i].value;
    }
    return NULL;
}

struct text query_get_raw(const struct query *query, const char *name)
{
    for (size_t i = 0; i < query->count; i++) {
        if (strcmp(query->parameters[i].name, name) == 0)
            return query->parameters[i].raw_value;
    }
    return text_of("");
}

enum quota_status query_bool(const struct query *query, const char *name, bool *out,
                             struct quota_error *err)
{
    const char *value = query_get(query, name);
    if (value == NULL)
        return QUOTA_OK;
    if (*value == '\0' || strcmp(value, "1") == 0 || text_is_word(text_of(value), "true"))
        *out = true;
    else if (strcmp(value, "0") == 0 || text_is_word(text_of(value), "false"))
        *out = false;
    else
        return quota_fail(err, QUOTA_INVALID, "%s must be true or false, not '%.255s'", name,
                          value);
    return QUOTA_OK;
}

enum quota_status query_integer(const struct query *query, const char *name, int64_t min,
                                int64_t max, int64_t *out, struct quota_error *err)
{
    const char *value = query_get(query, name);
    return value == NULL ? QUOTA_OK : input_digits(name, text_of(value), min, max, out, err);
}

enum quota_status query_choice(const struct query *query, const char *name,
                               const char *const *choices, size_t count, int *out,
                               struct quota_error *err)
{
    const char *value = query_get(query, name);
    return value == NULL ? QUOTA_OK
                         : limit_parse_choice(name, text_of(value), choices, count, out, err);
}

enum quota_status query_instant(const struct query *query, const char *name, int64_t *out_ms,
                                struct quota_error *err)
{
    const char *value = query_get(query, name);
    return value == NULL ? QUOTA_OK
                         : failure_in(name, instant_parse(text_of(value), out_ms, err), err);
}
