/* The archive under floods of names, a small limit, a full disk, damage, and clocks that move. */
#include "storage/history/archive.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "storage/history/archive_state.h"
#include "storage/history/series.h"
#include "storage/sqlite/file.h"
#include "tests/support/folder.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* 2030-01-01T00:00:00Z */
#define START INT64_C(1893456000)

static struct {
    const char *path;
    struct archive_options options;
    struct archive *archive;
    int64_t now_sec;
    struct extent extent; /* of the last read */
} rig;

static bool has_quota(void *context, const struct text texts[LEVEL_COUNT], enum level level)
{
    (void)context;
    return text_equal(texts[level], text_of("paying"));
}

static void save(void)
{
    struct quota_error err;

    if (archive_save(rig.archive, rig.now_sec, false, &err) != QUOTA_OK)
        test_abort("%s", err.message);
}

/* Nothing is saved first, as after a crash. */
static void reopen(void)
{
    struct quota_error err;

    archive_destroy(rig.archive);
    assert_int_equal(archive_create(rig.path, &rig.options, rig.now_sec, &rig.archive, &err),
                     QUOTA_OK);
    save();
}

static int set_up(void **state)
{
    (void)state;
    rig.path = folder_path(folder_create(), "history.db");
    rig.options =
        (struct archive_options){{7, 100000, .has_quota = has_quota}, .max_bytes = 1 << 30};
    rig.archive = NULL;
    rig.now_sec = START;
    reopen();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    archive_destroy(rig.archive);
    return 0;
}

static void use(const char *user, int64_t reads)
{
    struct use_event event = {.now_ns = rig.now_sec * NS_PER_SEC,
                              .work.amounts[WORK_READS] = reads,
                              .names = user,
                              .lengths[LEVEL_USER] = (uint8_t)strlen(user)};

    totals_count(archive_totals(rig.archive), &event, 1);
}

static void use_many(const char *prefix, int first, int count)
{
    char name[32];

    for (int i = first; i < first + count; i++) {
        snprintf(name, sizeof name, "%s%d", prefix, i);
        use(name, 1);
    }
}

struct sum {
    int64_t rows, reads, last_start;
};

static enum quota_status add_row(void *context, const struct series_row *row)
{
    struct sum *sum = context;

    *sum = (struct sum){sum->rows + 1, sum->reads + row->figures.of[FIGURE_READS], row->start_sec};
    return QUOTA_OK;
}

static struct sum sum_of(const char *name, enum step step)
{
    struct sum sum = {0};
    struct series_query query = {
        {rig.archive, NULL, rig.now_sec, {START, START + 4000 * SEC_PER_DAY}},
        LEVEL_USER,
        step,
        name,
        .visit = add_row,
        .context = &sum};
    struct quota_error err;

    if (series_read(&query, &rig.extent, &err) != QUOTA_OK)
        test_abort("%s", err.message);
    return sum;
}

static void assert_total(int64_t reads)
{
    for (int step = 0; step < STEP_COUNT; step++)
        assert_int_equal(sum_of(NULL, step).reads, reads);
}

static void assert_one_gap(int64_t start_sec, int64_t end_sec)
{
    assert_int_equal(rig.extent.gap_count, 1);
    assert_int_equal(rig.extent.gaps[0].reason, GAP_LOST);
    assert_int_equal(rig.extent.gaps[0].span.start, start_sec);
    assert_int_equal(rig.extent.gaps[0].span.end, end_sec);
}

static void a_crash_at_any_point_counts_nothing_twice(void **state)
{
    (void)state;
    use_many("u", 0, 1100);
    save();
    use("unsaved", 5);
    reopen();
    assert_total(1100);

    use_many("u", 500, 1100);
    assert_total(2200);
    rig.now_sec += 60;
    use_many("u", 0, 1100);
    save();
    reopen();
    assert_total(3300);
    rig.now_sec += 60;
    save();
    reopen();
    assert_total(3300);
    assert_int_equal(sum_of(NULL, STEP_MINUTE).rows, 2700);
}

static void junk_levels_off_and_hides_no_heavy_tenant(void **state)
{
    (void)state;
    rig.options.totals.max_names = 100;
    reopen();
    use("early", 1);
    for (int i = 0; i < 1000; i++) {
        use_many("junk", 100 * i, 100);
        use("heavy", 1);
        if (i % 100 == 0) {
            use("early", 1);
            use("paying", 1);
            rig.now_sec += 60;
            save();
        }
    }
    use("bulk", 1000000);

    assert_total(1 + 100000 + 1000 + 20 + 1000000);
    assert_int_equal(sum_of(NULL, STEP_DAY).rows, 100 + 4);
    assert_int_equal(sum_of("early", STEP_DAY).reads, 11);
    assert_int_equal(sum_of("paying", STEP_DAY).reads, 10);
    assert_int_equal(sum_of("bulk", STEP_DAY).reads, 1000000);
    assert_in_range(sum_of("heavy", STEP_DAY).reads, 1000 - 2 * CENSUS_HEAVY_CHECKS, 1000);
}

static void past_its_size_the_file_loses_detail_and_no_total(void **state)
{
    (void)state;
    rig.options.max_bytes = 160 << 10;
    reopen();
    for (int day = 0; day < 8; day++) {
        use_many("junk", 500 * day, 500);
        use("heavy", 1000);
        use("paying", 1);
        rig.now_sec += SEC_PER_DAY;
        save();
        assert_in_range(file_look(rig.path).st_size, 1, rig.options.max_bytes);
    }
    assert_int_equal(sum_of(NULL, STEP_HOUR).rows, 0);
    assert_int_equal(rig.extent.gaps[0].reason, GAP_EXPIRED);
    assert_int_equal(sum_of(NULL, STEP_MONTH).reads, 8 * 1501);
    assert_int_equal(rig.extent.gaps[0].reason, GAP_FOLDED);
    assert_true(sum_of("*", STEP_MONTH).reads > 0);
    assert_int_equal(sum_of("heavy", STEP_DAY).reads, 8000);
    assert_int_equal(sum_of("paying", STEP_DAY).rows, 8);
}

static void writing_pauses_on_a_full_disk_and_then_catches_up(void **state)
{
    struct quota_error err;

    (void)state;
    rig.archive->min_free_bytes = INT64_MAX;
    for (int minute = 0; minute < 3; minute++, rig.now_sec += 60) {
        use("a", 1);
        assert_int_equal(archive_save(rig.archive, rig.now_sec, false, &err), QUOTA_FULL);
    }
    assert_contains(err.message, "free some space");
    assert_total(3);
    rig.archive->min_free_bytes = 0;
    save();
    reopen();
    assert_total(3);
    assert_int_equal(rig.extent.gap_count, 0);
}

static void a_stop_during_a_pause_leaves_a_gap(void **state)
{
    struct quota_error err;

    (void)state;
    use("a", 1);
    rig.now_sec += 60;
    save();
    rig.archive->min_free_bytes = INT64_MAX;
    for (int hour = 0; hour < 2; hour++) {
        use("a", 20);
        rig.now_sec += SEC_PER_HOUR;
        assert_int_equal(archive_save(rig.archive, rig.now_sec, hour == 1, &err), QUOTA_FULL);
    }
    reopen();
    assert_total(1);
    assert_one_gap(START + 60, rig.now_sec);
}

static void back_up(const char *suffix)
{
    shell_output("sqlite3 '%s' \"VACUUM INTO '%s.%s'\"", rig.path, rig.path, suffix);
}

/* The backup has a's 1, and then b uses 20. */
static void back_up_and_go_on(void)
{
    use("a", 1);
    save();
    rig.now_sec += 120;
    save();
    back_up("backup");
    rig.now_sec += 600;
    use("b", 20);
    save();
    rig.now_sec += 600;
}

static void stop(void)
{
    archive_destroy(rig.archive);
    rig.archive = NULL;
}

static void put_back(const char *suffix)
{
    stop();
    shell_output("cd $(dirname '%s'); rm -f history.db history.db-*; cp history.db.%s history.db",
                 rig.path, suffix);
    reopen();
}

static void a_backup_that_is_put_back_leaves_a_gap(void **state)
{
    (void)state;
    back_up_and_go_on();
    put_back("backup");
    rig.now_sec += 600;
    reopen();
    assert_total(1);
    assert_one_gap(START + 120, START + 1320);
}

static void a_backup_that_lacks_nothing_leaves_no_gap(void **state)
{
    (void)state;
    back_up_and_go_on();
    back_up("whole");
    save();
    put_back("backup");
    rig.now_sec += 600;
    put_back("whole");
    assert_total(21);
    assert_int_equal(rig.extent.gap_count, 0);
}

static void a_time_with_history_off_stays_a_gap_through_restores(void **state)
{
    struct quota_error err;

    (void)state;
    use("a", 1);
    save();
    back_up("before");
    stop();
    for (int starts = 0; starts < 2; starts++) {
        rig.now_sec += 600;
        assert_int_equal(archive_note_off(rig.path, rig.now_sec, &err), QUOTA_OK);
    }
    rig.now_sec += 600;
    reopen();
    assert_total(1);
    assert_one_gap(START + 600, rig.now_sec);
    put_back("before");
    assert_total(1);
    assert_one_gap(START, rig.now_sec);
}

static void a_backup_in_a_new_folder_leaves_a_gap(void **state)
{
    const char *moved = folder_path(folder_create(), "history.db");

    (void)state;
    back_up_and_go_on();
    shell_output("mv '%s.backup' '%s'", rig.path, moved);
    rig.path = moved;
    reopen();
    assert_total(1);
    assert_one_gap(START + 120, rig.now_sec);
}

/* The restored file would give c the id that b had. */
static void a_restore_while_running_leaves_a_gap_and_mixes_no_names(void **state)
{
    (void)state;
    back_up_and_go_on();
    shell_output("sqlite3 '%s' '.restore %s.backup'", rig.path, rig.path);
    use("c", 300);
    use("b", 4000);
    save();
    assert_int_equal(sum_of("c", STEP_DAY).reads, 300);
    assert_int_equal(sum_of("b", STEP_DAY).reads, 4000);
    assert_one_gap(START + 120, rig.now_sec);
}

static void a_locked_file_leaves_a_gap_only_if_the_server_stops(void **state)
{
    struct quota_error err;
    sqlite3 *holder = NULL;

    (void)state;
    assert_int_equal(sqlite3_open(rig.path, &holder), SQLITE_OK);
    for (int stops = 0; stops < 2; stops++) {
        assert_int_equal(sqlite3_exec(holder, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
        use("a", 1);
        rig.now_sec += 60;
        assert_int_not_equal(archive_save(rig.archive, rig.now_sec, stops, &err), QUOTA_OK);
        assert_int_equal(sqlite3_exec(holder, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
        if (!stops)
            save();
        reopen();
        assert_total(1);
        assert_int_equal(rig.extent.gap_count, stops);
    }
    assert_one_gap(START + 60, START + 120);
    sqlite3_close(holder);
}

static void restarts_and_a_clock_that_is_set_back_leave_no_gap(void **state)
{
    static const int64_t steps_sec[] = {7200, -3600, 1, -1, 0, 30, -90, SEC_PER_DAY};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(steps_sec); i++) {
        rig.now_sec += steps_sec[i];
        if (i % 2 == 0)
            use("a", 1);
        save();
        reopen();
    }
    assert_int_equal(sum_of(NULL, STEP_DAY).reads, 4);
    assert_int_equal(rig.extent.gap_count, 0);
}

static void damage_that_a_save_meets_starts_a_new_file(void **state)
{
    static const char junk[4096 * 12] = "junk";
    struct archive_report report;

    (void)state;
    use("a", 1);
    save();
    stop();
    int file = open(rig.path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(file, junk, sizeof junk, 8192), sizeof junk);
    close(file);

    rig.now_sec += 600;
    reopen();
    use("a", 20);
    archive_read_report(rig.archive, &report);
    assert_contains(report.damage.message, "history.db.damaged-1");
    assert_total(20);
    assert_int_equal(rig.extent.gaps[0].reason, GAP_LOST);
}

static void a_file_that_is_deleted_leaves_a_gap(void **state)
{
    (void)state;
    use("a", 1);
    save();
    assert_int_equal(unlink(rig.path), 0);
    rig.now_sec += 600;
    use("a", 20);
    save();
    assert_total(20);
    assert_int_equal(rig.extent.gaps[0].span.end, rig.now_sec);
}

static void a_clock_that_is_years_ahead_erases_one_day_at_most(void **state)
{
    (void)state;
    for (int day = 0; day < 5; day++, rig.now_sec += SEC_PER_DAY)
        use("a", 1);
    int64_t true_sec = rig.now_sec;
    rig.now_sec += 3650 * SEC_PER_DAY;
    for (int i = 0; i < 10; i++, rig.now_sec += 3)
        save();
    rig.now_sec = true_sec;
    assert_int_equal(sum_of("a", STEP_MONTH).reads, 4);
    assert_int_equal(rig.extent.gaps[0].reason, GAP_EXPIRED);
}

static void a_refund_finds_its_minute_after_the_clock_is_set(void **state)
{
    struct use_event settle[] = {
        {.now_ns = START * NS_PER_SEC, .work.amounts[WORK_READS] = 9, .kind = USE_ESTIMATED},
        {.now_ns = (START + 2) * NS_PER_SEC,
         .work.amounts[WORK_READS] = 2,
         .names = "a",
         .lengths[LEVEL_USER] = 1,
         .kind = USE_SETTLED}};

    (void)state;
    use("a", 9);
    save();
    totals_set_wall_offset(archive_totals(rig.archive), 7200 * NS_PER_SEC,
                           (START + 1) * NS_PER_SEC);
    totals_count(archive_totals(rig.archive), settle, COUNT_OF(settle));
    rig.now_sec += 2;
    use("a", 10);
    assert_total(12);
    assert_int_equal(sum_of("a", STEP_HOUR).last_start, START + 7200);
}

static int64_t five_and_a_half_hours_behind(int64_t sec)
{
    (void)sec;
    return -19800;
}

static void a_change_of_time_zone_moves_no_day_and_counts_none_twice(void **state)
{
    (void)state;
    for (int hour = 0; hour < 40; hour++, rig.now_sec += SEC_PER_HOUR) {
        use("a", 1);
        save();
        if (hour == 11) {
            rig.options.totals.zone = five_and_a_half_hours_behind;
            reopen();
        }
    }
    for (int step = STEP_MINUTE; step <= STEP_MONTH; step++)
        assert_int_equal(sum_of("a", step).reads, 40);
    assert_int_equal(sum_of("a", STEP_DAY).last_start, START + SEC_PER_DAY + 19800);
    assert_int_equal(sum_of("a", STEP_MONTH).rows, 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_crash_at_any_point_counts_nothing_twice),
        TEST(junk_levels_off_and_hides_no_heavy_tenant),
        TEST(past_its_size_the_file_loses_detail_and_no_total),
        TEST(writing_pauses_on_a_full_disk_and_then_catches_up),
        TEST(a_stop_during_a_pause_leaves_a_gap),
        TEST(a_backup_that_is_put_back_leaves_a_gap),
        TEST(a_backup_that_lacks_nothing_leaves_no_gap),
        TEST(a_time_with_history_off_stays_a_gap_through_restores),
        TEST(a_backup_in_a_new_folder_leaves_a_gap),
        TEST(a_restore_while_running_leaves_a_gap_and_mixes_no_names),
        TEST(a_locked_file_leaves_a_gap_only_if_the_server_stops),
        TEST(restarts_and_a_clock_that_is_set_back_leave_no_gap),
        TEST(damage_that_a_save_meets_starts_a_new_file),
        TEST(a_file_that_is_deleted_leaves_a_gap),
        TEST(a_clock_that_is_years_ahead_erases_one_day_at_most),
        TEST(a_refund_finds_its_minute_after_the_clock_is_set),
        TEST(a_change_of_time_zone_moves_no_day_and_counts_none_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
