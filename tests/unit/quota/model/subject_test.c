#include "quota/model/subject.h"

#include "tests/support/test.h"

static void assert_path(const struct subject *subject, const char *expected)
{
    char path[SUBJECT_PATH_SIZE];
    assert_int_equal(subject_path(subject, path), strlen(expected));
    assert_string_equal(path, expected);
}

static void paths_come_back_canonical(void **state)
{
    static const struct {
        const char *path, *canonical;
    } rows[] = {
        {"users/alice", "users/alice"},
        {"users/%2A", "users/*"},
        {"tables/t", "tables/default:t"},
        {"tables/*", "tables/*"},
        {"tables/n%3At", "tables/n:t"},
        {"users/*/tables/t", "users/*/tables/default:t"},
        {"users/tables/namespaces/users", "users/tables/namespaces/users"},
        {"users/hbase%2frs1%40EXAMPLE.COM", "users/hbase%2Frs1@EXAMPLE.COM"},
        {"groups/a%20b%25%3F%23+", "groups/a%20b%25%3F%23+"},
        {"users/%252F", "users/%252F"},
        {"users/zo%C3%AB", "users/zoë"},
        {"servers/rs1:16020", "servers/rs1:16020"},
        {"namespaces/...", "namespaces/..."},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct subject subject;
        struct quota_error err;
        if (subject_parse(text_of(rows[i].path), &subject, &err) != QUOTA_OK)
            test_abort("%s: %s", rows[i].path, err.message);
        assert_path(&subject, rows[i].canonical);
    }
}

static void bad_paths_name_their_fault(void **state)
{
    static const struct {
        const char *path, *cause;
    } rows[] = {
        {"", "empty"},
        {"users", "not a subject"},
        {"user/a", "not a subject"},
        {"users/", "no name"},
        {"users/a/", "no name"},
        {"users//tables/t", "empty"},
        {"users/hbase/rs1", "%2F"},
        {"users/a/tables/t/namespaces/n", "both a table and a namespace"},
        {"groups/g/tables/t", "both a group and a table"},
        {"users/a/tables/*", "users/a covers"},
        {"users/100%", "%25"},
        {"users/%zz", "%25"},
        {"users/a%00b", "control"},
        {"users/a%0A", "control"},
        {"users/a%7F", "control"},
        {"users/a%C2%85", "control"},
        {"users/a%FF", "UTF-8"},
        {"users/%C0%AF", "UTF-8"},
        {"users/%20a", "space"},
        {"users/a%20", "space"},
        {"users/..", "URLs"},
        {"users/a*", "has a *"},
        {"tables/n:*", "has a *"},
        {"tables/a:b:c", "colon"},
        {"tables/:t", "its namespace \"\" is empty"},
        {"tables/n:", "its name \"\" is empty"},
        {"tables/n:.", "URLs"},
        {"namespaces/a:b", "colon"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct subject subject;
        struct quota_error err;
        if (subject_parse(text_of(rows[i].path), &subject, &err) != QUOTA_INVALID)
            test_abort("%s was accepted", rows[i].path);
        assert_contains(err.message, rows[i].cause);
    }
}

static void the_longest_names_fit_and_longer_ones_are_refused(void **state)
{
    char marks[2000];
    char path[SUBJECT_PATH_SIZE];
    struct subject subject;
    struct subject again;
    struct quota_error err;

    (void)state;
    memset(marks, '#', sizeof marks);
    char *table = test_format("%.255s:%.255s", marks, marks);
    struct text names[LEVEL_COUNT] = {[LEVEL_USER] = {marks, 255}, [LEVEL_TABLE] = text_of(table)};
    assert_int_equal(subject_from_names(names, &subject, &err), QUOTA_OK);
    subject_path(&subject, path);
    assert_int_equal(subject_parse(text_of(path), &again, &err), QUOTA_OK);
    assert_string_equal(again.within, table);
    free(table);

    static const int lengths[] = {256, 511, 512, 2000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        char *long_path = test_format("tables/n:%.*s", lengths[i], marks);
        assert_int_equal(subject_parse(text_of(long_path), &subject, &err), QUOTA_INVALID);
        assert_contains(err.message, "too long");
        free(long_path);
    }
}

static void subjects_are_built_from_names(void **state)
{
    /* In the order user, group, table, namespace, server. */
    static const struct {
        const char *names[LEVEL_COUNT], *path, *namespace_or_cause;
    } rows[] = {
        {{"a", "", "", "", ""}, "users/a", ""},
        {{"a", "", "t", "", ""}, "users/a/tables/default:t", "default"},
        {{"*", "", "n:t", "n", ""}, "users/*/tables/n:t", "n"},
        {{"a", "", "", "n", ""}, "users/a/namespaces/n", "n"},
        {{"", "", "*", "", ""}, "tables/*", ""},
        {{"", "", "", "*", ""}, "namespaces/*", "*"},
        {{"", "", "t", "n", ""}, NULL, "\"default:t\" is not in namespace \"n\""},
        {{"a", "g", "", "", ""}, NULL, "both a user and a group"},
        {{"", "", "t", "", "s"}, NULL, "both a table and a server"},
        {{"", "", "", "", ""}, NULL, "needs a subject"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct text names[LEVEL_COUNT];
        struct subject subject;
        struct quota_error err;
        for (int level = 0; level < LEVEL_COUNT; level++)
            names[level] = text_of(rows[i].names[level]);
        enum quota_status status = subject_from_names(names, &subject, &err);
        assert_int_equal(status, rows[i].path != NULL ? QUOTA_OK : QUOTA_INVALID);
        if (rows[i].path == NULL) {
            assert_contains(err.message, rows[i].namespace_or_cause);
            continue;
        }
        assert_path(&subject, rows[i].path);
        assert_true(text_equal(subject_name(&subject, LEVEL_NAMESPACE),
                               text_of(rows[i].namespace_or_cause)));
    }
}

static void a_check_spells_the_rules_that_cover_it(void **state)
{
    static const char *const paths[] = {
        "users/a%2Fb", "users/*/tables/n:t%20t", "users/a%2Fb/namespaces/n",
        "groups/g",    "tables/n:t%20t",         "tables/*",
        "servers/s",
    };
    const struct text names[LEVEL_COUNT] = {text_of("a/b"), text_of("g"), text_of("t t"),
                                            text_of("n"), text_of("s")};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char path[SUBJECT_PATH_SIZE];
        struct subject subject;
        struct quota_error err;
        assert_int_equal(subject_parse(text_of(paths[i]), &subject, &err), QUOTA_OK);
        assert_int_equal(subject_path_for(subject.shape, names, path), strlen(paths[i]));
        assert_string_equal(path, paths[i]);
    }
}

static void every_byte_is_judged_wherever_it_stands(void **state)
{
    (void)state;
    for (size_t length = 1; length <= 25; length++) {
        for (size_t at = 0; at < length; at++) {
            for (int byte = 0; byte < 256; byte++) {
                char name[25];
                struct quota_error err;
                memset(name, 'n', sizeof name);
                name[at] = (char)byte;
                bool is_bad = byte < ' ' || byte > '~' || byte == '*' || byte == ':' ||
                              (byte == ' ' && (at == 0 || at == length - 1)) ||
                              (byte == '.' && length == 1);
                if (is_bad !=
                    (subject_check_namespace((struct text){name, length}, &err) != QUOTA_OK))
                    fail_msg("byte %d at %zu of %zu", byte, at, length);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_come_back_canonical),
        cmocka_unit_test(bad_paths_name_their_fault),
        cmocka_unit_test(the_longest_names_fit_and_longer_ones_are_refused),
        cmocka_unit_test(subjects_are_built_from_names),
        cmocka_unit_test(a_check_spells_the_rules_that_cover_it),
        cmocka_unit_test(every_byte_is_judged_wherever_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
