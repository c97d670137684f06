#include "storage/audit/history.h"
#include "storage/quotas/stored_settings.h"
#include "tests/support/document.h"
#include "tests/unit/storage/fixture.h"
#include "tests/unit/storage/random_edit.h"

#define WRITES 80

static const char *const paths[] = {"servers/*", "users/a", "users/a/tables/n:t"};

struct state {
    struct document documents[COUNT_OF(paths)];
};

static enum quota_status revert(int64_t revision)
{
    begin();
    enum quota_status status = history_revert(fixture.store, revision, &fixture.err);
    if (status == QUOTA_OK)
        commit();
    change_rollback(fixture.store);
    return status;
}

static void assert_stored(const struct state *wanted)
{
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct document document = stored(paths[i]);
        assert_true(document_equal(&document, &wanted->documents[i]));
        document_clear(&document);
    }
}

struct comparison {
    const struct state *wanted;
    size_t shown;
};

static enum quota_status compare(void *context, struct document *document)
{
    struct comparison *comparison = context;

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const struct document *wanted = &comparison->wanted->documents[i];
        if (strcmp(paths[i], document->path) == 0) {
            assert_true(document_equal(document, wanted));
            assert_int_equal(document->revision, wanted->revision);
            comparison->shown++;
        }
    }
    return QUOTA_OK;
}

static void assert_history(int64_t revision, const struct state *wanted)
{
    struct comparison comparison = {wanted, 0};
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        count += !document_is_empty(&wanted->documents[i]);
    assert_ok(store_read_begin(fixture.store, &fixture.err));
    assert_ok(history_quotas(fixture.store, revision, compare, &comparison, &fixture.err));
    store_read_end(fixture.store);
    assert_int_equal(comparison.shown, count);
}

static void random_writes_are_kept_remembered_and_undone_exactly(void **state)
{
    (void)state;
    static struct state states[WRITES + 1];
    struct rng rng = rng_seeded(6);

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        states[0].documents[i] = daily(paths[i], -1);
    for (int revision = 1; revision <= WRITES; revision++) {
        struct document *documents = states[revision].documents;
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            assert_ok(
                document_copy(&states[revision - 1].documents[i], &documents[i], &fixture.err));
        begin();
        for (int put = 0; put < 2; put++) {
            struct document *document = &documents[rng_below(&rng, COUNT_OF(paths))];
            random_edit(&rng, document);
            assert_ok(quotas_put(fixture.store, document, &fixture.err));
        }
        assert_int_equal(commit(), revision);
        assert_stored(&states[revision]);
    }
    for (int revision = WRITES; revision >= 0; revision--) {
        assert_history(revision, &states[revision]);
        assert_stored(&states[revision]);
        if (revision > 0)
            assert_ok(revert(revision));
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            document_clear(&states[revision].documents[i]);
    }
}

static void a_revert_conflicts_only_over_what_it_wrote(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    set_daily("users/a", 6);
    set_daily("users/b", 1);
    assert_fails(revert(1), QUOTA_CONFLICT,
                 "request_number of users/a has changed since, last in revision 2");
    assert_ok(revert(2));
    assert_fails(revert(2), QUOTA_CONFLICT, "revision 4");
    assert_int_equal(amount_in_force("a"), 5);
    assert_int_equal(amount_in_force("b"), 1);
    assert_fails(revert(0), QUOTA_NOT_FOUND, "no revision 0");
    assert_fails(revert(5), QUOTA_NOT_FOUND, "the latest is 4");
}

static void one_revert_undoes_a_careless_statement(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    set_daily("users/b", 6);
    sql("UPDATE quota SET amount = 0");
    assert_ok(revert(3));
    assert_string_equal(sql("SELECT amount FROM quota"), "5 6");
}

static void resets_and_ended_overrides_cannot_be_undone(void **state)
{
    (void)state;
    struct subject subject = subject_at("users/a");

    sql("INSERT INTO quota(user, layer, type, amount, until) VALUES ('a', 'override', "
        "'concurrency', 1, '2030-01-01'); DELETE FROM quota");
    begin();
    assert_ok(change_reset_usage(fixture.store, &subject, &fixture.err));
    commit();
    assert_fails(revert(3), QUOTA_CONFLICT, "nothing to undo");
    assert_fails(revert(2), QUOTA_CONFLICT, "nothing to undo");
}

static void settings_have_a_past_too(void **state)
{
    (void)state;
    struct settings settings;

    sql("UPDATE quota_settings SET enforcement = 'off', exempt_namespaces = '[]'; UPDATE "
        "quota_settings SET exceed = 1");
    assert_ok(revert(1));
    assert_string_equal(sql("SELECT * FROM quota_settings"), "on|1|10|[\"hbase\"]");

    assert_ok(store_read_begin(fixture.store, &fixture.err));
    assert_ok(history_settings(fixture.store, 1, &settings, &fixture.err));
    assert_int_equal(settings.enforcement, ENFORCEMENT_OFF);
    assert_int_equal(settings.exempt_count, 0);
    assert_false(settings.exceed);
}

static void times_and_revisions_lead_to_each_other(void **state)
{
    (void)state;
    static const int64_t revisions[] = {0, 1, 1, 2, 2};
    int64_t found = 0;

    fixture.now_ms = START_MS + 1;
    set_daily("users/a", 5);
    fixture.now_ms = START_MS + 3;
    set_daily("users/a", 6);
    assert_ok(store_read_begin(fixture.store, &fixture.err));
    for (size_t i = 0; i < COUNT_OF(revisions); i++) {
        assert_ok(history_revision_at(fixture.store, START_MS + (int64_t)i, &found, &fixture.err));
        assert_int_equal(found, revisions[i]);
    }
    assert_ok(history_time_of(fixture.store, 2, &found, &fixture.err));
    assert_int_equal(found, START_MS + 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(random_writes_are_kept_remembered_and_undone_exactly),
        FIXTURE_TEST(a_revert_conflicts_only_over_what_it_wrote),
        FIXTURE_TEST(one_revert_undoes_a_careless_statement),
        FIXTURE_TEST(resets_and_ended_overrides_cannot_be_undone),
        FIXTURE_TEST(settings_have_a_past_too),
        FIXTURE_TEST(times_and_revisions_lead_to_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
