#include "quota/model/check.h"
#include "tests/support/test.h"

#define NONE WORK_UNSTATED

static struct check check_of(const char *user, const char *table, const char *namespace)
{
    const char *names[LEVEL_COUNT] = {
        [LEVEL_USER] = user, [LEVEL_TABLE] = table, [LEVEL_NAMESPACE] = namespace};
    struct check check;
    check_init(&check);
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (names[level] != NULL)
            check.names[level] = text_of(names[level]);
    }
    return check;
}

static void expect_refusal(struct check check, const char *cause)
{
    struct quota_error err;
    assert_int_equal(check_prepare(&check, &err), QUOTA_INVALID);
    assert_contains(err.message, cause);
}

static void operations_default_by_the_bytes_given(void **state)
{
    static const struct {
        const char *why;
        int64_t given[WORK_FIELD_COUNT], prepared[WORK_FIELD_COUNT];
    } cases[] = {
        {"nothing is one read", {NONE, NONE, NONE, NONE, NONE, NONE}, {1, 0, 0, NONE, NONE, 0}},
        {"written bytes are a write", {NONE, NONE, NONE, NONE, 0, 4}, {0, 1, 0, NONE, 0, 4}},
        {"both sides", {NONE, NONE, NONE, 5, 6, NONE}, {1, 1, 0, 5, 6, 0}},
        {"a count of 0 is a count", {NONE, NONE, 0, 5, 6, NONE}, {0, 0, 0, 5, 6, 0}},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct quota_error err;
        struct check check = check_of("a", NULL, NULL);
        memcpy(check.work.amounts, cases[i].given, sizeof cases[i].given);
        if (check_prepare(&check, &err) != QUOTA_OK ||
            memcmp(check.work.amounts, cases[i].prepared, sizeof cases[i].prepared) != 0)
            test_abort("%s", cases[i].why);
    }
}

static void bad_names_are_named(void **state)
{
    (void)state;
    expect_refusal(check_of(NULL, "t", NULL), "user");
    expect_refusal(check_of("", NULL, NULL), "user");
    expect_refusal(check_of("*", NULL, NULL), "user");
    expect_refusal(check_of("a", "a:b:c", NULL), "table");
    expect_refusal(check_of("a", NULL, "a:b"), "namespace");
    expect_refusal(check_of("a", "n:t", "m"), "is in namespace \"n\"");
    expect_refusal(check_of("a", "t", "m"), "is in namespace \"default\"");
    struct check check = check_of("a", NULL, NULL);
    check.region = text_of("r\n");
    expect_refusal(check, "region");
}

static void bad_numbers_are_named(void **state)
{
    (void)state;
    struct check check = check_of("a", NULL, NULL);
    check.ttl_ms = 0;
    expect_refusal(check, "ttl_ms");
    check.ttl_ms = CHECK_MAX_TTL_MS + 1;
    expect_refusal(check, "ttl_ms");
    check.ttl_ms = CHECK_MAX_TTL_MS;
    check.work.amounts[WORK_SCANS] = QUOTA_MAX + 1;
    expect_refusal(check, "scans");
    check.mode = MODE_PARTIAL;
    check.work.amounts[WORK_SCANS] = 0;
    expect_refusal(check, "exactly one");
    check.work.amounts[WORK_SCANS] = check.work.amounts[WORK_READS] = 1;
    expect_refusal(check, "exactly one");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_default_by_the_bytes_given),
        cmocka_unit_test(bad_names_are_named),
        cmocka_unit_test(bad_numbers_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
