#include "api/admin/filter.h"

#include "tests/support/test.h"

static struct quota_error err;

static enum quota_status create(const char *raw, struct filter **out)
{
    struct query query;
    assert_int_equal(query_parse(text_of(raw), "user group table namespace regex", &query, &err),
                     QUOTA_OK);
    return filter_create(&query, out, &err);
}

static enum quota_status match(struct filter *filter, const char *path, bool *matches)
{
    struct subject subject;
    assert_int_equal(subject_parse(text_of(path), &subject, &err), QUOTA_OK);
    return filter_match(filter, &subject, matches, &err);
}

static void a_subject_must_have_each_name_whole(void **state)
{
    static const struct {
        const char *query, *path;
        bool matches;
    } rows[] = {
        {"user=&table=", "groups/g", true},
        {"user=a", "users/a/tables/t", true},
        {"user=a", "users/ab", false},
        {"user=a", "users/*", false},
        {"user=*", "users/*/namespaces/n", true},
        {"user=a&table=t", "users/a", false},
        {"table=t", "tables/default:t", true},
        {"table=t", "tables/n:t", false},
        {"table=*", "tables/*", true},
        {"namespace=n", "users/a/tables/n:t", true},
        {"regex&user=.*", "tables/t", false},
        {"regex&user=a|b", "users/ab", false},
        {"regex&user=a|ab", "users/ab", true},
        {"regex&user=caf.", "users/caf%C3%A9", true},
        {"regex&table=t\\d", "tables/t1", true},
        {"regex&table=default:t.", "tables/t1", true},
        {"regex&table=t\\d", "tables/n:t1", false},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct filter *filter = NULL;
        bool matches = false;
        assert_int_equal(create(rows[i].query, &filter), QUOTA_OK);
        assert_int_equal(match(filter, rows[i].path, &matches), QUOTA_OK);
        if (matches != rows[i].matches)
            test_abort("?%s is wrong about %s", rows[i].query, rows[i].path);
        filter_destroy(filter);
    }
}

static void a_bad_filter_is_refused_with_its_cause(void **state)
{
    static const char *const rows[][2] = {
        {"user=a*", "regex=true"},
        {"table=a:b:c", "table"},
        {"regex&group=(", "group '(' is not a regular expression"},
        {"regex&user=%FF", "UTF-8"},
        {"regex=maybe", "true or false"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct filter *filter = NULL;
        assert_int_equal(create(rows[i][0], &filter), QUOTA_INVALID);
        assert_null(filter);
        assert_contains(err.message, rows[i][1]);
    }
}

/* How many times the name is tried before the filter gives up, to at most `tries`. */
static int count_tries(const char *query, const char *path, int tries)
{
    struct filter *filter = NULL;
    bool matches = false;
    int done = 0;
    assert_int_equal(create(query, &filter), QUOTA_OK);
    while (done < tries && match(filter, path, &matches) == QUOTA_OK)
        done++;
    filter_destroy(filter);
    return done;
}

static void patterns_share_an_allowance_of_steps(void **state)
{
    static const char *const explosive = "regex&user=(a|a)*";
    (void)state;
    assert_int_equal(count_tries(explosive, "users/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab", 9), 0);
    assert_contains(err.message, "too many steps");
    assert_in_range(count_tries(explosive, "users/aaaaaaaaaaaaab", 1000), 1, 999);
    assert_int_equal(count_tries("regex&user=.*etl.*x.*", "users/team-etl-nightly-2030", 50000),
                     50000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_subject_must_have_each_name_whole),
        cmocka_unit_test(a_bad_filter_is_refused_with_its_cause),
        cmocka_unit_test(patterns_share_an_allowance_of_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
