/* Crowds against three engines that share a fair limit of 1,000 a second through the real script.
 * Time is simulated, and an order is answered at once. */
#include "tests/support/crowd.h"
#include "tests/unit/storage/counters.h"

#define NODES 3
#define RATE 1000

struct cluster {
    struct rig nodes[NODES];
    const char *table;
};

static void carry_orders(struct rig *rig, int node)
{
    struct lease_order order;
    int64_t next_ns = 0;
    while (lease_take_orders(rig->engine, rig->now_ns, &order, 1, &next_ns) > 0) {
        struct lease_reply reply = counters_visit(node, &order, rig->now_ns);
        lease_deliver(rig->engine, &reply, rig->now_ns);
    }
}

static void decide(void *context, int64_t now_ms, struct arrival *arrivals, size_t count)
{
    struct cluster *cluster = context;
    for (int node = 0; node < NODES; node++) {
        cluster->nodes[node].now_ns = RIG_START_NS + now_ms * NS_PER_MS;
        carry_orders(&cluster->nodes[node], node);
    }
    for (struct arrival *at = arrivals; at < arrivals + count; at++) {
        struct rig *rig = &cluster->nodes[at->node];
        struct check check =
            rig_check((struct ask){at->user, .table = cluster->table, .reads = at->cost});
        struct decision decision;
        struct lease_wait wait = {0};
        for (int tries = 0; lease_check(rig->engine, &check, 1, rig->now_ns, &decision, &wait) == 0;
             tries++) {
            assert_true(tries < 10);
            carry_orders(rig, at->node);
        }
        at->is_allowed = decision.reason == REASON_NONE;
        at->delay_ms = decision.delay_ms;
    }
}

static struct crowd_outcome run(const struct crowd *crowd, const char *table, uint64_t seed)
{
    struct cluster cluster = {.table = table};
    struct limit limit = rig_limit(TYPE_REQUEST_NUMBER, "1000/sec");
    limit.scope = SCOPE_CLUSTER;
    limit.fair = FAIR_USER;
    limit.queue_ms = crowd->queue_ms;
    for (int node = 0; node < NODES; node++) {
        cluster.nodes[node] = counters_open_node(NODES);
        rig_put(&cluster.nodes[node], "tables/*", &limit, 1);
    }
    struct crowd_outcome outcome = crowd_run(crowd, &(struct crowd_run){.seed = seed,
                                                                        .rate = RATE,
                                                                        .nodes = NODES,
                                                                        .tick_ms = 2,
                                                                        .warm_up_ms = 8000,
                                                                        .run_ms = 38000,
                                                                        .decide = decide,
                                                                        .context = &cluster});
    for (int node = 0; node < NODES; node++)
        rig_close(&cluster.nodes[node]);
    print_message("%s: modest %.3f after %.0f ms, heavy %.3f to %.3f, used %.3f\n", crowd->title,
                  outcome.modest, outcome.modest_delay_ms, outcome.least, outcome.most,
                  outcome.used);
    return outcome;
}

static void crowds_get_their_shares(void **state)
{
    /* clang-format off */
    static const struct crowd crowds[] = {
        {"two floods on all nodes",
         {{"flood", 1, 3000, .cost = 1}, {"mild", 1, 900, .cost = 1}, {"calm", 9, 30, .cost = 1}}, 0},
        {"a flood on one node, and the modest on another",
         {{"flood", 1, 2000, .cost = 1, .node = 1}, {"calm", 9, 30, .cost = 1, .node = 2}}, 0},
        {"30 floods", {{"flood", 30, 100, .cost = 1}, {"calm", 200, 1, .cost = 1}}, 0},
        {"mixed sizes",
         {{"large", 1, 100, .cost = 50}, {"small", 1, 1500, .cost = 1}, {"calm", 3, 2, .cost = 20}}, 0},
        {"a queue",
         {{"flood", 1, 2000, .cost = 1}, {"mild", 1, 900, .cost = 1}, {"calm", 9, 30, .cost = 1}}, 1000},
    };
    /* clang-format on */
    uint64_t seed = rng_seeded(1).state;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(crowds); i++)
        crowd_assert_fair(&crowds[i], run(&crowds[i], (char[]){(char)('a' + i), '\0'}, seed));
}

/* Each node divides only what it gets, so tenants on different nodes are not held to each other. */
static void floods_on_different_nodes_leave_room_on_all(void **state)
{
    static const struct crowd crowd = {.title = "a flood on each of two nodes",
                                       .cohorts = {{"flood", 1, 2000, .cost = 1, .node = 1},
                                                   {"mild", 1, 900, .cost = 1, .node = 2},
                                                   {"calm", 9, 30, .cost = 1}}};
    (void)state;
    struct crowd_outcome outcome = run(&crowd, "apart", rng_seeded(1).state);
    assert_true(outcome.modest >= 0.99 && outcome.used >= 0.98 && outcome.used <= 1.02);
    assert_true(outcome.least > 0.5 && outcome.most < 1.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crowds_get_their_shares),
        cmocka_unit_test(floods_on_different_nodes_leave_room_on_all),
    };
    return cmocka_run_group_tests(tests, counters_start, counters_stop);
}
