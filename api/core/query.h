/* A request's query parameters, decoded. Each reader leaves *out alone if its parameter is absent,
 * so set the default first. */
#ifndef API_CORE_QUERY_H
#define API_CORE_QUERY_H

#include "quota/base/status.h"
#include "quota/base/text.h"

#define QUERY_MAX_BYTES 16384
#define QUERY_MAX_PARAMETERS 32

struct query {
    size_t count;
    struct {
        const char *name, *value;
        struct text raw_value;
    } parameters[QUERY_MAX_PARAMETERS];
    char storage[QUERY_MAX_BYTES + 2 * QUERY_MAX_PARAMETERS + 2];
};

/* Refuses a repeated parameter, and one that `allowed` (names with a space between) lacks. */
enum quota_status query_parse(struct text raw, const char *allowed, struct query *out,
                              struct quota_error *err);

/* The first NAME or NAME=VALUE in a query that may be malformed elsewhere, or an empty text. */
struct text query_find(struct text raw, const char *name);

/* The value, which may be empty, or NULL. */
const char *query_get(const struct query *query, const char *name);

/* The value as it was sent, not decoded. Empty if there is none. */
struct text query_get_raw(const struct query *query, const char *name);

/* Takes `true`, `false`, `1` and `0`. A name with no value is true. */
enum quota_status query_bool(const struct query *query, const char *name, bool *out,
                             struct quota_error *err);

enum quota_status query_integer(const struct query *query, const char *name, int64_t min,
                                int64_t max, int64_t *out, struct quota_error *err);

/* Gives the index of the value among choices, in any letter case. */
enum quota_status query_choice(const struct query *query, const char *name,
                               const char *const *choices, size_t count, int *out,
                               struct quota_error *err);

/* Takes RFC 3339, even if the `+` of its offset was not encoded. */
enum quota_status query_instant(const struct query *query, const char *name, int64_t *out_ms,
                                struct quota_error *err);

#endif
