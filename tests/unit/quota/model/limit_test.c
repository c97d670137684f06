#include "quota/model/limit.h"

#include "tests/support/test.h"

#define RATE .amount = 5, .burst = 5
#define SLOTS .type = TYPE_CONCURRENCY, .period = PERIOD_NONE, .amount = 4

static void a_refusal_names_the_field(void **state)
{
    static const struct {
        struct limit limit;
        const char *cause; /* NULL for a valid limit */
    } rows[] = {
        {{RATE}, NULL},
        {{.amount = 0, .burst = 0}, NULL},
        {{.amount = QUOTA_MAX, .burst = QUOTA_MAX, .queue_ms = QUOTA_MAX}, NULL},
        {{.amount = -1, .burst = 1}, "amount is -1"},
        {{.amount = QUOTA_MAX + 1, .burst = 1}, "amount"},
        {{.amount = 5, .burst = 0}, "burst is 0"},
        {{RATE, .period = PERIOD_NONE}, "`per`"},
        {{RATE, .queue_ms = -1}, "queue_ms"},
        {{RATE, .reduce = {"lag", 100, 1, 50}}, NULL},
        {{RATE, .reduce = {"lag", -1, 1, -1}}, NULL},
        {{RATE, .reduce = {"", 100, 1, 100}}, "reduce.signal"},
        {{RATE, .reduce = {"lag", 100, 0, 100}}, "reduce.to"},
        {{RATE, .reduce = {"lag", 100, 1, 101}}, "reduce.clear"},
        {{RATE, .reduce = {"lag", 100, 1, 0}}, "reduce.clear"},
        {{RATE, .reduce = {"lag", 0, 1, 50}}, "leave it out"},
        {{SLOTS, .burst = 4}, NULL},
        {{SLOTS, .burst = 5}, "`burst`"},
        {{SLOTS, .burst = 4, .scope = SCOPE_CLUSTER}, "`scope`"},
        {{SLOTS, .burst = 4, .window = WINDOW_FIXED}, "`window`"},
        {{SLOTS, .burst = 4, .queue_ms = 1}, "`queue_ms`"},
        {{SLOTS, .burst = 4, .reduce = {"lag", 1, 1, 1}}, "`reduce`"},
        {{RATE, .type = TYPE_CONCURRENCY}, "`per`"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct quota_error err = {"accepted"};
        enum quota_status status = limit_validate(&rows[i].limit, &err);
        assert_contains(err.message, rows[i].cause != NULL ? rows[i].cause : "accepted");
        assert_int_equal(status, rows[i].cause != NULL ? QUOTA_INVALID : QUOTA_OK);
    }
}

static void every_field_counts_for_equality(void **state)
{
    static const struct limit limits[] = {
        {RATE},
        {.amount = 6, .burst = 5},
        {.amount = 5, .burst = 6},
        {RATE, .layer = LAYER_SHADOW},
        {RATE, .type = TYPE_READ_NUMBER},
        {RATE, .period = PERIOD_MIN},
        {RATE, .scope = SCOPE_CLUSTER},
        {RATE, .window = WINDOW_FIXED},
        {RATE, .queue_ms = 1},
        {RATE, .reduce = {"lag", 9, 2, 9}},
        {RATE, .reduce = {"load", 9, 2, 9}},
        {RATE, .reduce = {"lag", 10, 2, 9}},
        {RATE, .reduce = {"lag", 9, 3, 9}},
        {RATE, .reduce = {"lag", 9, 2, 8}},
    };

    (void)state;
    for (size_t a = 0; a < COUNT_OF(limits); a++) {
        for (size_t b = 0; b < COUNT_OF(limits); b++) {
            if (limit_equal(&limits[a], &limits[b]) != (a == b))
                test_abort("rows %zu and %zu", a, b);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_names_the_field),
        cmocka_unit_test(every_field_counts_for_equality),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
