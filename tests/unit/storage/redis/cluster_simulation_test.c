/* A lone engine and three nodes go through the same random history, with one real quota.db, a real
 * usage.db each, and the real script in a real Redis. The lone engine is charged whatever the nodes
 * admit, and each check must get from them what it would have got from it.
 *
 * TEST_SEED picks other histories, TEST_WORLDS more of them, and a failure prints the one that led
 * to it. */
#include <inttypes.h>
#include <stdio.h>

#include "quota/base/bounds.h"
#include "storage/quotas/expiry.h"
#include "storage/usage/balances.h"
#include "tests/support/rng.h"
#include "tests/unit/storage/counters.h"
#include "tests/unit/storage/fixture.h"

#define NODES 3
#define WORLDS 4
#define STEPS 70
#define DEBTORS 200
#define HOUR_MS INT64_C(3600000)
/* Long enough for a view to go stale and for a lease to go back. */
#define PAUSE_MS 1100
#define PICK(array) ((array)[rng_below(&world.rng, COUNT_OF(array))])
#define TELL(...) (void)fprintf(world.story, __VA_ARGS__)

typedef void action_fn(void);

static const char *const users[] = {"a", "b"};
static const char *const subjects[] = {"users/a", "users/a", "users/*", "plans/p"};
static const char *const servers[NODES] = {"rs0", "rs1", "rs2"};

/* A check that is yet to be settled, as a node and as the lone engine know it. */
struct held {
    struct decision at_node, at_lone;
    size_t user;
    bool was_behind; /* on a reset, at the check */
};

struct node {
    struct held held;
    int64_t resets; /* that it has heard of */
    struct engine *engine;
    struct refresh *refresh;
    struct balances *balances;
    const char *file;
    int run;
    bool is_stale; /* it hears of no write */
};

/* What may happen in a world. */
struct kind {
    bool has_gaps; /* limits may be removed, blocked or overridden */
    bool has_scopes, has_settles;
    bool is_smooth, is_fixed; /* all limits are; or else each is either */
    action_fn *faults[5];
};

static struct {
    struct rng rng;
    struct kind kind;
    struct node nodes[NODES];
    int runs;
    int64_t resets;
    int64_t epoch, skew_ms; /* of Redis's clock */
    bool is_redis_down;
    const char *backups[2];
    /* What a node knew of a lost counter is in whole tokens, so each loss may cost one. */
    int64_t slack;
    /* Use that a node brought to a counter may fade more slowly than on a lone engine. */
    bool fades_slower, may_keep_more[COUNT_OF(users)];
    /* An engine takes the subjects of one write in turn, and the use that a cut cannot hold may
     * take its rate of fading from a limit on the way. A counter sees only where the write ends. */
    bool fades_otherwise;
    long compared, refused, refunded;
    FILE *story;
    char *story_text;
    size_t story_length;
} world;

static int64_t now_ns(void)
{
    return fixture.now_ms * NS_PER_MS;
}

static void carry_orders(const struct node *node)
{
    struct lease_order order;
    for (int64_t next_ns = 0; next_ns <= now_ns();) {
        if (lease_take_orders(node->engine, now_ns(), &order, 1, &next_ns) == 0)
            continue;
        struct lease_reply reply = {order.lease, order.serial, .outcome = LEASE_NOT_SENT};
        if (!world.is_redis_down)
            reply = counters_visit(node->run, &order, now_ns() + world.skew_ms * NS_PER_MS);
        lease_deliver(node->engine, &reply, now_ns());
        next_ns = 0;
    }
}

static void hear(struct node *node)
{
    node->resets = world.resets;
    assert_ok(refresh_catch_up(node->refresh, now_ns(), &fixture.err));
    lease_confirm(node->engine, world.epoch);
}

static void spread_writes(void)
{
    catch_up();
    for (struct node *node = world.nodes; node < world.nodes + NODES; node++) {
        if (!node->is_stale)
            hear(node);
    }
}

/* A few seconds of probes and of pushes, in which nodes that saw different restores agree again. */
static void exchange_heartbeats(void)
{
    int64_t era = 0;
    spread_writes();
    for (int i = 0; i < NODES; i++)
        era = greater(era, lease_era(world.nodes[i].engine));
    for (int i = 0; i < NODES; i++)
        lease_note_era(world.nodes[i].engine, era);
    spread_writes();
    spread_writes();
}

static void run_for(int64_t ms)
{
    int64_t ended = 0;
    fixture.now_ms += ms;
    assert_ok(expiry_sweep(fixture.store, fixture.now_ms, &ended, &fixture.err));
    if (ended > 0)
        spread_writes();
    for (const struct node *node = world.nodes; node < world.nodes + NODES; node++) {
        engine_upkeep(node->engine, now_ns());
        lease_retry(node->engine);
        carry_orders(node);
    }
}

static struct decision ask_node(const struct node *node, struct ask ask)
{
    struct check check = rig_check(ask);
    struct lease_wait wait = {0};
    struct decision decision;
    for (int tries = 0; lease_check(node->engine, &check, 1, now_ns(), &decision, &wait) == 0;
         tries++) {
        assert_in_range(tries, 0, 3);
        carry_orders(node);
    }
    return decision;
}

static struct decision ask_lone(struct ask ask)
{
    return rig_ask(&(struct rig){fixture.engine, now_ns()}, ask);
}

static struct ask ask_at(const struct node *node, const char *user, enum mode mode, int64_t reads)
{
    return (struct ask){user, .server = servers[node - world.nodes], .reads = reads, .mode = mode};
}

static void look(const struct node *node)
{
    for (size_t i = 0; i < COUNT_OF(users); i++)
        (void)ask_node(node, ask_at(node, users[i], MODE_PEEK, 1));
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

static bool settle_for(struct engine *engine, const struct decision *decision, int64_t reads)
{
    struct settle settle = rig_settle_for(decision);
    settle.amounts[WORK_READS] = reads;
    return rig_settle(&(struct rig){engine, now_ns()}, settle).settled;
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

static void add_any_limit(struct document *document, enum layer layer)
{
    struct rng *rng = &world.rng;
    const struct kind *kind = &world.kind;
    bool is_fixed = kind->is_fixed || (!kind->is_smooth && rng_percent(rng, 40));
    struct limit limit = {.layer = layer,
                          .type = TYPE_REQUEST_NUMBER,
                          .period = PERIOD_DAY,
                          .scope = kind->has_scopes && rng_percent(rng, 50) ? SCOPE_MACHINE
                                                                            : SCOPE_CLUSTER,
                          .window = is_fixed ? WINDOW_FIXED : WINDOW_SMOOTH,
                          .amount = rng_between(rng, 3, 100)};
    limit.burst = rng_percent(rng, 70) ? limit.amount : rng_between(rng, 3, 100);
    if (kind->has_gaps && rng_percent(rng, 10))
        limit.amount = limit.burst = 0;
    if (kind->has_gaps && rng_percent(rng, 10))
        limit.type = TYPE_WRITE_NUMBER;
    assert_ok(document_put(document, &limit, &fixture.err));
    TELL(" [%s %s %" PRId64 " burst %" PRId64 " %s %s]", limit_layer_names[layer],
         type_table[limit.type].name, limit.amount, limit.burst, limit_scope_names[limit.scope],
         limit_window_names[limit.window]);
}

static void put_any_quota(const char *path)
{
    struct rng *rng = &world.rng;
    struct document document = daily(path, -1);
    bool is_plan = strcmp(path, "plans/p") == 0;
    bool may_be_empty = !is_plan && (world.kind.has_gaps || strcmp(path, "users/a") == 0);

    TELL("  %s:", path);
    if (!is_plan && rng_percent(rng, 25)) {
        assert_ok(document_set_plan(&document, "p", &fixture.err));
        TELL(" plan");
    } else if (!may_be_empty || rng_percent(rng, 70)) {
        add_any_limit(&document, LAYER_LIMITS);
    }
    if (!is_plan && world.kind.has_gaps && rng_percent(rng, 25)) {
        int64_t hours = rng_between(rng, 1, 12);
        add_any_limit(&document, LAYER_OVERRIDE);
        document.override_until_ms = fixture.now_ms + hours * HOUR_MS - HOUR_MS / 2;
        document.override_replaces = rng_percent(rng, 60);
        TELL(" for under %" PRId64 " h%s", hours, document.override_replaces ? ", replace" : "");
    }
    TELL("\n");
    assert_ok(quotas_put(fixture.store, &document, &fixture.err));
    document_clear(&document);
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

static void reset_subject(const char *path)
{
    struct subject subject = subject_at(path);
    TELL("reset %s\n", path);
    world.resets++;
    begin();
    assert_ok(change_reset_usage(fixture.store, &subject, &fixture.err));
    (void)commit();
    spread_writes();
    if (!subject.shape.is_default)
        world.may_keep_more[subject.name[0] - 'a'] = false;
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

static void start_node(struct node *node)
{
    node->engine = counters_open_node(NODES).engine;
    node->run = ++world.runs;
    node->is_stale = false;
    node->held = (struct held){0};
    assert_ok(refresh_create(fixture.store, node->engine, &node->refresh, &fixture.err));
    hear(node);
    assert_ok(balances_open(node->file, node->engine, node->refresh, now_ns(), &node->balances,
                            &fixture.err));
    lease_reseed(node->engine);
}

static void stop_node(const struct node *node)
{
    balances_close(node->balances);
    refresh_destroy(node->refresh);
    engine_destroy(node->engine);
}

static void restart_node(struct node *node)
{
    TELL("restart %s\n", servers[node - world.nodes]);
    hear(node);
    assert_ok(balances_save(node->balances, now_ns(), &fixture.err));
    stop_node(node);
    start_node(node);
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

static void reunite(void)
{
    for (int i = 0; i < NODES; i++)
        world.nodes[i].is_stale = false;
    exchange_heartbeats();
    run_for(PAUSE_MS);
}

static void copy_database(const char *from, const char *to)
{
    sqlite3 *source = NULL;
    sqlite3 *target = NULL;
    assert_int_equal(sqlite3_open(from, &source), SQLITE_OK);
    assert_int_equal(sqlite3_open(to, &target), SQLITE_OK);
    assert_int_equal(sqlite3_exec(target, "PRAGMA synchronous = OFF", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_backup *backup = sqlite3_backup_init(target, "main", source, "main");
    assert_int_equal(sqlite3_backup_step(backup, -1), SQLITE_DONE);
    assert_int_equal(sqlite3_backup_finish(backup), SQLITE_OK);
    sqlite3_close(source);
    sqlite3_close(target);
}

/* The trail that it replaces becomes the next backup, so the next restore undoes this one. A
 * promotion is the same to a counter, since the new primary may lack the last writes. */
static void restore_or_promote(void)
{
    bool is_promotion = rng_percent(&world.rng, 40);
    const char *older = world.backups[0];
    reunite();
    look(&world.nodes[0]);
    TELL(is_promotion ? "promote a node that is behind\n" : "restore\n");
    copy_database(fixture.path, world.backups[1]);
    copy_database(older, fixture.path);
    world.backups[0] = world.backups[1];
    world.backups[1] = older;
    world.epoch += is_promotion;
    world.fades_otherwise = true;
    world.nodes[1].is_stale = rng_percent(&world.rng, 50);
    spread_writes();
    look(&world.nodes[0]);
    exchange_heartbeats();
}

static void flush_redis(void)
{
    reunite();
    TELL("flush Redis\n");
    counters_flush();
    for (int i = 0; i < NODES; i++)
        lease_reseed(world.nodes[i].engine);
    run_for(PAUSE_MS);
    world.slack += !world.kind.is_fixed;
    world.fades_slower = true;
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

static void open_world(void)
{
    (void)fixture_setup(NULL);
    counters_flush();
    world.story = test_allocated(open_memstream(&world.story_text, &world.story_length));
    world.epoch = 1;
    world.skew_ms = world.slack = 0;
    world.fades_slower = world.fades_otherwise = false;
    memset(world.may_keep_more, 0, sizeof world.may_keep_more);
    world.backups[0] = folder_path(fixture.folder, "one.db");
    world.backups[1] = folder_path(fixture.folder, "two.db");
    begin();
    put_any_quota("plans/p");
    put_any_quota("users/*");
    (void)commit();
    copy_database(fixture.path, world.backups[0]);
    for (int i = 0; i < NODES; i++) {
        world.nodes[i].file = folder_path(fixture.folder, servers[i]);
        start_node(&world.nodes[i]);
    }
}

static void close_world(void)
{
    for (int i = 0; i < NODES; i++)
        stop_node(&world.nodes[i]);
    fixture_stop();
    (void)fclose(world.story);
    free(world.story_text);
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

    world.rng = rng_seeded(15);
    world.kind = kind;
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

static void a_node_that_missed_a_reset_refunds_no_use_from_after_it(void **state)
{
    const struct node *primary = &world.nodes[0];
    struct node *stale = &world.nodes[1];
    struct ask ask = ask_at(stale, "a", MODE_PARTIAL, 2);

    (void)state;
    world.rng = rng_seeded(15);
    world.kind = (struct kind){.is_fixed = true};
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
        world.rng = rng_seeded(15);
        world.kind = (struct kind){.is_smooth = true};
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
    world.rng = rng_seeded(15);
    world.kind = (struct kind){.is_fixed = true};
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
    world.rng = rng_seeded(15);
    world.kind = (struct kind){.is_fixed = true};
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
    world.rng = rng_seeded(15);
    world.kind = (struct kind){.is_fixed = true};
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
        cmocka_unit_test(removals_blocks_and_overrides_reach_a_counter_as_a_bucket),
        cmocka_unit_test(restores_promotions_and_stale_nodes_give_nothing_back),
        cmocka_unit_test(flushes_and_outages_lose_no_use_of_a_fixed_window),
        cmocka_unit_test(flushes_and_steps_of_redis_clock_refill_no_smooth_bucket),
        cmocka_unit_test(changes_of_scope_add_up_the_servers_of_all_nodes),
        cmocka_unit_test(refunds_give_back_no_more_than_was_used),
        cmocka_unit_test(a_node_that_missed_a_reset_refunds_no_use_from_after_it),
        cmocka_unit_test(an_edit_counts_from_when_it_was_made_whatever_redis_clock_says),
        cmocka_unit_test(restarts_and_a_flush_between_a_restore_and_its_undoing_replay_no_reset),
        cmocka_unit_test(a_tenant_who_leaves_a_default_takes_the_use_of_its_override_along),
        cmocka_unit_test(a_debt_and_a_lost_counter_take_one_order_between_them),
    };
    return cmocka_run_group_tests(tests, counters_start, counters_stop);
}
