#include "api/core/query.h"

#include "tests/support/test.h"

static void parameters_are_decoded(void **state)
{
    struct query query;
    struct quota_error err;
    (void)state;
    assert_int_equal(query_parse(text_of("&%75ser=a+b%2Bc=d&dry_run&at=1970-01-01T01:00:01+01:00&"),
                                 "at user dry_run size", &query, &err),
                     QUOTA_OK);
    assert_string_equal(query_get(&query, "user"), "a b+c=d");
    assert_true(text_equal(query_get_raw(&query, "user"), text_of("a+b%2Bc=d")));

    bool dry_run = false;
    assert_int_equal(query_bool(&query, "dry_run", &dry_run, &err), QUOTA_OK);
    assert_true(dry_run);
    assert_int_equal(query_bool(&query, "user", &dry_run, &err), QUOTA_INVALID);

    int64_t number = 7;
    assert_int_equal(query_integer(&query, "size", 0, 9, &number, &err), QUOTA_OK);
    assert_int_equal(number, 7);
    assert_int_equal(query_instant(&query, "at", &number, &err), QUOTA_OK);
    assert_int_equal(number, 1000);
}

static void a_bad_query_is_refused_with_its_cause(void **state)
{
    static const char *const rows[][2] = {
        {"use=a", "unknown query parameter 'use'; this route takes: user table"},
        {"user+table=a", "unknown"},
        {"=a", "unknown"},
        {"user=a&user=a", "'user' is repeated"},
        {"user=50%", "%25"},
        {"user=%4", "%25"},
        {"user=%zz", "%25"},
        {"user=a%00", "NUL"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct query query;
        struct quota_error err;
        assert_int_equal(query_parse(text_of(rows[i][0]), "user table", &query, &err),
                         QUOTA_INVALID);
        assert_contains(err.message, rows[i][1]);
    }
}

static void the_longest_query_fits_and_no_longer(void **state)
{
    struct query query;
    struct quota_error err;
    char *raw = test_format("a=%*d", QUERY_MAX_BYTES - 1, 1);
    (void)state;
    assert_int_equal(query_parse((struct text){raw, QUERY_MAX_BYTES}, "a", &query, &err), QUOTA_OK);
    assert_int_equal(strlen(query_get(&query, "a")), QUERY_MAX_BYTES - 2);
    assert_int_equal(query_parse(text_of(raw), "a", &query, &err), QUOTA_INVALID);
    free(raw);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_are_decoded),
        cmocka_unit_test(a_bad_query_is_refused_with_its_cause),
        cmocka_unit_test(the_longest_query_fits_and_no_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
