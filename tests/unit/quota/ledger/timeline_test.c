/* When a day's window opens, while the system's clock is set back and forth. */
#include "quota/ledger/timeline.h"
#include "tests/support/rng.h"
#include "tests/unit/quota/rig.h"

#define HOUR_NS (3600 * NS_PER_SEC)

static void a_step_back_neither_opens_a_window_nor_holds_one_back(void **state)
{
    /* The clock is set back at noon, running time. */
    static const struct {
        const char *why;
        int64_t back_hours, first_opening, second_opening; /* in hours after the step */
    } cases[] = {
        {"the stored boundary comes first", 2, 14, 38},
        {"a period comes first, and stands for that boundary", 18, 24, 54},
        {"far back, the new clock's midnights follow", 48, 24, 36},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int64_t noon_ns = RIG_START_NS + 12 * HOUR_NS;
        const int64_t openings[] = {cases[i].first_opening, cases[i].second_opening};
        struct timeline time;
        timeline_init(&time, NULL);
        timeline_advance(&time, noon_ns);
        int64_t windows = moment_windows(&time.now, PERIOD_DAY);
        timeline_set_wall_offset(&time, -cases[i].back_hours * HOUR_NS);

        for (size_t j = 0; j < COUNT_OF(openings); j++) {
            timeline_advance(&time, noon_ns + openings[j] * HOUR_NS - 1);
            bool was_early = moment_windows(&time.now, PERIOD_DAY) != windows;
            timeline_advance(&time, noon_ns + openings[j] * HOUR_NS);
            if (was_early || moment_windows(&time.now, PERIOD_DAY) != ++windows)
                test_abort("%s", cases[i].why);
        }
    }
}

static void balances_are_dated_by_the_later_time_for_a_week(void **state)
{
    struct timeline time;
    (void)state;
    timeline_init(&time, NULL);
    timeline_advance(&time, RIG_START_NS);
    timeline_set_wall_offset(&time, -HOUR_NS);
    timeline_advance(&time, RIG_START_NS + 167 * HOUR_NS);
    assert_int_equal(timeline_saving_ns(&time), time.now.ns);
    assert_false(time.has_stepped);

    timeline_advance(&time, RIG_START_NS + 168 * HOUR_NS);
    assert_int_equal(timeline_saving_ns(&time), time.now.ns - HOUR_NS);
    assert_true(time.has_stepped);
}

static void a_multiple_goes_on_at_its_pace_through_any_steps(void **state)
{
    const enum period period = (enum period)PERIOD_OF_SECONDS(5 * 3600);
    const struct rate rate = {1, 1, period, WINDOW_FIXED};
    struct rng rng = rng_seeded(1);
    struct timeline time;
    (void)state;
    timeline_init(&time, NULL);
    timeline_advance(&time, RIG_START_NS);
    int64_t first = moment_windows(&time.now, period);

    for (int turn = 0; turn < 500; turn++) {
        int64_t windows = moment_windows(&time.now, period);
        if (rng_percent(&rng, 30))
            timeline_set_wall_offset(&time,
                                     time.wall_offset_ns - rng_between(&rng, 1, 9) * HOUR_NS);
        int64_t opens_ns = time.now.ns + timeline_wait_ms(&time, &rate, 0, 1) * NS_PER_MS;
        assert_true(opens_ns - time.now.ns < 2 * period_ns(period));
        timeline_advance(&time, opens_ns - 1);
        assert_int_equal(moment_windows(&time.now, period), windows);
        timeline_advance(&time, opens_ns);
        assert_int_equal(moment_windows(&time.now, period), windows + 1);
        assert_in_range((time.now.ns - RIG_START_NS) / period_ns(period) + first + 1, windows,
                        windows + 3);
    }

    /* After a week the clock is believed, and the windows follow its boundaries again. */
    int64_t windows = moment_windows(&time.now, period);
    timeline_advance(&time, time.now.ns + 170 * HOUR_NS);
    assert_in_range(moment_windows(&time.now, period) - windows, 34, 36);
    int64_t wait_ns = timeline_wait_ms(&time, &rate, 0, 1) * NS_PER_MS;
    assert_int_equal((timeline_wall_ns(&time) + wait_ns) % period_ns(period), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_back_neither_opens_a_window_nor_holds_one_back),
        cmocka_unit_test(a_multiple_goes_on_at_its_pace_through_any_steps),
        cmocka_unit_test(balances_are_dated_by_the_later_time_for_a_week),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
