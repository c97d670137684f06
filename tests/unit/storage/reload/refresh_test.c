#include <stdio.h>

#include "storage/quotas/connection.h"
#include "tests/support/rng.h"
#include "tests/support/shell.h"
#include "tests/unit/storage/fixture.h"

static const struct refresh_report *report(void)
{
    return refresh_report(fixture.refresh);
}

static void back_up(void)
{
    shell_output("cd '%s' && sqlite3 quota.db '.backup backup.db'", fixture.folder);
}

static void reset_usage(const char *path)
{
    struct subject subject = subject_at(path);

    begin();
    assert_ok(change_reset_usage(fixture.store, &subject, &fixture.err));
    commit();
}

static void edits_arrive_without_a_full_reload(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    set_daily("users/b", 5);
    sql("UPDATE quota SET user = 'c', amount = 7 WHERE user = 'a'");
    assert_int_equal(amount_in_force("a"), 5);
    catch_up();
    catch_up();
    assert_int_equal(amount_in_force("a"), -1);
    assert_int_equal(amount_in_force("c"), 7);
    assert_int_equal(report()->position.revision, 3);
    assert_int_equal(report()->reloads, 4);
    assert_int_equal(report()->full_reloads, 1);
}

/* Neighbours are read in one pass over the table, which must not blur one into the next. */
static void edits_in_any_order_leave_the_cache_as_the_table_is(void **state)
{
    (void)state;
    enum { USERS = 12 };
    struct rng rng = rng_seeded(11);
    int64_t amounts[USERS];
    char path[32];

    memset(amounts, -1, sizeof amounts);
    for (int round = 0; round < 40; round++) {
        begin();
        for (int edit = 0, user = 0; edit < 10; edit++) {
            user = (user + (int)rng_below(&rng, rng_percent(&rng, 70) ? 2 : USERS)) % USERS;
            amounts[user] = rng_between(&rng, -1, 2);
            snprintf(path, sizeof path, "users/u%d", user);
            put_daily(path, amounts[user]);
        }
        commit();
        for (int user = 0; user < USERS; user++) {
            snprintf(path, sizeof path, "u%d", user);
            assert_int_equal(amount_in_force(path), amounts[user]);
        }
    }
    assert_int_equal(report()->full_reloads, 1);
}

static void a_path_too_long_to_use_is_skipped_between_its_neighbours(void **state)
{
    (void)state;
    sql("INSERT INTO quota(user, type, per, amount) VALUES ('a', 'request_number', 'day', 1), "
        "('a' || hex(zeroblob(4000)), 'request_number', 'day', 2), "
        "('b', 'request_number', 'day', 3)");
    catch_up();
    assert_int_equal(amount_in_force("a"), 1);
    assert_int_equal(amount_in_force("b"), 3);
    assert_int_equal(report()->skipped_rows, 1);

    sql("DELETE FROM quota WHERE amount = 2");
    catch_up();
    assert_int_equal(report()->skipped_rows, 0);
}

static void a_backup_is_noticed_however_it_is_put_back(void **state)
{
    (void)state;
    static const char *const ways[] = {
        "sqlite3 quota.db '.restore backup.db'",
        "mv backup.db quota.db",
        "rm quota.db* && cp backup.db quota.db",
        "cp backup.db quota.db",
    };

    set_daily("users/kept", 50);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        int64_t revision = set_daily("users/a", 5);
        back_up();
        set_daily("users/a", 6);
        set_daily("users/b", 6);
        int64_t left = charge("kept");
        catch_up(); /* a quiet tick, which cp onto the live file needs */
        shell_output("cd '%s' && sleep 0.02 && %s", fixture.folder, ways[i]);

        catch_up();
        assert_int_equal(amount_in_force("a"), 5);
        assert_int_equal(amount_in_force("b"), -1);
        assert_int_equal(charge("kept"), left - 1);
        assert_int_equal(set_daily("users/a", 7), revision + 1);
        assert_string_equal(sql("PRAGMA integrity_check"), "ok");
        assert_string_equal(sql("SELECT amount FROM quota"), "7 50");
    }
}

static void the_old_log_is_not_applied_to_a_new_file(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    back_up();
    set_daily("users/a", 6);
    shell_output("cd '%s' && mv backup.db quota.db", fixture.folder);
    catch_up();
    assert_int_equal(amount_in_force("a"), 5);
}

static void a_backup_mends_a_file_that_was_damaged_in_use(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    back_up();
    catch_up();
    set_daily("users/a", 6);
    shell_output("cd '%s' && sleep 0.02 && seq 30000 | dd of=quota.db conv=notrunc",
                 fixture.folder);
    assert_fails(try_catch_up(), QUOTA_STORAGE, "damaged");
    assert_fails(try_catch_up(), QUOTA_STORAGE, "damaged");
    assert_int_equal(amount_in_force("a"), 6);
    shell_output("cd '%s' && mv backup.db quota.db", fixture.folder);
    catch_up();
    assert_int_equal(amount_in_force("a"), 5);
    assert_string_equal(sql("PRAGMA integrity_check"), "ok");
}

static void a_reused_revision_is_told_apart_by_its_stamp(void **state)
{
    (void)state;
    back_up();
    set_daily("users/a", 5);
    shell_output("cd '%s' && sqlite3 quota.db '.restore backup.db'", fixture.folder);
    sql("INSERT INTO quota(user, type, per, amount) VALUES ('b', 'read_number', 'day', 1)");
    catch_up();
    assert_int_equal(report()->position.revision, 1);
    assert_int_equal(amount_in_force("a"), -1);
    assert_int_equal(amount_in_force("b"), 1);
}

static void a_reset_is_applied_once_and_never_by_a_full_reload(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    charge("a");
    reset_usage("users/a");
    assert_int_equal(charge("a"), 4);
    back_up();
    set_daily("users/b", 5);
    shell_output("cd '%s' && mv backup.db quota.db", fixture.folder);
    catch_up();
    assert_int_equal(report()->full_reloads, 2);
    assert_int_equal(charge("a"), 3);

    struct document document = stored("users/a");
    assert_int_equal(document.revision, 1);
    document_clear(&document);
}

static void a_failed_reload_keeps_the_cache(void **state)
{
    (void)state;
    set_daily("users/a", 5);
    shell_output("cd '%s' && mv quota.db good.db && seq 5000 > quota.db", fixture.folder);
    assert_fails(try_catch_up(), QUOTA_STORAGE, "damaged");
    assert_true(report()->failing);
    assert_contains(report()->error.message, "damaged");
    assert_int_equal(amount_in_force("a"), 5);

    shell_output("cd '%s' && seq 5000 | cmp - quota.db && mv good.db quota.db", fixture.folder);
    catch_up();
    assert_false(report()->failing);
    assert_int_equal(report()->failures, 1);
    assert_int_equal(amount_in_force("a"), 5);
}

static void unusable_rows_are_skipped_described_and_removable(void **state)
{
    (void)state;
    int64_t deleted = 0;

    set_daily("users/a", 5);
    sql("PRAGMA ignore_check_constraints = ON; INSERT INTO quota(user, type, per, amount) VALUES "
        "('a', 'read_size', 'sec', 'ten'), ('a', 'fuel', 'sec', 1), "
        "(CAST(x'62ff' AS TEXT), 'read_size', 'sec', 1), ('c', 'read_number', 'day', 9)");
    for (int run = 0; run < 2; run++) {
        catch_up();
        assert_int_equal(amount_in_force("a"), 5);
        assert_int_equal(amount_in_force("c"), 9);
        assert_int_equal(report()->skipped_rows, 3);
        assert_int_equal(report()->shown_count, 2);
        assert_contains(report()->shown[0].reason.message, "fuel");
        assert_string_equal(report()->shown[1].subject, "users/b%FF");
        fixture_stop();
        fixture_start();
    }

    set_daily("users/a", 5);
    assert_int_equal(report()->skipped_rows, 1);
    begin();
    assert_ok(quotas_delete_unusable(fixture.store, text_of("users/b%FF"), &deleted, &fixture.err));
    commit();
    assert_int_equal(deleted, 1);
    assert_int_equal(report()->skipped_rows, 0);
    assert_int_equal(report()->shown_count, 0);
}

static void an_unusable_setting_reads_as_its_default(void **state)
{
    (void)state;
    struct settings settings;

    sql("UPDATE quota_settings SET exceed = 1, exempt_namespaces = '[\"a*\"]'");
    catch_up();
    engine_get_settings(fixture.engine, &settings);
    assert_true(settings.exceed);
    assert_true(settings_is_exempt(&settings, text_of("hbase")));
    assert_contains(report()->shown[0].reason.message, "exempt_namespaces");
}

/* Counts the moments, between statements, at which a's limit is there and is enforced. */
static int watch_enforcement(unsigned event, void *context, void *statement, void *detail)
{
    (void)event;
    (void)statement;
    (void)detail;
    struct settings settings;
    engine_get_settings(fixture.engine, &settings);
    *(int *)context += settings.enforcement == ENFORCEMENT_ON && amount_in_force("a") == 5;
    return 0;
}

static void settings_do_not_overtake_earlier_changes(void **state)
{
    (void)state;
    int enforced = 0;
    set_daily("users/a", 5);
    sql("UPDATE quota_settings SET enforcement = 'observe'");
    catch_up();
    sql("DELETE FROM quota; UPDATE quota_settings SET enforcement = 'on'");

    sqlite3_trace_v2(fixture.store->db.handle, SQLITE_TRACE_PROFILE, watch_enforcement, &enforced);
    catch_up();
    sqlite3_trace_v2(fixture.store->db.handle, 0, NULL, NULL);
    assert_int_equal(enforced, 0);
    assert_int_equal(amount_in_force("a"), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(edits_arrive_without_a_full_reload),
        FIXTURE_TEST(edits_in_any_order_leave_the_cache_as_the_table_is),
        FIXTURE_TEST(a_path_too_long_to_use_is_skipped_between_its_neighbours),
        FIXTURE_TEST(a_backup_is_noticed_however_it_is_put_back),
        FIXTURE_TEST(the_old_log_is_not_applied_to_a_new_file),
        FIXTURE_TEST(a_backup_mends_a_file_that_was_damaged_in_use),
        FIXTURE_TEST(a_reused_revision_is_told_apart_by_its_stamp),
        FIXTURE_TEST(a_reset_is_applied_once_and_never_by_a_full_reload),
        FIXTURE_TEST(a_failed_reload_keeps_the_cache),
        FIXTURE_TEST(unusable_rows_are_skipped_described_and_removable),
        FIXTURE_TEST(an_unusable_setting_reads_as_its_default),
        FIXTURE_TEST(settings_do_not_overtake_earlier_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
