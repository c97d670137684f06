#include "storage/usage/balances.h"
#include "tests/support/rng.h"
#include "tests/support/shell.h"
#include "tests/unit/storage/fixture.h"

#define HOUR_MS INT64_C(3600000)

static struct balances *balances;

static enum quota_status try_open(void)
{
    return balances_open(folder_path(fixture.folder, "usage.db"), fixture.engine, NULL,
                         fixture.now_ms * NS_PER_MS, &balances, &fixture.err);
}

static enum quota_status try_save(void)
{
    return balances_save(balances, fixture.now_ms * NS_PER_MS, &fixture.err);
}

static void restart(void)
{
    balances_close(balances);
    fixture_stop();
    fixture_start();
    assert_ok(try_open());
}

static const char *in_folder(const char *command)
{
    return shell_output("cd '%s' && %s", fixture.folder, command);
}

static const char *holders(void)
{
    return in_folder("sqlite3 usage.db 'SELECT group_concat(holder) FROM (SELECT holder FROM "
                     "balance ORDER BY 1)'");
}

/* Leaves user a with 21 of 24 a day, saved. */
static void use_some(void)
{
    set_daily("users/*", 24);
    assert_ok(try_open());
    for (int i = 0; i < 3; i++)
        charge("a");
    assert_ok(try_save());
}

static void a_balance_survives_refilled_for_the_time_away(void **state)
{
    (void)state;
    use_some();
    fixture.now_ms += HOUR_MS;
    restart();
    assert_int_equal(balances_report(balances)->restored, 1);
    assert_int_equal(charge("a"), 21);
    assert_int_equal(charge("b"), 23);
    balances_close(balances);
}

static void only_changes_are_saved_and_full_buckets_are_not_restored(void **state)
{
    (void)state;
    use_some();
    charge("b");
    assert_ok(try_save());
    assert_int_equal(balances_report(balances)->saved, 2);
    assert_string_equal(holders(), "a,b\n");
    fixture.now_ms += 2 * HOUR_MS;
    restart();
    assert_int_equal(balances_report(balances)->restored, 1);
    balances_close(balances);
}

static void the_table_is_written_afresh_past_two_rows_a_bucket(void **state)
{
    static const char *const expected[] = {"a,a\n", "a,a,a\n", "a\n", "a,a\n"};
    (void)state;
    use_some();
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        charge("a");
        assert_ok(try_save());
        assert_string_equal(holders(), expected[i]);
    }

    fixture.now_ms += 24 * HOUR_MS;
    restart();
    assert_ok(try_save());
    assert_string_equal(holders(), "\n");
    balances_close(balances);
}

static void a_reset_and_a_removed_limit_are_saved_too(void **state)
{
    (void)state;
    struct subject subject = subject_at("users/a");

    use_some();
    engine_refill(fixture.engine, &subject, fixture.now_ms * NS_PER_MS);
    assert_ok(try_save());
    restart();
    assert_int_equal(charge("a"), 23);

    assert_ok(try_save());
    set_daily("users/*", -1);
    set_daily("users/*", 24);
    assert_ok(try_save());
    restart();
    assert_int_equal(charge("a"), 23);
    balances_close(balances);
}

static void a_large_save_is_whole_and_its_log_is_cut_back(void **state)
{
    (void)state;
    use_some();
    for (int i = 0; i < 120000; i++) {
        char *user = test_format("%d", i);
        charge(user);
        free(user);
    }
    assert_ok(try_save());
    in_folder("test $(stat -c %s usage.db-wal) -gt 9000000");
    charge("a");
    assert_ok(try_save());
    assert_string_equal(in_folder("stat -c %s usage.db-wal"), "8388608\n");
    restart();
    assert_int_equal(balances_report(balances)->restored, 120002);
    balances_close(balances);
}

/* Steps of whole hours leave each bucket either full or slow, so a restart may forget nothing. */
static void take_step(struct rng *rng, const char *user)
{
    int64_t now_ns = fixture.now_ms * NS_PER_MS;
    struct subject subject = subject_at("users/a");

    if (rng_percent(rng, 15)) {
        text_copy(subject.name, text_of(user));
        engine_refill(fixture.engine, &subject, now_ns);
    }
    if (rng_percent(rng, 2))
        set_daily("users/*", -1);
    if (amount_in_force(user) < 0 || rng_percent(rng, 4))
        set_daily("users/*", 6 << rng_below(rng, 3));
    if (rng_percent(rng, 15))
        fixture.now_ms += (int64_t)rng_below(rng, 8) * HOUR_MS;
    for (int lap = rng_percent(rng, 30) ? 3 : 0; lap > 0; lap--)
        engine_upkeep(fixture.engine, fixture.now_ms * NS_PER_MS);
    if (rng_percent(rng, 60))
        assert_ok(try_save());
}

#define STEPS 1200

static void play(struct rng rng, unsigned restart_percent, int64_t answers[STEPS])
{
    static const char *const users[] = {"a", "b", "c", "d", "e", "f"};

    set_daily("users/*", -1);
    for (int step = 0; step < STEPS; step++) {
        const char *user = users[rng_below(&rng, COUNT_OF(users))];
        take_step(&rng, user);
        if (rng_percent(&rng, restart_percent)) {
            assert_ok(try_save());
            restart();
        }
        user = users[rng_below(&rng, COUNT_OF(users))];
        for (int more = (int)rng_below(&rng, 5); more >= 0; more--)
            answers[step] = charge(user);
    }
}

static void restarts_change_no_answer(void **state)
{
    struct rng rng = rng_seeded(1);
    int64_t steady[STEPS];
    int64_t restarted[STEPS];
    (void)state;
    assert_ok(try_open());
    play(rng, 0, steady);
    play(rng, 20, restarted);
    for (int step = 0; step < STEPS; step++) {
        if (steady[step] != restarted[step])
            test_abort("they differ at step %d", step);
    }
    balances_close(balances);
}

static void rows_that_make_no_sense_are_dropped(void **state)
{
    (void)state;
    use_some();
    in_folder("sqlite3 usage.db \"UPDATE balance SET per = 'week'\"");
    restart();
    assert_string_equal(holders(), "\n");
    balances_close(balances);
}

static void a_damaged_file_is_set_aside(void **state)
{
    (void)state;
    set_daily("users/*", 24);
    in_folder("seq 5000 > usage.db && echo older > usage.db.damaged-1");
    assert_ok(try_open());
    assert_contains(balances_report(balances)->note.message, "usage.db.damaged-2");
    in_folder("seq 5000 | cmp - usage.db.damaged-2 && grep older usage.db.damaged-1");
    assert_int_equal(charge("a"), 23);
    assert_ok(try_save());
    assert_string_equal(holders(), "a\n");
    balances_close(balances);
}

static void a_newer_file_is_refused_untouched(void **state)
{
    (void)state;
    use_some();
    balances_close(balances);
    in_folder("sqlite3 usage.db 'PRAGMA user_version = 1000' && cp usage.db copy.db");
    assert_fails(try_open(), QUOTA_STORAGE, "newer release");
    assert_null(balances);
    in_folder("cmp usage.db copy.db");
}

static void what_a_failed_save_missed_the_next_one_stores(void **state)
{
    (void)state;
    use_some();
    in_folder("sqlite3 usage.db 'CREATE TRIGGER no BEFORE INSERT ON balance BEGIN SELECT "
              "RAISE(ABORT, \"no\"); END'");
    charge("b");
    assert_fails(try_save(), QUOTA_STORAGE, "usage.db");
    in_folder("sqlite3 usage.db 'DROP TRIGGER no'");
    assert_ok(try_save());
    assert_string_equal(holders(), "a,b\n");
    balances_close(balances);
}

static void a_deleted_file_is_written_again(void **state)
{
    (void)state;
    use_some();
    in_folder("rm usage.db");
    assert_ok(try_save());
    assert_string_equal(holders(), "a\n");
    balances_close(balances);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_balance_survives_refilled_for_the_time_away),
        FIXTURE_TEST(only_changes_are_saved_and_full_buckets_are_not_restored),
        FIXTURE_TEST(the_table_is_written_afresh_past_two_rows_a_bucket),
        FIXTURE_TEST(a_reset_and_a_removed_limit_are_saved_too),
        FIXTURE_TEST(a_large_save_is_whole_and_its_log_is_cut_back),
        FIXTURE_TEST(restarts_change_no_answer),
        FIXTURE_TEST(rows_that_make_no_sense_are_dropped),
        FIXTURE_TEST(a_damaged_file_is_set_aside),
        FIXTURE_TEST(a_newer_file_is_refused_untouched),
        FIXTURE_TEST(what_a_failed_save_missed_the_next_one_stores),
        FIXTURE_TEST(a_deleted_file_is_written_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
