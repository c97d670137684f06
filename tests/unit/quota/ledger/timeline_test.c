/* When a day's window opens, while the system's clock is set back and forth. */
#include "quota/ledger/timeline.h"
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
        timeline_init(&time);
        timeline_advance(&time, noon_ns);
        int64_t windows = time.now.windows[PERIOD_DAY];
        timeline_set_wall_offset(&time, -cases[i].back_hours * HOUR_NS);

        for (size_t j = 0; j < COUNT_OF(openings); j++) {
            timeline_advance(&time, noon_ns + openings[j] * HOUR_NS - 1);
            bool was_early = time.now.windows[PERIOD_DAY] != windows;
            timeline_advance(&time, noon_ns + openings[j] * HOUR_NS);
            if (was_early || time.now.windows[PERIOD_DAY] != ++windows)
                test_abort("%s", cases[i].why);
        }
    }
}

static void balances_are_dated_by_the_later_time_for_a_week(void **state)
{
    struct timeline time;
    (void)state;
    timeline_init(&time);
    timeline_advance(&time, RIG_START_NS);
    timeline_set_wall_offset(&time, -HOUR_NS);
    timeline_advance(&time, RIG_START_NS + 167 * HOUR_NS);
    assert_int_equal(timeline_saving_ns(&time), time.now.ns);
    assert_false(time.has_stepped);

    timeline_advance(&time, RIG_START_NS + 168 * HOUR_NS);
    assert_int_equal(timeline_saving_ns(&time), time.now.ns - HOUR_NS);
    assert_true(time.has_stepped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_back_neither_opens_a_window_nor_holds_one_back),
        cmocka_unit_test(balances_are_dated_by_the_later_time_for_a_week),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
