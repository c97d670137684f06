/* A lone engine and three nodes go through the same random history. The lone engine is charged
 * whatever the nodes admit, and each check must get from them what it would have got from it.
 *
 * TEST_SEED picks other histories, TEST_WORLDS more of them, and a failure prints the one that led
 * to it. */
#include "quota/base/bounds.h"
#include "tests/unit/storage/cluster_world.h"

#define WORLDS 4
#define STEPS 70
#define PICK(array) ((array)[rng_below(&world.rng, COUNT_OF(array))])

static const char *const subjects[] = {"users/a", "users/a", "users/*", "plans/p"};

static struct decision ask_lone(struct ask ask)
{
    return rig_ask(&(struct rig){fixture.engine, now_ns()}, ask);
}

/* The first node is the primary, so it is never stale. */
static void bring_counters_up_to_date(void)
{
    run_for(PAUSE_MS);
    look(&world.nodes[0]);
}

static struct node *any_node(void)
{
    return &PICK(world.nodes);
}

static enum quota_status note_room(void *context, const struct explained *limit)
{
    int64_t *room = context;
    if (limit->omission == OMISSION_NONE)
        *room = lesser(*room, greater(limit->remaining, 0));
    return QUOTA_OK;
}

static int64_t lone_would_grant(struct ask ask)
{
    struct check check = rig_check(ask);
    int64_t room = ask.reads;
    assert_ok(inspect_explain(fixture.engine, &check, false, now_ns(), note_room, &room));
    return room;
}

static void spend_at(struct node *node)
{
    size_t user = rng_percent(&world.rng, 25);
    struct ask ask = ask_at(node, users[user], MODE_PARTIAL, rng_between(&world.rng, 1, 40));
    ask.hold = world.kind.has_settles && !node->held.at_node.has_ticket;
    ask.ttl_ms = ask.hold ? CHECK_MAX_TTL_MS : 0;
    /* Until a counter has met a write, a node that is behind goes on under the old quotas. */
    if (node->is_stale)
        bring_counters_up_to_date();
    int64_t wanted = lone_would_grant(ask);
    struct decision got = ask_node(node, ask);
    TELL("%s asks %s for %" PRId64 ", and gets %" PRId64 " where a lone engine gives %" PRId64 "\n",
         ask.user, ask.server, ask.reads, got.granted, wanted);

    assert_int_equal(got.degraded, world.is_redis_down);
    bool is_too_much = got.granted > wanted;
    bool is_too_little =
        got.granted < wanted - world.slack && !world.may_keep_more[user] && !node->is_stale;
    if (!got.degraded && (is_too_much || is_too_little)) {
        (void)fflush(world.story);
        test_abort("%sThat is too %s. The counter has:\n%s", world.story_text,
                   is_too_much ? "much" : "little", counters_show(ask.user));
    }
    world.compared += !got.degraded && !world.may_keep_more[user];
    world.refused += got.granted < ask.reads;
    ask.mode = MODE_FORCE;
    ask.reads = got.granted;
    struct decision charged = got.granted > 0 ? ask_lone(ask) : (struct decision){0};
    assert_int_equal(got.has_ticket, charged.has_ticket);
    if (got.has_ticket)
        node->held = (struct held){got, charged, user, node->resets < world.resets};
    /* A reset that the node has yet to hear of will wipe its view, so another must know of this. */
    if (node->is_stale)
        bring_counters_up_to_date();
}

static void settle_at(struct node *node)
{
    const struct held held = node->held;
    int64_t granted = held.at_node.granted;
    int64_t reads = rng_between(&world.rng, 0, granted + granted / 4);
    node->held = (struct held){0};
    bring_counters_up_to_date();
    bool is_settled = settle_for(node->engine, &held.at_node, reads);
    assert_int_equal(settle_for(fixture.engine, &held.at_lone, reads), is_settled);
    if (!is_settled)
        return; /* it has lapsed */
    TELL("%s settles %" PRId64 " of %" PRId64 " at %s\n", users[held.user], reads, granted,
         servers[node - world.nodes]);
    run_for(PAUSE_MS);
    world.refunded += reads < granted;
    /* A node that was behind on a reset cannot tell which side of it the check fell on. */
    world.may_keep_more[held.user] |= held.was_behind && reads < granted;
}

static void spend(void)
{
    struct node *node = any_node();
    if (node->held.at_node.has_ticket && rng_percent(&world.rng, 50)) {
        settle_at(node);
        return;
    }
    /* A node that is behind on a removal or an override draws on other counters, or on none. */
    if (node->is_stale && world.kind.has_gaps) {
        TELL("%s, which is behind, looks\n", servers[node - world.nodes]);
        bring_counters_up_to_date();
        look(node);
    } else {
        spend_at(node);
    }
}

static void edit(void)
{
    /* After a change to machine scope, a node's servers start from what that node last saw. */
    for (int i = 0; i < NODES && world.kind.has_scopes; i++)
        look(&world.nodes[i]);
    TELL("edit\n");
    begin();
    put_any_quota(PICK(subjects));
    /* A write of several subjects may take a holder through cluster scope and back, which adds up
     * the servers of one engine, and no node has seen the others'. */
    while (!world.kind.has_scopes && rng_percent(&world.rng, 12)) {
        put_any_quota(PICK(subjects));
        world.fades_otherwise = true;
    }
    (void)commit();
    spread_writes();
    for (int i = 0; i < NODES && world.kind.has_scopes; i++)
        look(&world.nodes[i]);
    world.fades_slower |= world.kind.has_scopes;
}

static void reset_all(void)
{
    reset_subject("users/a");
    reset_subject("users/b");
    world.fades_slower = world.fades_otherwise = false;
}

static void reset(void)
{
    static const char *const paths[] = {"users/a", "users/b", "users/*"};
    reset_subject(PICK(paths));
}

static void pass_time(void)
{
    static const int64_t hours[] = {1, 1, 2, 3, 7, 20};
    int64_t ms = PICK(hours) * HOUR_MS;
    run_for(ms);
    TELL("%" PRId64 " h pass, to %" PRId64 " h\n", ms / HOUR_MS, fixture.now_ms / HOUR_MS % 24);
    for (size_t i = 0; i < COUNT_OF(users); i++)
        world.may_keep_more[i] |= world.fades_slower;
    if (world.fades_otherwise)
        reset_all();
}

static void sync_in_sql(void)
{
#define COLUMNS "user, plan, layer, type, per, amount, burst, scope, window, until, replace"
    TELL("sync in SQL\n");
    (void)sql("PRAGMA synchronous = OFF; BEGIN; CREATE TEMP TABLE kept AS SELECT " COLUMNS
              " FROM quota; DELETE FROM quota; INSERT INTO quota (" COLUMNS
              ") SELECT * FROM kept; COMMIT");
    spread_writes();
}

static void restart(void)
{
    restart_node(any_node());
    exchange_heartbeats();
}

static void fall_behind_or_return(void)
{
    struct node *node = &world.nodes[rng_between(&world.rng, 1, NODES - 1)];
    node->is_stale = !node->is_stale;
    TELL("%s %s\n", servers[node - world.nodes], node->is_stale ? "is cut off" : "returns");
    exchange_heartbeats();
}

/* No time passes in it, since a node pays only what its share has not refilled. */
static void lose_redis_for_a_while(void)
{
    reunite();
    look(&world.nodes[0]);
    run_for(PAUSE_MS);
    TELL("Redis goes\n");
    world.is_redis_down = true;
    for (int i = 0; i < 4; i++) {
        struct node *node = any_node();
        spend_at(node);
        if (rng_percent(&world.rng, 30))
            restart_node(node);
    }
    world.is_redis_down = false;
    TELL("Redis returns\n");
    run_for(PAUSE_MS);
}

/* A step forward may give one burst, so a reset gives the lone engine as much. */
static void step_redis_clock(void)
{
    int64_t hours = rng_between(&world.rng, -30, 10);
    bring_counters_up_to_date();
    run_for(PAUSE_MS);
    world.skew_ms += hours * HOUR_MS;
    TELL("Redis's clock steps by %" PRId64 " h\n", hours);
    look(&world.nodes[0]);
    world.slack = 1;
    if (hours > 0)
        reset_all();
}

static void run_world(void)
{
    static action_fn *const ordinary[] = {spend, spend, spend, spend, spend,     spend,
                                          spend, edit,  edit,  edit,  pass_time, reset};
    open_world();
    for (int step = 0; step < STEPS; step++) {
        run_for(PAUSE_MS);
        (rng_percent(&world.rng, 18) ? PICK(world.kind.faults) : PICK(ordinary))();
    }
    close_world();
}

static void run_worlds(struct kind kind)
{
    const char *asked = getenv("TEST_WORLDS");
    long worlds = asked != NULL ? strtol(asked, NULL, 10) : WORLDS;

    seed_worlds(kind);
    world.compared = world.refused = world.refunded = 0;
    for (long i = 0; i < worlds; i++)
        run_world();
    print_message("%ld checks compared, %ld cut short\n", world.compared, world.refused);
    assert_true(world.compared > 5 * worlds && world.refused > 2 * worlds);
    assert_true(!kind.has_settles || world.refunded > worlds);
}

static void removals_blocks_and_overrides_reach_a_counter_as_a_bucket(void **state)
{
    (void)state;
    run_worlds((struct kind){
        .has_gaps = true,
        .faults = {sync_in_sql, restart, fall_behind_or_return, fall_behind_or_return, pass_time}});
}

static void restores_promotions_and_stale_nodes_give_nothing_back(void **state)
{
    (void)state;
    run_worlds((struct kind){.faults = {restore_or_promote, restore_or_promote, sync_in_sql,
                                        restart, fall_behind_or_return}});
}

static void flushes_and_outages_lose_no_use_of_a_fixed_window(void **state)
{
    (void)state;
    run_worlds((struct kind){.is_fixed = true,
                             .faults = {flush_redis, lose_redis_for_a_while, restore_or_promote,
                                        restart, fall_behind_or_return}});
}

static void flushes_and_steps_of_redis_clock_refill_no_smooth_bucket(void **state)
{
    (void)state;
    run_worlds((struct kind){
        .is_smooth = true,
        .faults = {flush_redis, step_redis_clock, step_redis_clock, restart, sync_in_sql}});
}

static void changes_of_scope_add_up_the_servers_of_all_nodes(void **state)
{
    (void)state;
    run_worlds((struct kind){.has_scopes = true,
                             .is_fixed = true,
                             .faults = {edit, edit, sync_in_sql, restart, flush_redis}});
}

static void refunds_give_back_no_more_than_was_used(void **state)
{
    (void)state;
    run_worlds((struct kind){
        .has_settles = true,
        .faults = {spend, reset, sync_in_sql, fall_behind_or_return, fall_behind_or_return}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(removals_blocks_and_overrides_reach_a_counter_as_a_bucket),
        cmocka_unit_test(restores_promotions_and_stale_nodes_give_nothing_back),
        cmocka_unit_test(flushes_and_outages_lose_no_use_of_a_fixed_window),
        cmocka_unit_test(flushes_and_steps_of_redis_clock_refill_no_smooth_bucket),
        cmocka_unit_test(changes_of_scope_add_up_the_servers_of_all_nodes),
        cmocka_unit_test(refunds_give_back_no_more_than_was_used),
    };
    return cmocka_run_group_tests(tests, counters_start, counters_stop);
}
