#include "tests/unit/storage/cluster_world.h"

#include "quota/base/bounds.h"
#include "storage/quotas/expiry.h"

struct world world;
const char *const users[USERS] = {"a", "b"};
const char *const servers[NODES] = {"rs0", "rs1", "rs2"};

void seed_worlds(struct kind kind)
{
    world.rng = rng_seeded(15);
    world.kind = kind;
}

int64_t now_ns(void)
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

void spread_writes(void)
{
    catch_up();
    for (struct node *node = world.nodes; node < world.nodes + NODES; node++) {
        if (!node->is_stale)
            hear(node);
    }
}

void exchange_heartbeats(void)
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

void run_for(int64_t ms)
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

struct decision ask_node(const struct node *node, struct ask ask)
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

struct ask ask_at(const struct node *node, const char *user, enum mode mode, int64_t reads)
{
    return (struct ask){user, .server = servers[node - world.nodes], .reads = reads, .mode = mode};
}

void look(const struct node *node)
{
    for (size_t i = 0; i < COUNT_OF(users); i++)
        (void)ask_node(node, ask_at(node, users[i], MODE_PEEK, 1));
}

bool settle_for(struct engine *engine, const struct decision *decision, int64_t reads)
{
    struct settle settle = rig_settle_for(decision);
    settle.amounts[WORK_READS] = reads;
    return rig_settle(&(struct rig){engine, now_ns()}, settle).settled;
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

void put_any_quota(const char *path)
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

void reset_subject(const char *path)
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

void restart_node(struct node *node)
{
    TELL("restart %s\n", servers[node - world.nodes]);
    hear(node);
    assert_ok(balances_save(node->balances, now_ns(), &fixture.err));
    stop_node(node);
    start_node(node);
}

void reunite(void)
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

void restore_or_promote(void)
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

void flush_redis(void)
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

void open_world(void)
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

void close_world(void)
{
    for (int i = 0; i < NODES; i++)
        stop_node(&world.nodes[i]);
    fixture_stop();
    (void)fclose(world.story);
    free(world.story_text);
}
