/* Histories of three nodes on Redis that random ones seldom reach, each with its right value. */
#include "tests/unit/storage/cluster_world.h"

#define DEBTORS 200

static void a_node_that_missed_a_reset_refunds_no_use_from_after_it(void **state)
{
    const struct node *primary = &world.nodes[0];
    struct node *stale = &world.nodes[1];
    struct ask ask = ask_at(stale, "a", MODE_PARTIAL, 2);

    (void)state;
    seed_worlds((struct kind){.is_fixed = true});
    open_world();
    ask.hold = true;
    struct decision held = ask_node(stale, ask);
    stale->is_stale = true;
    reset_subject("users/a");
    assert_true(ask_node(primary, ask_at(primary, "a", MODE_PARTIAL, 1000)).granted > 2);
    run_for(PAUSE_MS);
    look(stale);
    assert_true(settle_for(stale->engine, &held, 0));
    run_for(PAUSE_MS);
    assert_int_equal(ask_node(primary, ask_at(primary, "a", MODE_PARTIAL, 1000)).granted, 0);
    close_world();
}

static void put_and_spread(struct document *document)
{
    begin();
    assert_ok(quotas_put(fixture.store, document, &fixture.err));
    (void)commit();
    document_clear(document);
    spread_writes();
}

static void put_smooth_limit(int64_t amount)
{
    struct document document = daily("users/a", -1);
    struct limit limit = {.type = TYPE_REQUEST_NUMBER,
                          .period = PERIOD_DAY,
                          .scope = SCOPE_CLUSTER,
                          .window = WINDOW_SMOOTH,
                          .amount = amount,
                          .burst = 2400};

    assert_ok(document_put(&document, &limit, &fixture.err));
    put_and_spread(&document);
}

static void an_edit_counts_from_when_it_was_made_whatever_redis_clock_says(void **state)
{
    const struct node *node = &world.nodes[0];

    (void)state;
    for (int64_t hours = -5; hours <= 5; hours += 10) {
        seed_worlds((struct kind){.is_smooth = true});
        open_world();
        world.skew_ms = hours * HOUR_MS;
        put_smooth_limit(24);
        assert_int_equal(ask_node(node, ask_at(node, "a", MODE_PARTIAL, 2400)).granted, 2400);
        run_for(6 * HOUR_MS);
        put_smooth_limit(2400);
        run_for(6 * HOUR_MS);
        assert_int_equal(ask_node(node, ask_at(node, "a", MODE_PARTIAL, 2400)).granted, 6 + 600);
        close_world();
    }
}

static void restarts_and_a_flush_between_a_restore_and_its_undoing_replay_no_reset(void **state)
{
    const struct node *node = &world.nodes[0];

    (void)state;
    seed_worlds((struct kind){.is_fixed = true});
    open_world();
    run_for(PAUSE_MS);
    reset_subject("users/a");
    assert_true(ask_node(node, ask_at(node, "a", MODE_PARTIAL, 1000)).granted > 0);
    restore_or_promote();
    for (int i = 0; i < NODES; i++)
        restart_node(&world.nodes[i]);
    flush_redis();
    restore_or_promote();
    assert_int_equal(ask_node(node, ask_at(node, "a", MODE_PARTIAL, 1000)).granted, 0);
    close_world();
}

static void a_tenant_who_leaves_a_default_takes_the_use_of_its_override_along(void **state)
{
    const struct node *first = &world.nodes[0];
    const struct node *other = &world.nodes[1];
    struct document all = daily("users/*", 1000);
    struct limit throttle = {.layer = LAYER_OVERRIDE,
                             .type = TYPE_REQUEST_NUMBER,
                             .period = PERIOD_DAY,
                             .scope = SCOPE_CLUSTER,
                             .window = WINDOW_FIXED,
                             .amount = 10,
                             .burst = 10};

    (void)state;
    seed_worlds((struct kind){.is_fixed = true});
    open_world();
    assert_ok(document_put(&all, &throttle, &fixture.err));
    all.override_until_ms = fixture.now_ms + HOUR_MS;
    all.override_replaces = true;
    put_and_spread(&all);
    assert_int_equal(ask_node(first, ask_at(first, "a", MODE_PARTIAL, 7)).granted, 7);
    put_smooth_limit(2400);
    run_for(PAUSE_MS);
    assert_int_equal(ask_node(other, ask_at(other, "a", MODE_PARTIAL, 100)).granted, 3);
    close_world();
}

static void a_debt_and_a_lost_counter_take_one_order_between_them(void **state)
{
    const struct node *node = &world.nodes[0];

    (void)state;
    seed_worlds((struct kind){.is_fixed = true});
    open_world();
    struct rig rig = {node->engine, now_ns()};
    world.is_redis_down = true;
    for (int i = 0; i < DEBTORS; i++) {
        char user[16];
        (void)snprintf(user, sizeof user, "u%d", i);
        assert_true(ask_node(node, ask_at(node, user, MODE_CHARGE, 1)).degraded);
    }
    world.is_redis_down = false;
    int64_t orders = rig_metrics(&rig).lease_orders_total;
    lease_reseed(node->engine);
    run_for(PAUSE_MS);
    /* The first order only finds out that Redis is back. */
    assert_int_equal(rig_metrics(&rig).lease_orders_total - orders, 1 + DEBTORS);
    close_world();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_that_missed_a_reset_refunds_no_use_from_after_it),
        cmocka_unit_test(an_edit_counts_from_when_it_was_made_whatever_redis_clock_says),
        cmocka_unit_test(restarts_and_a_flush_between_a_restore_and_its_undoing_replay_no_reset),
        cmocka_unit_test(a_tenant_who_leaves_a_default_takes_the_use_of_its_override_along),
        cmocka_unit_test(a_debt_and_a_lost_counter_take_one_order_between_them),
    };
    return cmocka_run_group_tests(tests, counters_start, counters_stop);
}
