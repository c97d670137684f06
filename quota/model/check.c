#include "quota/model/check.h"

#include <inttypes.h>

const char *const check_mode_names[MODE_COUNT] = {"charge", "peek", "force", "partial"};

#define AS_NAME(id, name) name,
const char *const check_reason_names[REASON_COUNT] = {REASONS(AS_NAME)};
static const char *const work_names[WORK_FIELD_COUNT] = {WORK_FIELDS(AS_NAME)};

void check_init(struct check *check)
{
    /* Field by field: clearing the whole is a string instruction, which is slow to start. */
    for (int level = 0; level < LEVEL_COUNT; level++)
        check->names[level] = (struct text){0};
    for (int field = 0; field < WORK_FIELD_COUNT; field++)
        check->work.amounts[field] = WORK_UNSTATED;
    check->region = (struct text){0};
    check->work.atomic = check->work.background = check->hold = check->times_refill = false;
    check->mode = MODE_CHARGE;
    check->ttl_ms = WORK_UNSTATED;
}

static enum quota_status split_table(struct text names[LEVEL_COUNT], struct quota_error *err)
{
    struct text namespace;
    struct text table;
    enum quota_status status = subject_split_table(names[LEVEL_TABLE], &namespace, &table, err);
    if (status != QUOTA_OK)
        return status;
    if (names[LEVEL_NAMESPACE].bytes != NULL && !text_equal(names[LEVEL_NAMESPACE], namespace))
        return quota_fail(err, QUOTA_INVALID,
                          "table \"%.*s\" is in namespace \"%.*s\", but namespace is \"%.*s\"; "
                          "write the table as namespace:name, or leave namespace out",
                          TEXT_SHOWN(names[LEVEL_TABLE]), TEXT_SHOWN(namespace),
                          TEXT_SHOWN(names[LEVEL_NAMESPACE]));
    names[LEVEL_TABLE] = table;
    names[LEVEL_NAMESPACE] = namespace;
    return QUOTA_OK;
}

static enum quota_status prepare_names(struct check *check, struct quota_error *err)
{
    struct text *names = check->names;
    enum quota_status status = QUOTA_OK;

    if (names[LEVEL_USER].bytes == NULL)
        return quota_fail(err, QUOTA_INVALID, "user is required, as in {\"user\": \"alice\"}");
#pragma GCC unroll 8
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (status != QUOTA_OK || names[level].bytes == NULL || level == LEVEL_TABLE)
            continue;
        status = level == LEVEL_NAMESPACE
                     ? subject_check_namespace(names[level], err)
                     : subject_check_name(level_table[level].name, names[level], err);
    }
    if (status == QUOTA_OK && names[LEVEL_TABLE].bytes != NULL)
        status = split_table(names, err);
    if (status == QUOTA_OK && check->region.bytes != NULL)
        status = subject_check_name("region", check->region, err);
    return status;
}

static enum quota_status prepare_work(struct check *check, struct quota_error *err)
{
    int64_t *amounts = check->work.amounts;

    for (int field = 0; field < WORK_FIELD_COUNT; field++) {
        if ((uint64_t)amounts[field] + 1 > (uint64_t)QUOTA_MAX + 1) /* lets WORK_UNSTATED by */
            return quota_fail(err, QUOTA_INVALID, "%s must be a whole number from 0 to %" PRId64,
                              work_names[field], QUOTA_MAX);
    }
    if (amounts[WORK_READS] < 0 && amounts[WORK_WRITES] < 0 && amounts[WORK_SCANS] < 0) {
        amounts[WORK_WRITES] = amounts[WORK_WRITE_BYTES] >= 0;
        amounts[WORK_READS] = amounts[WORK_READ_BYTES] >= 0 || amounts[WORK_WRITE_BYTES] < 0;
    }
    int kinds = 0;
    for (int kind = 0; kind < WORK_KINDS; kind++) {
        amounts[kind] = amounts[kind] < 0 ? 0 : amounts[kind];
        kinds += amounts[kind] > 0;
    }
    if (amounts[WORK_HANDLER_MS] < 0)
        amounts[WORK_HANDLER_MS] = 0;
    if (check->mode == MODE_PARTIAL && kinds != 1)
        return quota_fail(err, QUOTA_INVALID,
                          "mode partial needs exactly one of reads, writes and scans above 0");
    return QUOTA_OK;
}

__attribute__((flatten)) enum quota_status check_prepare(struct check *check,
                                                         struct quota_error *err)
{
    enum quota_status status = prepare_names(check, err);
    if (status != QUOTA_OK)
        return status;
    if (check->ttl_ms == WORK_UNSTATED)
        check->ttl_ms = check->region.bytes != NULL ? CHECK_REGION_TTL_MS : CHECK_TTL_MS;
    if (check->ttl_ms < 1 || check->ttl_ms > CHECK_MAX_TTL_MS)
        return quota_fail(err, QUOTA_INVALID, "ttl_ms must be from 1 to %d", CHECK_MAX_TTL_MS);
    return prepare_work(check, err);
}

size_t quote_path(const struct quote *quote, const struct text names[LEVEL_COUNT],
                  char out[SUBJECT_PATH_SIZE])
{
    if (quote->plan == NULL)
        return subject_path_for(quote->shape, names, out);
    return (size_t)(stpcpy(out, quote->plan) - out);
}
