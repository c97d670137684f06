#include "storage/quotas/expiry.h"
#include "tests/unit/storage/fixture.h"

static const char *const everyone[] = {
    "groups/g",
    "namespaces/*",
    "namespaces/n",
    "servers/s",
    "tables/*",
    "tables/default:t",
    "tables/n:t",
    "users/*",
    "users/*/tables/n:t",
    "users/a",
    "users/a-b",
    "users/a/namespaces/n",
    "users/a/tables/default:t",
    "users/a/tables/n:t",
    "users/a0",
};

static void add_everyone(void)
{
    begin();
    for (size_t i = 0; i < COUNT_OF(everyone); i++)
        put_daily(everyone[i], 5);
    assert_int_equal(commit(), 1);
}

static const char *list(const struct quota_filter *filter, int most)
{
    static struct words paths;

    paths = (struct words){.most = most};
    assert_ok(store_read_begin(fixture.store, &fixture.err));
    assert_ok(quotas_list(fixture.store, filter, words_add_path, &paths, &fixture.err));
    store_read_end(fixture.store);
    return paths.text;
}

static void awkward_names_stay_text(void **state)
{
    (void)state;
    static const char *const paths[] = {
        "users/a%2Fb%25%3F%23%20c",         "users/');--\"\\", "users/007", "users/%252F",
        "users/\xc3\xa9/tables/n%2F:t%20t", "groups/1e3",
    };

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        set_daily(paths[i], 5);
        struct document document = stored(paths[i]);
        assert_int_equal(document.count, 1);
        assert_string_equal(sql("SELECT subject FROM quota_audit ORDER BY id DESC LIMIT 1"),
                            paths[i]);
        document_clear(&document);
    }
}

static void a_write_that_changes_nothing_is_no_revision(void **state)
{
    (void)state;
    assert_int_equal(set_daily("users/a", 5), 1);
    sql("UPDATE quota SET burst = 5");
    assert_int_equal(set_daily("users/a", 5), 1);
    assert_int_equal(set_daily("users/b", -1), 1);
    assert_int_equal(set_daily("users/b", 1), 2);
    assert_string_equal(sql("SELECT count(*) FROM quota_audit"), "2");

    struct document document = stored("users/a");
    assert_int_equal(document.revision, 1);
    document_clear(&document);
}

static void an_invalid_document_is_refused(void **state)
{
    (void)state;
    struct document document = daily("groups/g", 5);

    document.bypass = true;
    begin();
    assert_fails(quotas_put(fixture.store, &document, &fixture.err), QUOTA_INVALID, "bypass");
    document_clear(&document);
}

static void filters_match_whole_names(void **state)
{
    (void)state;
    static const struct {
        const char *names[LEVEL_COUNT], *after, *wanted;
    } cases[] = {
        {{[LEVEL_USER] = "a"},
         NULL,
         "users/a users/a/namespaces/n users/a/tables/default:t users/a/tables/n:t"},
        {{[LEVEL_USER] = "a"},
         "users/a/namespaces/n",
         "users/a/tables/default:t users/a/tables/n:t"},
        {{[LEVEL_USER] = "*"}, NULL, "users/* users/*/tables/n:t"},
        {{[LEVEL_GROUP] = "g"}, NULL, "groups/g"},
        {{[LEVEL_TABLE] = "t"}, NULL, "tables/default:t users/a/tables/default:t"},
        {{[LEVEL_TABLE] = "*"}, NULL, "tables/*"},
        {{[LEVEL_NAMESPACE] = "n"},
         "namespaces/n",
         "tables/n:t users/*/tables/n:t users/a/namespaces/n users/a/tables/n:t"},
        {{[LEVEL_USER] = "a", [LEVEL_NAMESPACE] = "n"},
         NULL,
         "users/a/namespaces/n users/a/tables/n:t"},
        {{[LEVEL_USER] = "a", [LEVEL_GROUP] = "g"}, NULL, ""},
        {{[LEVEL_USER] = "a*"}, NULL, ""},
    };

    add_everyone();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct quota_filter filter = {.after = cases[i].after};
        for (size_t level = 0; level < LEVEL_COUNT; level++)
            filter.names[level] = text_of(cases[i].names[level] ? cases[i].names[level] : "");
        assert_string_equal(list(&filter, 0), cases[i].wanted);
    }
}

static void pages_follow_one_another(void **state)
{
    (void)state;
    add_everyone();
    for (size_t i = 0; i < COUNT_OF(everyone); i++)
        assert_string_equal(list(&(struct quota_filter){.after = i ? everyone[i - 1] : NULL}, 1),
                            everyone[i]);
    assert_string_equal(list(&(struct quota_filter){.after = "users/a0"}, 1), "");
}

static void a_cascade_takes_what_names_the_subject(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        bool cascade;
        int64_t deleted;
    } cases[] = {
        {"users/a", false, 1},
        {"users/a", true, 4},
        {"tables/n:t", true, 3},
        {"namespaces/n", true, 5},
        {"users/a/namespaces/n", true, 2},
        {"users/a/tables/t", true, 1},
        {"groups/g", true, 1},
        {"users/b", true, 0},
    };

    add_everyone();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct subject subject = subject_at(cases[i].path);
        int64_t deleted = -1;
        begin();
        assert_ok(quotas_delete(fixture.store, &subject, cases[i].cascade, &deleted, &fixture.err));
        assert_int_equal(deleted, cases[i].deleted);
        change_rollback(fixture.store);
    }
}

static bool is_group(void *context, const char *path)
{
    (void)context;
    return strncmp(path, "groups/", 7) == 0;
}

static void pruning_takes_unusable_subjects_too(void **state)
{
    (void)state;
    add_everyone();
    sql("INSERT INTO quota(user, type, amount) VALUES ('..', 'concurrency', 1)");
    begin();
    assert_ok(quotas_prune(fixture.store, false, is_group, NULL, &fixture.err));
    commit();
    assert_string_equal(sql("SELECT subject FROM quota"), "groups/g");
}

static bool has_server_rate(void)
{
    bool found = false;

    begin();
    assert_ok(quotas_have_server_rate(fixture.store, &found, &fixture.err));
    change_rollback(fixture.store);
    return found;
}

static void slots_and_trials_are_not_server_rates(void **state)
{
    (void)state;
    sql("INSERT INTO quota(server, layer, type, per, amount) VALUES "
        "('s', 'limits', 'concurrency', '', 1), ('s', 'shadow', 'read_size', 'sec', 1)");
    set_daily("users/a", 5);
    assert_false(has_server_rate());
    set_daily("servers/*", 5);
    assert_true(has_server_rate());
}

static int64_t sweep(int64_t after_ms)
{
    int64_t deleted = -1;

    assert_ok(expiry_sweep(fixture.store, START_MS + after_ms, &deleted, &fixture.err));
    return deleted;
}

static void overrides_are_swept_at_their_instant(void **state)
{
    (void)state;
    sql("INSERT INTO quota(user, layer, type, amount, until) VALUES "
        "('a', 'override', 'concurrency', 1, '2030-01-01T00:00:00.007Z'), "
        "('b', 'override', 'concurrency', 1, '2030-01-01T01:00:01+01:00')");
    assert_int_equal(sweep(6), 0);
    assert_int_equal(sweep(7), 1);
    assert_int_equal(sweep(999), 0);
    assert_int_equal(sweep(1000), 1);
    assert_string_equal(sql("SELECT revision, actor, subject FROM quota_audit WHERE after IS NULL"),
                        "2|expiry|users/a 3|expiry|users/b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(awkward_names_stay_text),
        FIXTURE_TEST(a_write_that_changes_nothing_is_no_revision),
        FIXTURE_TEST(an_invalid_document_is_refused),
        FIXTURE_TEST(filters_match_whole_names),
        FIXTURE_TEST(pages_follow_one_another),
        FIXTURE_TEST(a_cascade_takes_what_names_the_subject),
        FIXTURE_TEST(pruning_takes_unusable_subjects_too),
        FIXTURE_TEST(slots_and_trials_are_not_server_rates),
        FIXTURE_TEST(overrides_are_swept_at_their_instant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
