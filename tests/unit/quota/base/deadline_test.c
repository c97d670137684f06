#include "quota/base/deadline.h"
#include "tests/support/rng.h"
#include "tests/support/test.h"

#define ITEMS 999

static void deadlines_come_in_order_after_moves_and_removals(void **state)
{
    struct rng rng = rng_seeded(1);
    struct deadlines deadlines = {0};
    static size_t places[ITEMS];
    static int64_t times[ITEMS];
    (void)state;
    for (size_t i = 0; i < ITEMS; i++) {
        assert_true(deadlines_reserve(&deadlines));
        deadlines_add(&deadlines, (struct deadline){rng_between(&rng, 0, 500), &places[i]});
    }
    for (size_t i = 0; i < ITEMS; i++) {
        times[i] = i % 3 == 0 ? -1 : rng_between(&rng, 0, 500);
        if (times[i] < 0)
            deadlines_remove(&deadlines, places[i]);
        else
            deadlines_move(&deadlines, places[i], times[i]);
    }

    size_t ended = 0;
    for (int64_t now = 0; now <= 500; now++) {
        for (; deadlines_due(&deadlines, now); ended++) {
            assert_int_equal(times[deadlines.heap[0].place - places], now);
            deadlines_remove(&deadlines, 0);
        }
    }
    assert_int_equal(ended, ITEMS / 3 * 2);
    free(deadlines.heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deadlines_come_in_order_after_moves_and_removals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
