/* Costs that must not grow with the table, counted in SQLite's own instructions. */
#include "storage/audit/history.h"
#include "storage/audit/seal.h"
#include "storage/quotas/connection.h"
#include "storage/quotas/expiry.h"
#include "tests/unit/storage/fixture.h"

static int count_step(void *context)
{
    ++*(int64_t *)context;
    return 0;
}

static enum quota_status stop_at_entry(void *context, const struct audit_entry *entry)
{
    (void)context;
    (void)entry;
    return STORE_STOP;
}

static void read_a_little(void)
{
    struct store *store = fixture.store;
    struct position end;
    bool found = false;

    assert_ok(store_read_begin(store, &fixture.err));
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        struct quota_filter filter = {0};
        filter.names[level] = text_of("z");
        assert_ok(quotas_list(store, &filter, words_add_path, &(struct words){0}, &fixture.err));
    }
    assert_ok(quotas_list(store, &(struct quota_filter){.after = "users/y"}, words_add_path,
                          &(struct words){.most = 1}, &fixture.err));
    assert_ok(audit_list(store, &(struct audit_filter){.descending = true}, stop_at_entry, NULL,
                         &fixture.err));
    assert_ok(audit_list(store, &(struct audit_filter){.subject = "users/z"}, stop_at_entry, NULL,
                         &fixture.err));
    assert_ok(audit_position(store, &end, &fixture.err));
    assert_ok(seal_require_backing(store, end.id - 1, end.id, &fixture.err));
    assert_ok(quotas_have_server_rate(store, &found, &fixture.err));
    store_read_end(store);
}

static int64_t cost_of_everyday_work(void)
{
    static const char *const cascades[] = {"users/z", "tables/z", "namespaces/z",
                                           "users/z/namespaces/z"};
    int64_t steps = 0;
    int64_t deleted = 0;

    assert_ok(seal_catch_up(fixture.store, &(struct seal_sight){0}, &fixture.err));
    catch_up();
    sqlite3_progress_handler(fixture.store->db.handle, 1, count_step, &steps);
    set_daily("users/z", 5);
    int64_t revision = set_daily("users/z", 6);
    read_a_little();
    begin();
    assert_ok(history_revert(fixture.store, revision, &fixture.err));
    for (size_t i = 0; i < COUNT_OF(cascades); i++) {
        struct subject subject = subject_at(cascades[i]);
        assert_ok(quotas_delete(fixture.store, &subject, true, &deleted, &fixture.err));
    }
    assert_ok(change_commit(fixture.store, NULL, &fixture.err));
    catch_up();
    assert_ok(seal_catch_up(fixture.store, &(struct seal_sight){0}, &fixture.err));
    assert_ok(expiry_sweep(fixture.store, fixture.now_ms, &deleted, &fixture.err));
    sqlite3_progress_handler(fixture.store->db.handle, 0, NULL, NULL);
    return steps;
}

static void everyday_work_costs_the_same_on_a_large_table(void **state)
{
    (void)state;
    cost_of_everyday_work(); /* prepares the statements */
    int64_t small = cost_of_everyday_work();

    sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) "
        "INSERT INTO quota(user, table_name, layer, type, amount, until) "
        "SELECT 'u' || i, 'n:' || i, 'override', 'concurrency', 1, '2040-01-01' FROM n");
    int64_t large = cost_of_everyday_work();
    assert_true(small > 1000);
    assert_in_range(large, small / 2, small + 500);
    assert_int_equal(refresh_report(fixture.refresh)->full_reloads, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(everyday_work_costs_the_same_on_a_large_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
