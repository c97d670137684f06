#include "server/net/body.h"
#include "tests/support/test.h"

static void bodies_share_a_budget_that_small_ones_skip(void **state)
{
    static const char bytes[10000];
    struct text large = {bytes, sizeof bytes};
    struct body_budget budget = {.limit = 25000};
    struct body first = {0};
    struct body second = {0};
    struct body small = {0};

    (void)state;
    assert_true(body_append(&first, large, 20000, &budget));
    assert_true(body_append(&first, large, 20000, &budget));
    assert_int_equal(budget.used, 20000);
    assert_false(body_append(&second, large, 10000, &budget));
    assert_int_equal(budget.used, 20000);

    budget.limit = 1;
    assert_true(body_append(&small, (struct text){bytes, BODY_FREE_BYTES}, 1 << 20, &budget));
    body_clear(&first, &budget);
    body_clear(&second, &budget);
    body_clear(&small, &budget);
    assert_int_equal(budget.used, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bodies_share_a_budget_that_small_ones_skip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
