#include "api/transfer/hbase/arguments.h"

#include <stdio.h>
#include <stdlib.h>

#include "quota/model/limit_parse.h"

#define AS_KEY(id) #id,
const char *const arguments_keys[ARGUMENT_COUNT] = {ARGUMENTS(AS_KEY)};

static const struct {
    enum argument key;
    enum level level;
} name_keys[] = {{ARGUMENT_USER, LEVEL_USER},
                 {ARGUMENT_TABLE, LEVEL_TABLE},
                 {ARGUMENT_NAMESPACE, LEVEL_NAMESPACE},
                 {ARGUMENT_REGIONSERVER, LEVEL_SERVER}};

void arguments_start(struct arguments *arguments, size_t line, bool is_listed)
{
    arguments->line = line;
    arguments->is_listed = is_listed;
    memset(arguments->given, 0, sizeof arguments->given);
    memset(arguments->lengths, 0, sizeof arguments->lengths);
}

enum quota_status arguments_parse_key(struct text word, enum argument *out, struct quota_error *err)
{
    int key = 0;
    enum quota_status status =
        limit_parse_choice("key", word, arguments_keys, ARGUMENT_COUNT, &key, err);
    *out = (enum argument)key;
    return status;
}

bool arguments_is_name(enum argument key)
{
    for (size_t i = 0; i < COUNT_OF(name_keys); i++) {
        if (name_keys[i].key == key)
            return true;
    }
    return false;
}

enum quota_status arguments_set(struct arguments *arguments, enum argument key, struct text value,
                                struct quota_error *err)
{
    if (arguments->given[key])
        return quota_fail(err, QUOTA_INVALID, "%s is given twice", arguments_keys[key]);
    if (value.length == 0)
        return quota_fail(err, QUOTA_INVALID, "%s is empty", arguments_keys[key]);
    if (value.length >= NAME_SIZE)
        return quota_fail(err, QUOTA_INVALID, "%s is too long; a name has at most %d bytes",
                          arguments_keys[key], NAME_MAX_BYTES);
    text_copy(arguments->values[key], value);
    arguments->lengths[key] = value.length;
    arguments->given[key] = true;
    return QUOTA_OK;
}

static struct text value_of(const struct arguments *arguments, enum argument key)
{
    return (struct text){arguments->values[key], arguments->lengths[key]};
}

static enum quota_status choose(const struct arguments *arguments, enum argument key,
                                const char *const names[2], int *out, struct quota_error *err)
{
    return limit_parse_choice(arguments_keys[key], value_of(arguments, key), names, 2, out, err);
}

static enum quota_status read_subject(const struct arguments *arguments, struct findings *findings,
                                      struct subject *out, struct quota_error *err)
{
    struct text names[LEVEL_COUNT] = {0};
    bool is_named = false;
    for (size_t i = 0; i < COUNT_OF(name_keys); i++) {
        names[name_keys[i].level] = value_of(arguments, name_keys[i].key);
        is_named |= arguments->given[name_keys[i].key];
    }
    if (!is_named)
        return quota_fail(err, QUOTA_INVALID,
                          "the quota has no owner; give USER, TABLE, NAMESPACE or REGIONSERVER");

    if (arguments->given[ARGUMENT_REGIONSERVER]) {
        if (!text_is_word(names[LEVEL_SERVER], "all"))
            findings_warn(findings, WARNING_SERVER, arguments->line);
        names[LEVEL_SERVER] = text_of("*");
    }
    enum quota_status status = subject_from_names(names, out, err);
    if (status == QUOTA_OK && out->shape.is_default && out->shape.level != LEVEL_SERVER)
        return quota_fail(err, QUOTA_INVALID,
                          "* is no wildcard in HBase; set a default with PUT /v1/quotas/%s/*",
                          level_table[out->shape.level].folder);
    return status;
}

static enum quota_status read_bypass(const struct arguments *arguments, struct statement *statement,
                                     struct quota_error *err)
{
    static const char *const truths[] = {"false", "true"};

    for (int key = 0; key < ARGUMENT_COUNT; key++) {
        if (arguments->given[key] && key != ARGUMENT_USER && key != ARGUMENT_GLOBAL_BYPASS)
            return quota_fail(err, QUOTA_INVALID, "GLOBAL_BYPASS goes with USER alone, not with %s",
                              arguments_keys[key]);
    }
    int truth = 0;
    enum quota_status status = choose(arguments, ARGUMENT_GLOBAL_BYPASS, truths, &truth, err);
    statement->kind = STATEMENT_SET_BYPASS;
    statement->on = truth == 1;
    return status;
}

/* As the shell does, completes a THROTTLE_TYPE such as READ or ATOMIC_WRITE by a unit. */
static bool complete_type(struct text stem, enum unit unit, enum type *out)
{
    static const char *const endings[] = {[UNIT_COUNT] = "_number",
                                          [UNIT_BYTES] = "_size",
                                          [UNIT_CAPACITY] = "_capacity_unit",
                                          [UNIT_MS] = "_handler_usage_ms",
                                          [UNIT_SLOTS] = "_slots"};

    for (int type = 0; type < TYPE_COUNT; type++) {
        struct text name = text_of(type_table[type].name);
        if (name.length > stem.length &&
            text_equal_in_any_case(stem, (struct text){name.bytes, stem.length}) &&
            text_is_word(text_after(name, stem.length), endings[unit])) {
            *out = (enum type)type;
            return true;
        }
    }
    return false;
}

static enum quota_status read_removal(const struct arguments *arguments,
                                      struct statement *statement, struct quota_error *err)
{
    struct text word = value_of(arguments, ARGUMENT_THROTTLE_TYPE);

    statement->kind = word.length == 0 ? STATEMENT_REMOVE_LIMITS : STATEMENT_REMOVE_TYPE;
    if (word.length == 0 || type_parse(word, &statement->limit.type, err) == QUOTA_OK)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_INVALID,
                      "LIMIT => NONE needs a full THROTTLE_TYPE such as READ_NUMBER or WRITE_SIZE, "
                      "not \"%.*s\"; leave THROTTLE_TYPE out to remove every limit",
                      TEXT_SHOWN(word));
}

static enum quota_status read_type(const struct arguments *arguments, enum type *out,
                                   struct quota_error *err)
{
    struct text word = arguments->given[ARGUMENT_THROTTLE_TYPE]
                           ? value_of(arguments, ARGUMENT_THROTTLE_TYPE)
                           : text_of("REQUEST");
    struct text limit = value_of(arguments, ARGUMENT_LIMIT);
    enum unit unit = UNIT_COUNT;

    bool has_unit = limit_parse_unit(limit, &unit);
    if ((has_unit && complete_type(word, unit, out)) || type_parse(word, out, err) == QUOTA_OK)
        return QUOTA_OK;
    if (!has_unit)
        return quota_fail(err, QUOTA_INVALID,
                          "LIMIT \"%.*s\" is not digits, a unit (req, CU, B, K, M, G, T or P) and "
                          "a period; write it like '100req/sec' or '10M/min', or NONE",
                          TEXT_SHOWN(limit));
    return quota_fail(err, QUOTA_INVALID,
                      "THROTTLE_TYPE \"%.*s\" and LIMIT \"%.*s\" name no type; use READ, WRITE or "
                      "REQUEST, or a full name such as READ_NUMBER or WRITE_SIZE",
                      TEXT_SHOWN(word), TEXT_SHOWN(limit));
}

/* HBase counts to 2^63. Says whether the only fault of a spelled limit is that it is past our
 * largest amount, and if so gives it with that amount. */
static bool read_capped(enum type type, const char *spelled, struct limit *out)
{
    char *unit = NULL;
    long double number = strtold(spelled, &unit);
    char one[NAME_SIZE + 1];
    struct quota_error ignored;
    (void)snprintf(one, sizeof one, "1%s", unit);
    if (unit != spelled + strspn(spelled, "0123456789.") || *unit == '.' ||
        limit_parse(type, text_of(one), out, &ignored) != QUOTA_OK ||
        number * out->amount <= QUOTA_MAX)
        return false;
    out->amount = out->burst = QUOTA_MAX;
    return true;
}

static enum quota_status read_limit(const struct arguments *arguments, struct findings *findings,
                                    struct statement *statement, struct quota_error *err)
{
    const char *spelled = arguments->values[ARGUMENT_LIMIT];
    struct limit *limit = &statement->limit;
    enum type type = TYPE_REQUEST_NUMBER;

    TRY(read_type(arguments, &type, err));
    if (limit_parse(type, value_of(arguments, ARGUMENT_LIMIT), limit, err) != QUOTA_OK) {
        if (strlen(spelled) != arguments->lengths[ARGUMENT_LIMIT] ||
            !read_capped(type, spelled, limit))
            return QUOTA_INVALID;
        findings_warn(findings, WARNING_CAPPED, arguments->line);
    }
    if (limit->amount == 0)
        return quota_fail(err, QUOTA_INVALID,
                          "HBase refuses a LIMIT of 0, and here it would block every request; "
                          "write NONE to remove the limit, or block with PUT /v1/quotas");
    if (!arguments_allow_period(limit->period))
        return quota_fail(err, QUOTA_INVALID,
                          "HBase has no limit per %s; use sec, min, hour or day, or write it with "
                          "PUT /v1/quotas",
                          period_name(limit->period).text);
    int scope = SCOPE_MACHINE;
    if (arguments->given[ARGUMENT_SCOPE])
        TRY(choose(arguments, ARGUMENT_SCOPE, limit_scope_names, &scope, err));
    statement->kind = STATEMENT_SET_LIMIT;
    limit->scope = (enum scope)scope;
    return limit_validate(limit, err);
}

static enum quota_status read_throttle(const struct arguments *arguments, struct findings *findings,
                                       struct statement *statement, struct quota_error *err)
{
    if (!arguments->given[ARGUMENT_TYPE])
        return quota_fail(err, QUOTA_INVALID, "the quota needs TYPE => THROTTLE, or GLOBAL_BYPASS");
    if (!text_is_word(value_of(arguments, ARGUMENT_TYPE), "THROTTLE"))
        return quota_fail(err, QUOTA_INVALID, "unknown TYPE \"%s\"; use THROTTLE",
                          arguments->values[ARGUMENT_TYPE]);
    if (arguments->given[ARGUMENT_POLICY])
        return quota_fail(err, QUOTA_INVALID, "POLICY belongs to SPACE quotas, not to a THROTTLE");
    if (!arguments->given[ARGUMENT_LIMIT])
        return quota_fail(err, QUOTA_INVALID,
                          "the quota needs a LIMIT, such as '100req/sec' or NONE");
    if (text_is_word(value_of(arguments, ARGUMENT_LIMIT), "NONE"))
        return read_removal(arguments, statement, err);
    return read_limit(arguments, findings, statement, err);
}

enum quota_status arguments_deliver(const struct arguments *arguments, struct findings *findings,
                                    struct quota_error *err)
{
    findings->line = arguments->line;
    if (text_is_word(value_of(arguments, ARGUMENT_TYPE), "SPACE")) {
        findings_skip_space(findings, arguments->line);
        return QUOTA_OK;
    }

    struct statement statement = {.line = arguments->line};
    TRY(read_subject(arguments, findings, &statement.subject, err));
    TRY(arguments->given[ARGUMENT_GLOBAL_BYPASS]
            ? read_bypass(arguments, &statement, err)
            : read_throttle(arguments, findings, &statement, err));
    if (arguments->is_listed && type_table[statement.limit.type].unit == UNIT_BYTES &&
        statement.limit.amount >= 1024)
        findings_warn(findings, WARNING_ROUNDED, arguments->line);
    return findings_deliver(findings, &statement, err);
}
