/* Crowds against an engine, under a fair limit of 1,000 a second. These are more and harder than
 * the server's simulations have time for. */
#include "tests/support/crowd.h"

#include <stdio.h>

#include "tests/unit/quota/rig.h"

#define RATE 1000

static void decide(void *context, int64_t now_ms, struct arrival *arrivals, size_t count)
{
    struct rig *rig = context;
    rig->now_ns = RIG_START_NS + now_ms * NS_PER_MS;
    if (now_ms % 100 == 0)
        engine_upkeep(rig->engine, rig->now_ns);
    for (struct arrival *at = arrivals; at < arrivals + count; at++) {
        struct decision decision = ASK(rig, .user = at->user, .reads = at->cost);
        at->is_allowed = decision.reason == REASON_NONE;
        at->delay_ms = decision.delay_ms;
    }
}

static struct crowd_outcome run(const struct crowd *crowd, int64_t burst, int64_t seconds,
                                uint64_t seed)
{
    struct rig rig = rig_open(NULL);
    struct limit limit = rig_limit(TYPE_REQUEST_NUMBER, "1000/sec");
    limit.fair = FAIR_USER;
    limit.burst = burst;
    limit.queue_ms = crowd->queue_ms;
    rig_put(&rig, "servers/*", &limit, 1);
    for (const struct cohort *cohort = crowd->cohorts; cohort->name != NULL; cohort++) {
        for (int i = 0; i < cohort->count && cohort->weight > 0; i++) {
            char path[64];
            (void)snprintf(path, sizeof path, "users/%s%d", cohort->name, i);
            rig_weigh(&rig, path, cohort->weight);
        }
    }
    struct crowd_outcome outcome = crowd_run(crowd, &(struct crowd_run){.seed = seed,
                                                                        .rate = RATE,
                                                                        .tick_ms = 1,
                                                                        .warm_up_ms = seconds * 250,
                                                                        .run_ms = seconds * 1000,
                                                                        .decide = decide,
                                                                        .context = &rig});
    rig_close(&rig);
    print_message("%s, burst %ld: modest %.3f after %.0f ms, heavy %.3f to %.3f, used %.3f\n",
                  crowd->title, burst, outcome.modest, outcome.modest_delay_ms, outcome.least,
                  outcome.most, outcome.used);
    return outcome;
}

static void crowds_get_their_shares(void **state)
{
    static const struct {
        int64_t burst, seconds;
        struct crowd crowd;
    } cases[] = {
        {1000, 10, {"one alone", {{"flood", 1, 2000, .cost = 1}}, 0}},
        {100, 10, {"one flood", {{"flood", 1, 3000, .cost = 1}, {"calm", 9, 50, .cost = 1}}, 0}},
        {1000,
         20,
         {"near the share", {{"flood", 1, 2000, .cost = 1}, {"calm", 9, 90, .cost = 1}}, 0}},
        {100,
         10,
         {"unequal floods", {{"flood", 1, 5000, .cost = 1}, {"mild", 1, 600, .cost = 1}}, 0}},
        {100,
         10,
         {"weights",
          {{"a", 1, 900, .cost = 1, .weight = 1},
           {"b", 1, 900, .cost = 1, .weight = 2},
           {"c", 1, 900, .cost = 1, .weight = 5},
           {"calm", 1, 40, .cost = 1}},
          0}},
        {1000,
         20,
         {"extreme weights",
          {{"big", 1, 2000, .cost = 1, .weight = 1000},
           {"mid", 1, 500, .cost = 1, .weight = 100},
           {"calm", 5, 0.3, .cost = 1}},
          0}},
        {100, 20, {"30 floods", {{"flood", 30, 100, .cost = 1}, {"calm", 200, 2, .cost = 1}}, 0}},
        {1000,
         120,
         {"30 floods of a tenth of the burst",
          {{"flood", 30, 10, .cost = 100}, {"calm", 50, 2, .cost = 1}},
          0}},
        {1000,
         120,
         {"30 floods of a tenth, and modest ones as large",
          {{"flood", 30, 10, .cost = 100}, {"calm", 20, 0.05, .cost = 100}},
          0}},
        {1000,
         120,
         {"15 large and 15 small floods",
          {{"large", 15, 10, .cost = 100},
           {"small", 15, 50, .cost = 1},
           {"calm", 20, 0.2, .cost = 20}},
          0}},
        {100,
         60,
         {"more floods than the burst has tokens",
          {{"flood", 500, 6, .cost = 1}, {"calm", 200, 0.5, .cost = 1}},
          0}},
        {1000,
         30,
         {"mixed sizes",
          {{"large", 1, 100, .cost = 100},
           {"small", 1, 2000, .cost = 1},
           {"calm", 1, 2, .cost = 50}},
          0}},
        {1000,
         60,
         {"floods of large requests",
          {{"large", 3, 100, .cost = 400},
           {"small", 1, 500, .cost = 1},
           {"calm", 5, 20, .cost = 1}},
          0}},
        {1000,
         20,
         {"a new name each second",
          {{"flood", 1, 2000, .cost = 1},
           {"sly", 1, 2000, .cost = 1, .renames = true},
           {"calm", 9, 50, .cost = 1}},
          0}},
        {1000,
         20,
         {"3 floods in a queue",
          {{"flood", 3, 1000, .cost = 1}, {"calm", 9, 50, .cost = 1}},
          2000}},
        {100,
         20,
         {"30 floods in a queue",
          {{"flood", 30, 100, .cost = 1}, {"calm", 9, 10, .cost = 1}},
          500}},
    };
    uint64_t seed = rng_seeded(1).state;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        crowd_assert_fair(&cases[i].crowd,
                          run(&cases[i].crowd, cases[i].burst, cases[i].seconds, seed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(crowds_get_their_shares)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
