/* A node whose orders are answered at once must decide just as a lone engine does. That holds the
 * script's arithmetic, in doubles, to the engine's, in 128 bits. */
#include <inttypes.h>
#include <stdio.h>

#include "quota/base/bounds.h"
#include "tests/support/rng.h"
#include "tests/unit/storage/counters.h"

#define LIMITS 60
#define STEPS 40
/* Slower than makes a key busy, since a lease may be left with what a check could have had. */
#define LEAST_STEP_MS 60

struct pair {
    struct rig lone, node;
    char user[16];
    struct limit limit;
    int64_t revision;
};

static const enum period periods[] = {PERIOD_SEC,
                                      PERIOD_MIN,
                                      PERIOD_HOUR,
                                      PERIOD_DAY,
                                      PERIOD_OF_SECONDS(90),
                                      PERIOD_OF_SECONDS(PERIOD_MAX_SEC),
                                      PERIOD_WEEK,
                                      PERIOD_MONTH};

static void carry_orders(struct rig *node)
{
    struct lease_order order;
    int64_t next_ns = 0;

    while (lease_take_orders(node->engine, node->now_ns, &order, 1, &next_ns) > 0) {
        struct lease_reply reply = counters_visit(0, &order, node->now_ns);
        lease_deliver(node->engine, &reply, node->now_ns);
    }
}

static struct decision ask_node(struct rig *node, struct ask ask)
{
    struct check check = rig_check(ask);
    struct lease_wait wait = {0};
    struct decision decision;

    for (int tries = 0; lease_check(node->engine, &check, 1, node->now_ns, &decision, &wait) == 0;
         tries++) {
        assert_in_range(tries, 0, 2);
        assert_true(lease_is_awaited(node->engine, &wait));
        carry_orders(node);
        assert_false(lease_is_awaited(node->engine, &wait));
    }
    carry_orders(node);
    return decision;
}

static int64_t any_size(struct rng *rng)
{
    if (rng_percent(rng, 10))
        return QUOTA_MAX - rng_between(rng, 0, 2);
    return rng_between(rng, 1, INT64_C(1) << rng_between(rng, 1, rng_percent(rng, 60) ? 8 : 52));
}

static void put_any_rate(struct pair *pair, struct rng *rng)
{
    struct limit *limit = &pair->limit;
    char path[32];
    struct limit old = *limit;
    struct document before = {.path = path, .limits = &old, .count = old.amount > 0};
    struct trail_mark mark = {++pair->revision, pair->node.now_ns / NS_PER_MS};

    limit->amount = any_size(rng);
    limit->burst = rng_percent(rng, 50) ? limit->amount : any_size(rng);
    snprintf(path, sizeof path, "users/%s", pair->user);
    assert_int_equal(lease_note_edit(pair->node.engine, &before, mark), QUOTA_OK);
    rig_put(&pair->lone, path, limit, 1);
    rig_put(&pair->node, path, limit, 1);
    lease_reach(pair->node.engine, 1, mark, false);
}

static void compare_a_check(struct pair *pair, struct rng *rng)
{
    static const enum mode modes[] = {MODE_CHARGE, MODE_CHARGE, MODE_PEEK, MODE_PARTIAL};
    const struct limit *limit = &pair->limit;
    int64_t most = rng_percent(rng, 10) ? 2 * limit->burst : limit->burst / 2;
    struct ask ask = {.user = pair->user,
                      .reads = lesser(rng_between(rng, 1, greater(most, 1)), QUOTA_MAX),
                      .read_bytes = 1,
                      .mode = modes[rng_below(rng, COUNT_OF(modes))]};
    struct decision wanted = rig_ask(&pair->lone, ask);
    struct decision got = ask_node(&pair->node, ask);

    if (got.reason != wanted.reason || got.retry_after_ms != wanted.retry_after_ms ||
        got.delay_ms != wanted.delay_ms || got.granted != wanted.granted ||
        got.limit.remaining != wanted.limit.remaining || got.degraded)
        test_abort("%s, %" PRId64 "/%s with a burst of %" PRId64 ", %s of %" PRId64
                   ": wanted %" PRId64 " left and a wait of %" PRId64 ", got %" PRId64
                   " and %" PRId64,
                   pair->user, limit->amount, period_name(limit->period).text, limit->burst,
                   check_mode_names[ask.mode], ask.reads, wanted.limit.remaining,
                   wanted.retry_after_ms + wanted.delay_ms, got.limit.remaining,
                   got.retry_after_ms + got.delay_ms);
}

static void one_node_decides_as_a_lone_engine_does(void **state)
{
    struct rng rng = rng_seeded(6);
    struct pair pair = {rig_open(NULL), counters_open_node(1), "", {0}, 0};

    (void)state;
    for (int i = 0; i < LIMITS; i++) {
        snprintf(pair.user, sizeof pair.user, "user%d", i);
        pair.limit =
            (struct limit){.type = TYPE_REQUEST_NUMBER,
                           .period = periods[rng_below(&rng, COUNT_OF(periods))],
                           .scope = SCOPE_CLUSTER,
                           .window = rng_percent(&rng, 30) ? WINDOW_FIXED : WINDOW_SMOOTH,
                           .queue_ms = rng_percent(&rng, 30) ? rng_between(&rng, 1, 5000) : 0};
        if (period_is_of_calendar(pair.limit.period))
            pair.limit.window = WINDOW_FIXED;
        put_any_rate(&pair, &rng);
        for (int step = 0; step < STEPS; step++) {
            int64_t span_ms = period_ns(pair.limit.period) / NS_PER_MS;
            int64_t ms = LEAST_STEP_MS + rng_between(&rng, 0, span_ms >> rng_below(&rng, 12));
            for (int edits = 0; step > 0 && edits < 3 && rng_percent(&rng, 10); edits++) {
                rig_advance(&pair.lone, ms);
                rig_advance(&pair.node, ms);
                put_any_rate(&pair, &rng);
            }
            rig_advance(&pair.lone, ms);
            rig_advance(&pair.node, ms);
            compare_a_check(&pair, &rng);
        }
    }
    rig_close(&pair.lone);
    rig_close(&pair.node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_node_decides_as_a_lone_engine_does),
    };
    return cmocka_run_group_tests(tests, counters_start, counters_stop);
}
