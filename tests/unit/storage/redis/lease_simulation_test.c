/* 100 engines share one limit through the real script, over a network that loses, repeats and
 * delays their messages. Time moves a millisecond a step. TEST_SEED picks another run. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "quota/base/bounds.h"
#include "quota/engine/state.h"
#include "quota/lease/lease_book.h"
#include "tests/support/rng.h"
#include "tests/unit/storage/counters.h"

#define NODES 100
#define HOT_NODES 4
#define BUSY_MS 3000
#define CALM_MS 3000
#define WAIT_MS 50
#define SILENCE_MS 100
#define RETRY_MS 200
#define MAX_SKEW_MS 20
#define MAX_COST 3
#define MAX_WAITING 64
#define FAULT_PERCENT 2

struct waiter {
    struct ask ask;
    struct lease_wait wait;
    int64_t deadline_ms;
};

struct node {
    struct rig rig;
    int64_t skew_ms;
    struct waiter waiters[MAX_WAITING];
    size_t waiter_count;
    int64_t ordered_serial, visited_serial;
    int64_t in_transit; /* tokens that the latest order has on their way, in either direction */
    int64_t episode_serial, episode_began_ms, episode_cost; /* of being degraded */
};

struct message {
    struct list all;
    int node;
    int64_t due_ms;
    bool is_order;
    struct lease_order order;
    struct lease_reply reply;
};

struct world {
    struct rng rng;
    const char *user;
    struct limit limit;
    struct node nodes[NODES];
    struct list messages;
    int64_t now_ms;
    bool has_faults;

    int64_t leased; /* admitted from leases, less refunds */
    int64_t used;   /* all that was charged */
    int64_t degraded, lost, repeated, late;
    double headroom; /* the least, over all starts of an interval, that the bound still allows */
};

static struct world world;

static struct lease *lease_of(const struct node *node)
{
    const struct deadlines *deadlines = &node->rig.engine->leases.deadlines;
    return deadlines->count == 0 ? NULL
                                 : OWNER_OF(deadlines->heap[0].place, struct lease, deadline_place);
}

static double refill_until(int64_t ms)
{
    double periods = (double)(ms * NS_PER_MS) / (double)period_ns(world.limit.period);
    return (double)world.limit.amount *
           (world.limit.window == WINDOW_FIXED ? floor(periods) : periods);
}

static void post(struct message message, int64_t delay_ms)
{
    struct message *copy = test_allocated(malloc(sizeof *copy));
    *copy = message;
    copy->due_ms = world.now_ms + delay_ms;
    list_init(&copy->all);
    list_move_last(&world.messages, &copy->all);
}

static bool goes_wrong(int64_t *count)
{
    bool does = world.has_faults && rng_percent(&world.rng, FAULT_PERCENT);
    *count += does;
    return does;
}

static void transmit(struct message message)
{
    if (goes_wrong(&world.repeated))
        post(message, rng_between(&world.rng, 1, 4 * SILENCE_MS));
    if (goes_wrong(&world.late))
        post(message, rng_between(&world.rng, WAIT_MS / 2, 4 * SILENCE_MS));
    else if (!goes_wrong(&world.lost))
        post(message, rng_between(&world.rng, 1, 2));
}

/* Each order also gets word of a timeout, which the engine must ignore after an answer. */
static void send_orders(int number)
{
    struct node *node = &world.nodes[number];
    struct message message = {.node = number, .is_order = true};
    int64_t next_ns = 0;

    if (lease_take_orders(node->rig.engine, node->rig.now_ns, &message.order, 1, &next_ns) == 0)
        return;
    if (message.order.serial > node->ordered_serial)
        node->in_transit = greater(-message.order.pay, 0);
    node->ordered_serial = message.order.serial;

    bool is_sent = !goes_wrong(&world.lost);
    if (is_sent)
        transmit(message);
    message.is_order = false;
    message.reply = (struct lease_reply){message.order.lease, message.order.serial,
                                         .outcome = is_sent ? LEASE_UNANSWERED : LEASE_NOT_SENT};
    post(message, is_sent ? SILENCE_MS : 0);
}

static void receive(struct message *message)
{
    struct node *node = &world.nodes[message->node];

    if (!message->is_order) {
        lease_deliver(node->rig.engine, &message->reply, node->rig.now_ns);
        return;
    }
    message->is_order = false;
    message->reply =
        counters_visit(message->node, &message->order, RIG_START_NS + world.now_ms * NS_PER_MS);
    if (message->order.serial > node->visited_serial) {
        node->visited_serial = message->order.serial;
        if (message->order.serial == node->ordered_serial)
            node->in_transit = message->reply.granted;
    }
    transmit(*message);
}

static void deliver_messages(void)
{
    for (struct list *at = world.messages.next, *next; at != &world.messages; at = next) {
        struct message *message = OWNER_OF(at, struct message, all);
        bool is_due = message->due_ms <= world.now_ms;
        if (is_due)
            receive(message);
        next = at->next;
        if (is_due) {
            list_remove(at);
            free(message);
        }
    }
}

/* Until it next hears from the store, a node may admit its share and one request. */
static void count_degraded(struct node *node, int64_t cost)
{
    int64_t own_ms = world.now_ms + node->skew_ms;
    if (node->episode_serial != lease_of(node)->answered_serial || node->episode_cost == 0) {
        node->episode_serial = lease_of(node)->answered_serial;
        node->episode_began_ms = own_ms;
        node->episode_cost = 0;
    }
    node->episode_cost += cost;
    world.degraded += cost;
    double refill = refill_until(own_ms) - refill_until(node->episode_began_ms);
    assert_true(node->episode_cost <= ((double)world.limit.burst + refill) / NODES + MAX_COST);
}

static void count_admission(struct node *node, struct ask ask, const struct decision *decision)
{
    int64_t cost = decision->work.amounts[WORK_READS];

    if (ask.mode == MODE_PEEK)
        return;
    world.used += cost;
    if (ask.mode == MODE_FORCE)
        return;
    if (decision->degraded) {
        count_degraded(node, cost);
        return;
    }
    assert_true(lease_of(node)->held >= 0);
    world.leased += cost;
    if (decision->has_ticket) {
        struct settle settle = rig_settle_for(decision);
        int64_t actual = settle.amounts[WORK_READS] = rng_between(&world.rng, 0, 2 * cost);
        assert_true(rig_settle(&node->rig, settle).settled);
        world.used += actual - cost;
        world.leased += lesser(actual - cost, 0);
    }
}

/* Says whether the check is done with. */
static bool try_check(struct node *node, struct waiter *waiter)
{
    struct check check = rig_check(waiter->ask);
    struct decision decision;

    waiter->wait.is_out_of_time = world.now_ms >= waiter->deadline_ms;
    if (!waiter->wait.is_out_of_time && lease_is_awaited(node->rig.engine, &waiter->wait))
        return false;
    if (lease_check(node->rig.engine, &check, 1, node->rig.now_ns, &decision, &waiter->wait) == 0) {
        assert_false(waiter->wait.is_out_of_time);
        return false;
    }
    if (decision.reason == REASON_NONE)
        count_admission(node, waiter->ask, &decision);
    return true;
}

/* The hot nodes are others each second, so that leases must move. */
static void add_demand(int number)
{
    struct node *node = &world.nodes[number];
    bool is_hot = number / HOT_NODES == world.now_ms / 1000;

    if (rng_below(&world.rng, 1000) >= (is_hot ? 600U : 4U))
        return;
    struct ask ask = {.user = world.user,
                      .reads = rng_between(&world.rng, 1, MAX_COST),
                      .mode = rng_percent(&world.rng, 1)    ? MODE_FORCE
                              : rng_percent(&world.rng, 2)  ? MODE_PEEK
                              : rng_percent(&world.rng, 10) ? MODE_PARTIAL
                                                            : MODE_CHARGE,
                      .hold = rng_percent(&world.rng, 10)};
    ask.hold &= ask.mode != MODE_FORCE && ask.mode != MODE_PEEK;
    assert_true(node->waiter_count < MAX_WAITING);
    node->waiters[node->waiter_count++] =
        (struct waiter){ask, .deadline_ms = world.now_ms + WAIT_MS};
}

static void run_node(int number)
{
    struct node *node = &world.nodes[number];
    size_t kept = 0;

    if ((world.now_ms + number) % RETRY_MS == 0)
        lease_retry(node->rig.engine);
    if (world.now_ms < BUSY_MS)
        add_demand(number);
    for (size_t i = 0; i < node->waiter_count; i++) {
        if (!try_check(node, &node->waiters[i]))
            node->waiters[kept++] = node->waiters[i];
    }
    node->waiter_count = kept;
    send_orders(number);
}

static int64_t held_by_all(void)
{
    int64_t held = 0;
    for (const struct node *node = world.nodes; node < world.nodes + NODES; node++) {
        const struct lease *lease = lease_of(node);
        if (lease != NULL)
            held += greater(lease->held, 0) + (lease->pending.serial != 0 ? node->in_transit : 0);
    }
    return held;
}

/* In any interval: at most burst + rate x time + the leases held at its start. */
static void take_step(void)
{
    int64_t leased_before = world.leased;

    world.headroom = fmin(world.headroom, (double)(world.limit.burst + held_by_all())) +
                     refill_until(world.now_ms) - refill_until(greater(world.now_ms - 1, 0));
    for (struct node *node = world.nodes; node < world.nodes + NODES; node++)
        node->rig.now_ns = RIG_START_NS + (world.now_ms + node->skew_ms) * NS_PER_MS;
    deliver_messages();
    for (int i = 0; i < NODES; i++)
        run_node(i);
    world.headroom -= (double)(world.leased - leased_before);
    if (world.headroom < -1e-6)
        test_abort("at %" PRId64 " ms the nodes are %g over the bound", world.now_ms,
                   -world.headroom);
    world.now_ms++;
}

static void open_world(const char *user, const char *spelling, int64_t burst, enum window window)
{
    char path[32];

    world = (struct world){.rng = rng_seeded(8),
                           .user = user,
                           .limit = rig_limit(TYPE_REQUEST_NUMBER, spelling),
                           .headroom = INFINITY};
    world.limit.scope = SCOPE_CLUSTER;
    world.limit.burst = burst;
    world.limit.window = window;
    list_init(&world.messages);
    snprintf(path, sizeof path, "users/%s", user);
    for (struct node *node = world.nodes; node < world.nodes + NODES; node++) {
        node->rig = counters_open_node(NODES);
        node->skew_ms = rng_between(&world.rng, 0, MAX_SKEW_MS);
        rig_put(&node->rig, path, &world.limit, 1);
    }
}

/* Returns what the counter has left, once every node has let go of its lease. */
static int64_t converge(void)
{
    struct rig *first = &world.nodes[0].rig;
    struct check peek = rig_check((struct ask){.user = world.user, .mode = MODE_PEEK});
    struct decision decision;
    struct lease_order order;
    int64_t next_ns = 0;

    assert_true(list_is_empty(&world.messages));
    for (int i = 0; i < NODES; i++)
        assert_null(lease_of(&world.nodes[i]));
    assert_int_equal(
        lease_check(first->engine, &peek, 1, first->now_ns, &decision, &(struct lease_wait){0}), 0);
    assert_int_equal(lease_take_orders(first->engine, first->now_ns, &order, 1, &next_ns), 1);
    int64_t left = counters_visit(0, &order, RIG_START_NS + world.now_ms * NS_PER_MS).tokens;
    for (int i = 0; i < NODES; i++)
        rig_close(&world.nodes[i].rig);
    return left;
}

static int64_t run_world(void)
{
    while (world.now_ms < BUSY_MS + CALM_MS) {
        world.has_faults = world.now_ms < BUSY_MS;
        take_step();
    }
    print_message("%" PRId64 " tokens leased and %" PRId64 " degraded; %" PRId64
                  " messages lost, %" PRId64 " repeated and %" PRId64 " late\n",
                  world.leased, world.degraded, world.lost, world.repeated, world.late);
    assert_true(world.degraded > 0 && world.lost > 20 && world.repeated > 20 && world.late > 20);
    return converge();
}

static void a_smooth_limit_under_overload(void **state)
{
    (void)state;
    open_world("smooth", "2000/sec", 1000, WINDOW_SMOOTH);
    assert_int_equal(run_world(), 1000);
    assert_true(world.used >= (1000 + 2000 * BUSY_MS / 1000) * 9 / 10);
}

static void a_fixed_window_under_overload(void **state)
{
    (void)state;
    open_world("fixed", "2000/sec", 2000, WINDOW_FIXED);
    assert_int_equal(run_world(), 2000);
    assert_true(world.used >= 2000 * BUSY_MS / 1000 * 9 / 10);
}

/* With no refill to hide behind, a token that is lost or charged twice shows in the counter. */
static void every_token_is_charged_once(void **state)
{
    static const char *const users[] = {"once", "twice", "thrice"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(users); i++) {
        open_world(users[i], "1/day", 1000000, WINDOW_SMOOTH);
        world.rng.state += i;
        int64_t left = run_world();
        assert_int_equal(left, 1000000 - world.used);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_smooth_limit_under_overload),
        cmocka_unit_test(a_fixed_window_under_overload),
        cmocka_unit_test(every_token_is_charged_once),
    };
    return cmocka_run_group_tests(tests, counters_start, counters_stop);
}
