#include "quota/model/settings.h"

#include "tests/support/test.h"

static void only_whole_names_are_exempt(void **state)
{
    static const char *const others[] = {"", "h", "hbas", "hbase2", "HBase"};
    struct settings settings;

    (void)state;
    settings_init(&settings);
    assert_true(settings_is_exempt(&settings, text_of("hbase")));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(settings_is_exempt(&settings, text_of(others[i])));
}

static void exempt_namespaces_are_valid_distinct_and_bounded(void **state)
{
    struct settings settings;
    struct quota_error err;

    (void)state;
    settings_init(&settings);
    assert_int_equal(settings_exempt(&settings, text_of("*"), &err), QUOTA_INVALID);
    assert_int_equal(settings_exempt(&settings, text_of("a:b"), &err), QUOTA_INVALID);
    for (int i = 1; i <= SETTINGS_MAX_EXEMPT; i++) {
        char *name = test_format("n%d", i);
        assert_int_equal(settings_exempt(&settings, text_of(name), &err),
                         i < SETTINGS_MAX_EXEMPT ? QUOTA_OK : QUOTA_INVALID);
        free(name);
    }
    assert_contains(err.message, "at most 64");
    assert_int_equal(settings_exempt(&settings, text_of("n63"), &err), QUOTA_OK);
    assert_int_equal(settings.exempt_count, SETTINGS_MAX_EXEMPT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_names_are_exempt),
        cmocka_unit_test(exempt_namespaces_are_valid_distinct_and_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
