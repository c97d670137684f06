#include "api/admin/filter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_PATTERN_BYTES 1024
#define MAX_DEPTH 10000
#define MAX_HEAP_KIB 8192
/* A limit on each match would still let a pattern be slow for each of a million names, so the whole
 * list shares one allowance, which grows with each name. */
#define FIRST_STEPS 1000000
#define STEPS_PER_NAME 2000

#define DEFAULT_PREFIX "default:"

/* The place of `name`, after those of the levels. */
#define ANY_LEVEL LEVEL_COUNT

struct filter {
    char names[ANY_LEVEL + 1][NAME_SIZE]; /* a table in its long form */
    pcre2_code *patterns[ANY_LEVEL + 1];
    pcre2_match_context *limits;
    pcre2_match_data *match;
    int64_t steps_left;
};

static const char *parameter_of(enum level level)
{
    return level == ANY_LEVEL ? "name" : level_table[level].name;
}

static enum quota_status take_name(struct filter *filter, enum level level, struct text name,
                                   struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;
    struct text namespace = {0};
    if (!text_is_word(name, "*"))
        status = level == LEVEL_TABLE ? subject_split_table(name, &namespace, &name, err)
                                      : subject_check_name(parameter_of(level), name, err);
    if (status != QUOTA_OK)
        return quota_fail(err, status, "%s; for a pattern, add regex=true", err->message);

    if (namespace.length > 0)
        (void)snprintf(filter->names[level], NAME_SIZE, "%.*s:%.*s", TEXT_SHOWN(namespace),
                       TEXT_SHOWN(name));
    else
        text_copy(filter->names[level], name);
    return QUOTA_OK;
}

static enum quota_status take_pattern(struct filter *filter, enum level level, struct text pattern,
                                      struct quota_error *err)
{
    const char *what = parameter_of(level);
    if (pattern.length > MAX_PATTERN_BYTES)
        return quota_fail(err, QUOTA_INVALID, "the pattern for %s is over %d bytes", what,
                          MAX_PATTERN_BYTES);

    int code = 0;
    PCRE2_SIZE offset = 0;
    filter->patterns[level] = pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.length,
                                            PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED |
                                                PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT,
                                            &code, &offset, NULL);
    if (filter->patterns[level] != NULL)
        return QUOTA_OK;
    if (code == PCRE2_ERROR_HEAP_FAILED)
        return quota_fail(err, QUOTA_NOMEM, "no memory for a pattern");
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(code, reason, sizeof reason);
    return quota_fail(err, QUOTA_INVALID, "%s '%.*s' is not a regular expression: %s at offset %zu",
                      what, TEXT_SHOWN(pattern), (const char *)reason, offset);
}

static int count_step(pcre2_callout_block *block, void *context)
{
    (void)block;
    struct filter *filter = context;
    return --filter->steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static enum quota_status prepare_matching(struct filter *filter, struct quota_error *err)
{
    filter->limits = pcre2_match_context_create(NULL);
    filter->match = pcre2_match_data_create(1, NULL);
    if (filter->limits == NULL || filter->match == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for a pattern");
    pcre2_set_match_limit(filter->limits, FIRST_STEPS);
    pcre2_set_depth_limit(filter->limits, MAX_DEPTH);
    pcre2_set_heap_limit(filter->limits, MAX_HEAP_KIB);
    pcre2_set_callout(filter->limits, count_step, filter);
    filter->steps_left = FIRST_STEPS;
    return QUOTA_OK;
}

static enum quota_status read_query(struct filter *filter, const struct query *query,
                                    struct quota_error *err)
{
    bool regex = false;
    TRY(query_bool(query, "regex", &regex, err));
    for (enum level level = 0; level <= ANY_LEVEL; level++) {
        const char *value = query_get(query, parameter_of(level));
        if (value != NULL && *value != '\0')
            TRY((regex ? take_pattern : take_name)(filter, level, text_of(value), err));
    }
    return regex ? prepare_matching(filter, err) : QUOTA_OK;
}

enum quota_status filter_create(const struct query *query, struct filter **out,
                                struct quota_error *err)
{
    *out = NULL;
    struct filter *filter = calloc(1, sizeof *filter);
    if (filter == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for a filter");
    enum quota_status status = read_query(filter, query, err);
    if (status == QUOTA_OK)
        *out = filter;
    else
        filter_destroy(filter);
    return status;
}

void filter_destroy(struct filter *filter)
{
    if (filter == NULL)
        return;
    for (enum level level = 0; level <= ANY_LEVEL; level++)
        pcre2_code_free(filter->patterns[level]);
    pcre2_match_context_free(filter->limits);
    pcre2_match_data_free(filter->match);
    free(filter);
}

struct text filter_name(const struct filter *filter, enum level level)
{
    return text_of(filter->names[level]);
}

struct text filter_any_name(const struct filter *filter)
{
    return filter_name(filter, ANY_LEVEL);
}

static int run_pattern(struct filter *filter, enum level level, struct text name)
{
    filter->steps_left += STEPS_PER_NAME;
    return pcre2_match(filter->patterns[level], (PCRE2_SPTR)name.bytes, name.length, 0, 0,
                       filter->match, filter->limits);
}

static enum quota_status match_pattern(struct filter *filter, enum level level, struct text name,
                                       bool *matches, struct quota_error *err)
{
    int result = name.length > 0 ? run_pattern(filter, level, name) : PCRE2_ERROR_NOMATCH;
    if (result == PCRE2_ERROR_NOMATCH && level == LEVEL_TABLE &&
        text_starts_with(name, DEFAULT_PREFIX))
        result = run_pattern(filter, level, text_after(name, strlen(DEFAULT_PREFIX)));

    *matches = result >= 0;
    if (*matches || result == PCRE2_ERROR_NOMATCH)
        return QUOTA_OK;
    if (result == PCRE2_ERROR_NOMEMORY)
        return quota_fail(err, QUOTA_NOMEM, "no memory to match a pattern");
    return quota_fail(err, QUOTA_INVALID,
                      "the regular expression for %s takes too many steps; use a simpler one",
                      parameter_of(level));
}

static enum quota_status match_any_name(struct filter *filter, struct text name, bool *matches,
                                        struct quota_error *err)
{
    if (filter->patterns[ANY_LEVEL] != NULL)
        return match_pattern(filter, ANY_LEVEL, name, matches, err);
    *matches = text_equal(name, filter_any_name(filter));
    return QUOTA_OK;
}

/* A plan's name counts too, and a table in `default` also by its short name. */
static enum quota_status match_any_level(struct filter *filter, const struct subject *subject,
                                         bool *matches, struct quota_error *err)
{
    struct text table = subject_name(subject, LEVEL_TABLE);

    *matches = false;
    for (enum level level = 0; level <= LEVEL_PLAN && !*matches; level++)
        TRY(match_any_name(filter, subject_name(subject, level), matches, err));
    if (*matches || !text_starts_with(table, DEFAULT_PREFIX))
        return QUOTA_OK;
    return match_any_name(filter, text_after(table, strlen(DEFAULT_PREFIX)), matches, err);
}

enum quota_status filter_match(struct filter *filter, const struct subject *subject, bool *matches,
                               struct quota_error *err)
{
    *matches = true;
    for (enum level level = 0; level < LEVEL_COUNT && *matches; level++) {
        if (filter->patterns[level] != NULL)
            TRY(match_pattern(filter, level, subject_name(subject, level), matches, err));
        else if (filter->names[level][0] != '\0')
            *matches = text_equal(subject_name(subject, level), filter_name(filter, level));
    }
    if (*matches && (filter->patterns[ANY_LEVEL] != NULL || filter->names[ANY_LEVEL][0] != '\0'))
        return match_any_level(filter, subject, matches, err);
    return QUOTA_OK;
}
