/* Single callers beside floods, under a fair limit of 1,000 a second with a burst of 1,000. */
#include <stdio.h>

#include "tests/support/rng.h"
#include "tests/unit/quota/rig.h"

#define RATE 1000

struct floods {
    int count, cost;
};

static struct rig open_fair(void)
{
    struct rig rig = rig_open(NULL);
    struct limit limit = rig_limit(TYPE_REQUEST_NUMBER, "1000/sec");
    limit.fair = FAIR_USER;
    rig_put(&rig, "servers/*", &limit, 1);
    return rig;
}

/* Each flood asks until it is refused, every few milliseconds and last of all. Returns the sum. */
static int64_t flood_for(struct rig *rig, struct floods floods, int64_t ms)
{
    int64_t admitted = 0;
    for (int64_t step_ms; ms > 0; ms -= step_ms) {
        step_ms = ms < 2 * floods.count ? ms : 2 * floods.count;
        rig_advance(rig, step_ms);
        for (int i = 0; i < floods.count; i++) {
            char user[32];
            (void)snprintf(user, sizeof user, "flood%d", i);
            while (ASK(rig, .user = user, .reads = floods.cost).reason == REASON_NONE)
                admitted += floods.cost;
        }
    }
    return admitted;
}

static void a_large_request_that_is_retried_as_told_waits_twice_its_share_at_most(void **state)
{
    static const struct floods crowds[] = {{1, 1},   {1, 100},  {5, 1},
                                           {5, 300}, {20, 100}, {2, 1000}};
    static const int costs[] = {101, 250, 500, 900, 1000, 2500};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(crowds) * COUNT_OF(costs); i++) {
        struct floods floods = crowds[i / COUNT_OF(costs)];
        int cost = costs[i % COUNT_OF(costs)];
        int64_t most_ms = INT64_C(2000) * cost * (floods.count + 1) / RATE;
        struct rig rig = open_fair();
        flood_for(&rig, floods, 3000);
        for (int request = 0; request < 3; request++) {
            int64_t waited_ms = 0;
            for (int64_t ms; (ms = ASK(&rig, .user = "large", .reads = cost).retry_after_ms) > 0;) {
                waited_ms += ms;
                if (waited_ms > most_ms)
                    test_abort("request %d of cost %d waited %ld ms beside %d floods of cost %d",
                               request, cost, waited_ms, floods.count, floods.cost);
                flood_for(&rig, floods, ms);
            }
        }
        rig_close(&rig);
    }
}

static void a_booking_that_nobody_comes_back_for_costs_little(void **state)
{
    struct rig rig = open_fair();
    (void)state;
    flood_for(&rig, (struct floods){1, 1}, 1000);
    assert_int_equal(ASK(&rig, .user = "gone", .reads = 1000).reason, REASON_QUOTA_EXCEEDED);
    assert_in_range(flood_for(&rig, (struct floods){1, 1}, 3000), 2700, 3000);
    rig_close(&rig);
}

static void a_peek_books_nothing(void **state)
{
    struct rig rig = open_fair();
    (void)state;
    flood_for(&rig, (struct floods){1, 1}, 1000);
    assert_true(ASK(&rig, .user = "a", .reads = 900, .mode = MODE_PEEK).retry_after_ms > 0);
    assert_in_range(flood_for(&rig, (struct floods){1, 1}, 500), 499, 501);
    rig_close(&rig);
}

static void work_that_is_forced_without_end_leaves_others_their_share(void **state)
{
    struct rig rig = open_fair();
    int64_t admitted = 0;
    (void)state;
    for (int step = 0; step < 1000; step++) {
        ASK(&rig, .user = "forcer", .reads = 30, .mode = MODE_FORCE);
        admitted += flood_for(&rig, (struct floods){1, 1}, 10) * (step >= 200);
    }
    assert_in_range(admitted, 3900, 4100);
    rig_close(&rig);
}

static void a_wait_is_enough_if_nothing_else_is_charged(void **state)
{
    static const char *const users[] = {"a", "b", "c", "d"};
    static const int64_t most_costs[] = {3, 3, 100, 100, 1500};
    struct rng rng = rng_seeded(1);
    struct rig rig = open_fair();
    int refused = 0;
    (void)state;
    rig_weigh(&rig, "users/a", 7);
    for (int step = 0; step < 20000; step++) {
        struct ask ask = {users[rng_below(&rng, COUNT_OF(users))],
                          .reads = rng_between(&rng, 1, most_costs[rng_below(&rng, 5)]),
                          .mode = rng_percent(&rng, 1) ? MODE_FORCE : MODE_CHARGE};
        int64_t wait_ms = rig_ask(&rig, ask).retry_after_ms;
        if (wait_ms == 0 || rng_percent(&rng, 80))
            continue;
        refused++;
        rig_advance(&rig, wait_ms);
        int64_t more_ms = rig_ask(&rig, ask).retry_after_ms;
        /* A large request may also have to let an absent tenant's booking lapse. */
        if (more_ms > 0 && ask.reads <= 100)
            test_abort("step %d: a cost of %ld waited %ld ms, and then %ld more", step, ask.reads,
                       wait_ms, more_ms);
    }
    assert_true(refused > 1000);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_request_that_is_retried_as_told_waits_twice_its_share_at_most),
        cmocka_unit_test(a_booking_that_nobody_comes_back_for_costs_little),
        cmocka_unit_test(a_peek_books_nothing),
        cmocka_unit_test(work_that_is_forced_without_end_leaves_others_their_share),
        cmocka_unit_test(a_wait_is_enough_if_nothing_else_is_charged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
