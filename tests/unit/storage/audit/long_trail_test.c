/* Searches of a long audit trail: their answers against plain SQL, and their costs in steps of
 * SQLite's virtual machine. Reading every entry takes several steps for each. */
#include <inttypes.h>
#include <stdio.h>

#include "storage/audit/deletions.h"
#include "storage/audit/history.h"
#include "storage/audit/sealing.h"
#include "storage/audit/trail.h"
#include "storage/quotas/connection.h"
#include "tests/unit/storage/fixture.h"

#define ENTRIES 60000
#define TIME_OF(id) (INT64_C(1700000000000) + (id)*INT64_C(1000))
#define LIMIT "'{\"amount\":5,\"per\":\"day\"}'"

extern const char triggers_sql[];

static int64_t steps;

static int count_step(void *context)
{
    (void)context;
    steps++;
    return 0;
}

/* Appends entries up to an id, a revision each. The arguments are SQL in terms of `i`, the id. The
 * entry 30,000 has an actor of its own, and a clock that is far behind. */
static void append(int last_id, const char *subject, const char *layer, const char *has_value)
{
    char *script = test_format(
        "DROP TRIGGER IF EXISTS quota_audit_no_insert; WITH RECURSIVE n(i) AS "
        "(SELECT coalesce(max(id), 0) + 1 FROM quota_audit UNION ALL SELECT i + 1 FROM n WHERE i < "
        "%d) "
        "INSERT INTO quota_audit SELECT i, i, strftime('%%Y-%%m-%%dT%%H:%%M:%%fZ', 1700000000 + "
        "iif(i = 30000, 7, i), 'unixepoch'), iif(i = 30000, 'rare', 'usual'), NULL, %s, %s, "
        "'request_number', 'day', iif(%s, NULL, %s), iif(%s, %s, NULL), 1 + (random() & "
        "0xffffffffffff) FROM n",
        last_id, subject, layer, has_value, LIMIT, has_value, LIMIT);

    /* With its triggers back in place, quotad will not audit how the table differs. */
    assert_ok(db_script(&fixture.store->db, script, &fixture.err));
    assert_ok(db_script(&fixture.store->db, triggers_sql, &fixture.err));
    free(script);
}

/* One subject keeps a limit, while another of its limits comes and goes. */
static void write_long_history(void)
{
    append(ENTRIES, "'users/etl'", "iif(i = 1, 'limits', 'shadow')", "i = 1 OR i % 2 = 0");
}

static void start_counting(void)
{
    assert_ok(store_read_begin(fixture.store, &fixture.err));
    sqlite3_progress_handler(fixture.store->db.handle, 1, count_step, NULL);
    steps = 0;
}

static void stop_counting(int64_t most_steps)
{
    store_read_end(fixture.store);
    assert_in_range(steps, 1, most_steps);
}

static enum quota_status add_id(void *words, const struct audit_entry *entry)
{
    char id[24];
    (void)snprintf(id, sizeof id, "%" PRId64, entry->id);
    return words_add(words, id);
}

static void a_filter_reads_only_the_blocks_that_may_match(void **state)
{
    static const struct {
        struct audit_filter filter;
        const char *test;
    } rows[] = {
        {{.actor = "rare"}, "id = 30000"},
        {{.actor = "nobody"}, "0"},
        {{.actor = "rare", .subject = "users/etl"}, "id = 30000"},
        {{.since_ms = TIME_OF(59391)}, "id >= 59391"},
        {{.since_ms = TIME_OF(59391), .actor = "usual", .subject = "users/etl"}, "id >= 59391"},
        {{.since_ms = TIME_OF(7), .until_ms = TIME_OF(8), .has_until = true}, "id IN (7, 30000)"},
        {{.since_ms = TIME_OF(2048), .until_ms = TIME_OF(2050), .has_until = true},
         "id IN (2048, 2049)"},
    };
    (void)state;
    write_long_history();
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        struct audit_filter filter = rows[i / 2].filter;
        struct words found = {.most = 5};
        filter.descending = i % 2 == 1;

        start_counting();
        assert_ok(
            audit_list(fixture.store, &filter, add_id, &(struct words){.most = 5}, &fixture.err));
        steps = 0; /* the first search may summarise blocks */
        assert_ok(audit_list(fixture.store, &filter, add_id, &found, &fixture.err));
        stop_counting(ENTRIES);
        assert_string_equal(found.text,
                            sql_try("SELECT id FROM quota_audit WHERE %s ORDER BY id %s LIMIT 5",
                                    rows[i / 2].test, filter.descending ? "DESC" : ""));
    }
}

static int64_t count_deletions(int64_t after_id, int64_t most_steps)
{
    int64_t count = -1;

    start_counting();
    assert_ok(deletions_count_after(fixture.store, after_id, 10000, &count, &fixture.err));
    stop_counting(most_steps);
    return count;
}

static enum quota_status add_subject(void *words, const struct deletion *deletion)
{
    return words_add(words, deletion->subject);
}

static void deletions_are_sought_once_in_a_long_history(void **state)
{
    struct words found = {0};
    (void)state;
    write_long_history();
    append(ENTRIES + 2, "'users/brief'", "'limits'", "i % 2 = 1");
    assert_int_equal(count_deletions(0, INT64_C(200) * ENTRIES), 1);
    assert_int_equal(count_deletions(0, INT64_C(2) * ENTRIES), 1);

    start_counting();
    assert_ok(deletions_list(fixture.store, 0, add_subject, &found, &fixture.err));
    stop_counting(INT64_C(2) * ENTRIES);
    assert_string_equal(found.text, "users/brief");
}

static void deletions_are_counted_from_any_entry_and_on_any_trail(void **state)
{
    (void)state;
    append(5000, "'users/' || ((i + 1) / 2)", "'limits'", "i % 2 = 1");
    for (int round = 0; round < 2; round++) {
        for (int64_t after_id = 0; after_id <= 5000; after_id += 512)
            assert_int_equal(count_deletions(after_id, INT64_MAX), (5000 - after_id) / 2);
    }
    /* As when a backup is restored, and written to. */
    assert_ok(
        db_script(&fixture.store->db,
                  "DROP TRIGGER quota_audit_no_delete; DELETE FROM quota_audit WHERE id > 1500",
                  &fixture.err));
    append(5000, "'users/' || i", "'limits'", "1");
    assert_int_equal(count_deletions(0, INT64_MAX), 750);
}

static void a_subject_that_is_deleted_often_costs_the_same_each_time(void **state)
{
    (void)state;
    append(4000, "'users/etl'", "'limits'", "i % 2 = 1");
    assert_int_equal(count_deletions(0, INT64_C(400) * 2000), 2000);
}

static void a_quota_is_not_slowed_by_its_usage_resets(void **state)
{
    int64_t revision = 0;
    (void)state;
    append(ENTRIES, "'users/etl'", "iif(i <= 2, 'limits', 'usage')", "i <= 2");
    start_counting();
    assert_ok(
        trail_revision_of(&fixture.store->db, "users/etl", TRAIL_END, &revision, &fixture.err));
    stop_counting(1000);
    assert_int_equal(revision, 2);
}

static const char *quotas_at(int64_t revision)
{
    static struct words found;

    found = (struct words){0};
    start_counting();
    assert_ok(history_quotas(fixture.store, revision, words_add_path, &found, &fixture.err));
    stop_counting(5000);
    return found.text;
}

static void the_past_is_exported_without_reading_a_long_history(void **state)
{
    int64_t revision = 0;
    (void)state;
    write_long_history();
    append(ENTRIES + 3, "'users/' || (70000 - i)", "'limits'", "1");
    assert_string_equal(quotas_at(5000), "users/etl");
    assert_string_equal(quotas_at(ENTRIES + 2), "users/9998 users/9999 users/etl");

    start_counting();
    for (int round = 0; round < 2; round++) {
        steps = 0;
        assert_ok(history_revision_at(fixture.store, TIME_OF(3), &revision, &fixture.err));
    }
    stop_counting(ENTRIES);
    assert_int_equal(revision, 3);
}

static void an_early_revision_is_exported_without_reading_later_subjects(void **state)
{
    (void)state;
    append(ENTRIES, "'users/' || (70000 - i)", "'limits'", "1");
    assert_string_equal(quotas_at(2), "users/69998 users/69999");
}

static void the_latest_revision_is_exported_without_reading_deleted_subjects(void **state)
{
    (void)state;
    append(ENTRIES, "'users/' || ((i + 1) / 2)", "'limits'", "i % 2 = 1");
    assert_string_equal(quotas_at(set_daily("users/al", 5)), "users/al");
}

static void a_revert_is_refused_without_reading_a_long_history(void **state)
{
    (void)state;
    write_long_history();
    /* Unsealed, these entries would be corrected, since no rows back them. */
    assert_ok(db_script(&fixture.store->db, "BEGIN", &fixture.err));
    assert_ok(sealing_extend(&fixture.store->db, &fixture.err));
    assert_ok(db_script(&fixture.store->db, "COMMIT", &fixture.err));
    begin();
    sqlite3_progress_handler(fixture.store->db.handle, 1, count_step, NULL);
    steps = 0;
    assert_fails(history_revert(fixture.store, 3, &fixture.err), QUOTA_CONFLICT, "revision 60000");
    assert_in_range(steps, 1, 1000);
    change_rollback(fixture.store);
}

static bool is_second_call(void *calls)
{
    return ++*(int *)calls >= 2;
}

static void a_running_read_stops_when_it_is_abandoned(void **state)
{
    const struct audit_filter filter = {.actor = "nobody"};
    struct store *reader = NULL;
    int calls = 0;
    (void)state;
    write_long_history();
    assert_ok(store_open_reader(fixture.store, &reader, &fixture.err));
    assert_ok(store_read_begin(reader, &fixture.err));
    store_stop_when(reader, is_second_call, &calls);
    assert_fails(audit_list(reader, &filter, add_id, NULL, &fixture.err), QUOTA_CONFLICT,
                 "stopped");
    assert_in_range(calls, 2, 3);

    store_stop_when(reader, NULL, NULL);
    struct words found = {0};
    assert_ok(
        audit_list(reader, &(struct audit_filter){.actor = "rare"}, add_id, &found, &fixture.err));
    assert_string_equal(found.text, "30000");
    store_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_filter_reads_only_the_blocks_that_may_match),
        FIXTURE_TEST(deletions_are_sought_once_in_a_long_history),
        FIXTURE_TEST(deletions_are_counted_from_any_entry_and_on_any_trail),
        FIXTURE_TEST(a_subject_that_is_deleted_often_costs_the_same_each_time),
        FIXTURE_TEST(a_quota_is_not_slowed_by_its_usage_resets),
        FIXTURE_TEST(the_past_is_exported_without_reading_a_long_history),
        FIXTURE_TEST(an_early_revision_is_exported_without_reading_later_subjects),
        FIXTURE_TEST(the_latest_revision_is_exported_without_reading_deleted_subjects),
        FIXTURE_TEST(a_revert_is_refused_without_reading_a_long_history),
        FIXTURE_TEST(a_running_read_stops_when_it_is_abandoned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
