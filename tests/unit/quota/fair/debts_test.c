#include "quota/fair/debts.h"

#include <math.h>

#include "tests/support/rng.h"
#include "tests/support/test.h"

#define TENANTS 12

static struct debtors debtors;
static struct debts debts;

static int start(void **state)
{
    (void)state;
    debtors = (struct debtors){0};
    debts = (struct debts){.debtors = &debtors};
    return !debtors_init(&debtors);
}

static int stop(void **state)
{
    (void)state;
    debts_destroy(&debts);
    assert_int_equal(debtors.all.count, 0);
    debtors_destroy(&debtors);
    return 0;
}

/* Pays by weight, and hands on what a debtor does not need. */
static void pay_naively(struct debt model[TENANTS], double tokens)
{
    for (int round = 0; round < TENANTS; round++) {
        double weight = 0;
        double left = tokens;
        for (int i = 0; i < TENANTS; i++)
            weight += model[i].owed > 0 ? model[i].weight : 0;
        for (struct debt *at = model; at < model + TENANTS && weight > 0; at++) {
            double paid = fmin(at->owed, tokens * at->weight / weight);
            at->owed -= paid;
            at->overdraft = fmin(at->overdraft, at->owed);
            left -= paid;
        }
        tokens = fmax(left, 0);
    }
}

static void debts_follow_a_naive_model(void **state)
{
    struct rng rng = rng_seeded(1);
    struct debt model[TENANTS] = {0};
    (void)state;
    for (int step = 0; step < 5000; step++) {
        uint64_t key = rng_below(&rng, TENANTS);
        double tokens = (double)rng_below(&rng, 100);
        if (rng_percent(&rng, 50)) {
            model[key] =
                (struct debt){tokens, rng_percent(&rng, 30) ? tokens * rng_fraction(&rng) : 0,
                              .weight = (int)rng_between(&rng, 1, 5)};
            debts_set(&debts, key, model[key]);
        } else {
            pay_naively(model, tokens / 2);
            debts_pay(&debts, tokens / 2);
            debts_rebase(&debts, 50);
        }
        struct debt sum = {0};
        for (uint64_t i = 0; i < TENANTS; i++) {
            assert_true(fabs(debts_get(&debts, i).owed - model[i].owed) < 1e-6);
            assert_true(fabs(debts_get(&debts, i).overdraft - model[i].overdraft) < 1e-6);
            sum.owed += model[i].owed;
            sum.overdraft += model[i].overdraft;
        }
        assert_true(fabs(debts.owed - sum.owed) < 1e-6 &&
                    fabs(debts.overdraft - sum.overdraft) < 1e-6);
    }
}

static void a_payment_that_clears_very_many_counts_at_once_and_frees_them_bit_by_bit(void **state)
{
    (void)state;
    for (uint64_t key = 1; key <= 5000; key++)
        debts_set(&debts, key, (struct debt){.owed = (double)key, .weight = 1});
    debts_pay(&debts, 1e9);
    assert_true(debts_get(&debts, 5000).owed == 0);
    assert_in_range(debtors.all.count, 4000, 4999);
    for (int call = 0; call < 10; call++)
        debts_pay(&debts, 0);
    assert_int_equal(debtors.all.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(debts_follow_a_naive_model, start, stop),
        cmocka_unit_test_setup_teardown(
            a_payment_that_clears_very_many_counts_at_once_and_frees_them_bit_by_bit, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
