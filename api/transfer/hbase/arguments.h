/* The `KEY => value` pairs of a `set_quota` command or a listed record, and what they mean. */
#ifndef API_TRANSFER_HBASE_ARGUMENTS_H
#define API_TRANSFER_HBASE_ARGUMENTS_H

#include "api/transfer/hbase/findings.h"

/* clang-format off */
#define ARGUMENTS(X)                                                  \
    X(TYPE) X(USER) X(TABLE) X(NAMESPACE) X(REGIONSERVER)             \
    X(THROTTLE_TYPE) X(LIMIT) X(SCOPE) X(GLOBAL_BYPASS) X(POLICY)
/* clang-format on */

#define AS_ENUM(id) ARGUMENT_##id,
enum argument { ARGUMENTS(AS_ENUM) ARGUMENT_COUNT };
#undef AS_ENUM

extern const char *const arguments_keys[ARGUMENT_COUNT];

struct arguments {
    size_t line;
    bool is_listed; /* by list_quotas, which rounds sizes */
    bool given[ARGUMENT_COUNT];
    size_t lengths[ARGUMENT_COUNT];
    char values[ARGUMENT_COUNT][NAME_SIZE];
};

void arguments_start(struct arguments *arguments, size_t line, bool is_listed);

enum quota_status arguments_parse_key(struct text word, enum argument *out,
                                      struct quota_error *err);

/* Whether the key's value names a user, table, namespace or server. */
bool arguments_is_name(enum argument key);

/* Copies the value. Refuses a key that was given already. */
enum quota_status arguments_set(struct arguments *arguments, enum argument key, struct text value,
                                struct quota_error *err);

/* Works out the statement that the arguments make, and delivers it. */
enum quota_status arguments_deliver(const struct arguments *arguments, struct findings *findings,
                                    struct quota_error *err);

/* Whether HBase has the period. */
static inline bool arguments_allow_period(enum period period)
{
    return period <= PERIOD_DAY && period_word(period) != NULL;
}

#endif
