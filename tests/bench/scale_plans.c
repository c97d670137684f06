/* Raising a plan whose holders all have live buckets, against raising one user's own limit. */
#include <stdio.h>

#include "tests/bench/scale.h"
#include "tests/support/wait.h"

#define ROUNDS 15
#define WRITES_A_ROUND 10
#define MOST_TIMES 2
#define FIRST_AMOUNT 1000

static void add_holders(struct instance *server, const struct workload *workload)
{
    for (int piece = 0; piece < SCALE_FACTOR; piece++) {
        char *quotas = workload_export_piece(workload, piece, SCALE_FACTOR);
        client_expect(server->client, 200, "POST", "/v1/import", quotas);
        free(quotas);
    }
    scale_touch_users(server, workload);
}

/* Returns the microseconds until the reply, by when the write is in force. */
static double raise_limit(struct instance *server, const char *subject, int amount)
{
    char *limits = test_format("{\"request_number\":\"%d/day\"}", amount);
    int64_t began_ns = wait_now_ns();
    instance_set(server, subject, limits);
    int64_t took_ns = wait_now_ns() - began_ns;
    free(limits);
    return (double)took_ns / 1e3;
}

void scale_plans(const struct scale *scale)
{
    struct workload workload = scale_workload(scale, SIZE_LARGE);
    struct instance *server = scale_serve(scale, NULL, NULL);
    struct samples of_plan = {0}, of_user = {0};
    int amount = FIRST_AMOUNT;

    workload.has_plans = true;
    workload.subjects[TIER_USER] = scale_quotas(scale, SIZE_LARGE);
    workload.check_count = (size_t)workload.subjects[TIER_USER];
    add_holders(server, &workload);
    for (int round = 0; round < scale_rounds(scale, ROUNDS); round++) {
        double plan_us = 0, user_us = 0;
        for (int i = 0; i < WRITES_A_ROUND; i++) {
            plan_us += raise_limit(server, "plans/user", ++amount);
            user_us += raise_limit(server, "users/alone", amount);
        }
        samples_add(&of_plan, plan_us / WRITES_A_ROUND);
        samples_add(&of_user, user_us / WRITES_A_ROUND);
    }
    assert_int_equal(
        field_integer(instance_check(server, "{\"user\":\"user0\"}")->json, "limit.amount"),
        amount);

    printf("A plan with %d holders, against one user's quota:\n", workload.subjects[TIER_USER]);
    samples_compare("a raise, until its reply", "us", &of_plan, &of_user, MOST_TIMES);
    scale_discard(server);
}
