/* Which checks go express, and that an engine without shortcuts answers them the same. */
#include <inttypes.h>
#include <stdio.h>

#include "quota/balance.h"
#include "quota/express.h"
#include "quota/lease.h"
#include "quota/state.h"
#include "tests/support/rng.h"
#include "tests/unit/quota/rig.h"

#define WORLDS 120
#define STEPS 1500
#define MAX_BATCH 8
#define PICK(rng, array) ((array)[rng_below((rng), COUNT_OF(array))])
#define GOES_EXPRESS(rig, ...) goes_express((rig), (struct ask){__VA_ARGS__})

/* Only the long way gathers claims. */
static bool decide_express(struct rig *rig, const struct check *checks, size_t count,
                           struct decision *decisions)
{
    rig->engine->enforced.count = SIZE_MAX;
    assert_int_equal(
        lease_check(rig->engine, checks, count, rig->now_ns, decisions, &(struct lease_wait){0}),
        count);
    return rig->engine->enforced.count == SIZE_MAX;
}

/* Of the third such check: the first makes its buckets, and the second their shortcuts. */
static bool goes_express(struct rig *rig, struct ask ask)
{
    struct check check = rig_check(ask);
    struct decision decision;
    assert_int_equal(rig_admitted(rig, 2, ask), 2);
    return decide_express(rig, &check, 1, &decision);
}

static size_t open_shortcuts(const struct rig *rig)
{
    const struct shortcuts *shortcuts = &rig->engine->shortcuts;
    size_t count = 0;
    for (size_t place = 0; place < (size_t)shortcuts->max_sets * SHORTCUTS_PER_SET; place++) {
        const struct shortcut_tags *tags = &shortcuts->tags[place / SHORTCUTS_PER_SET];
        count += (uint8_t)(tags->words[place % SHORTCUTS_PER_SET / 8] >> place % 8 * 8) != 0;
    }
    return count;
}

static void everyday_checks_go_express(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    const struct limit several[] = {rig_limit(TYPE_READ_NUMBER, "100/sec"),
                                    rig_limit(TYPE_READ_NUMBER, "1000/day"),
                                    rig_limit(TYPE_WRITE_SIZE, "1M/sec")};
    rig_put(&rig, "users/alice", several, COUNT_OF(several));
    rig_set(&rig, "users/*", "100/sec");
    rig_set(&rig, "tables/analytics:clickstream_events", "100/sec");
    rig_set(&rig, "servers/*", "100/sec");

    assert_true(GOES_EXPRESS(&rig, .user = "alice"));
    assert_true(GOES_EXPRESS(&rig, .user = "alice", .writes = 1));
    assert_true(GOES_EXPRESS(&rig, .user = "bob", .table = "analytics:clickstream_events"));
    assert_true(GOES_EXPRESS(&rig, .user = "bob", .group = "g", .table = "t", .server = "rs1"));
    assert_true(GOES_EXPRESS(&rig, .user = "bob", .table = "t", .region = "r"));
    assert_false(GOES_EXPRESS(&rig, .user = "bob", .hold = true));

    rig_set(&rig, "users/carol", "100/sec");
    assert_true(GOES_EXPRESS(&rig, .user = "alice"));
    rig_close(&rig);
}

static void a_shared_bucket_gets_no_shortcut(void **state)
{
    (void)state;
    struct engine_options options = engine_default_options();
    options.max_buckets = 1;
    struct rig rig = rig_open(&options);
    rig_set(&rig, "users/*", "100/day");
    assert_true(GOES_EXPRESS(&rig, .user = "first"));
    assert_false(GOES_EXPRESS(&rig, .user = "newcomer"));
    assert_int_equal(open_shortcuts(&rig), 1);
    rig_close(&rig);
}

static void only_busy_buckets_keep_a_place(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/*", "100/day");
    ASK(&rig, .user = "once");
    assert_int_equal(ADMITTED(&rig, 5, .user = "idle"), 5);
    assert_int_equal(ADMITTED(&rig, 5, .user = "busy"), 5);
    assert_int_equal(open_shortcuts(&rig), 2);

    struct check busy = rig_check((struct ask){.user = "busy"});
    struct decision decision;
    for (int second = 0; second < 90; second++) {
        engine_upkeep(rig.engine, rig.now_ns);
        rig_advance(&rig, 1000);
        assert_true(decide_express(&rig, &busy, 1, &decision));
    }
    assert_int_equal(open_shortcuts(&rig), 1);
    assert_int_equal(ASK(&rig, .user = "idle").limit.remaining, 94);
    assert_int_equal(ASK(&rig, .user = "busy").limit.remaining, 4);
    rig_close(&rig);
}

static struct express_route plan(const struct rig *rig, struct ask ask)
{
    struct check check = rig_check(ask);
    struct name_keys keys;
    struct express_route route;
    name_keys_init(&keys, &rig->engine->names, check.names);
    express_plan(&rig->engine->shortcuts, &keys, &route);
    return route;
}

static bool is_admitted_by(struct rig *rig, const struct express_route *route, struct ask ask)
{
    struct check check = rig_check(ask);
    struct name_keys keys;
    name_keys_init(&keys, &rig->engine->names, check.names);
    return express_admit(rig->engine, &keys, route, &(struct decision){0});
}

/* Tags collide, and a route is planned before the lock is taken. */
static void a_wrong_or_old_route_leads_nowhere(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    const struct ask ask = {.user = "a", .group = "a"};
    rig_set(&rig, "users/*", "100/day");
    rig_set(&rig, "groups/*", "100/day");
    assert_true(goes_express(&rig, ask));
    struct express_route route = plan(&rig, ask), crossed = route;
    crossed.probes[LEVEL_GROUP] = route.probes[LEVEL_USER];

    assert_true(is_admitted_by(&rig, &route, ask));
    assert_false(is_admitted_by(&rig, &crossed, ask));
    assert_false(is_admitted_by(&rig, &route, (struct ask){.user = "b", .group = "a"}));
    assert_false(is_admitted_by(&rig, &route, (struct ask){"a", "a", .server = "new"}));
    assert_true(goes_express(&rig, (struct ask){"a", "a", .server = "known"}));
    assert_false(is_admitted_by(&rig, &route, (struct ask){"a", "a", .server = "known"}));
    for (int second = 0; second < 90; second++) {
        engine_upkeep(rig.engine, rig.now_ns);
        rig_advance(&rig, 1000);
    }
    assert_false(is_admitted_by(&rig, &route, ask));
    rig_close(&rig);
}

static void the_places_grow_with_the_quotas(void **state)
{
    (void)state;
    enum { USERS = 40000 };
    struct rig rig = rig_open(NULL);
    char path[32];
    const char *user = path + strlen("users/");
    for (int i = 0; i < USERS; i++) {
        snprintf(path, sizeof path, "users/u%d", i);
        rig_set(&rig, path, "4/day");
    }
    int express = 0;
    for (int i = 0; i < USERS; i++) {
        snprintf(path, sizeof path, "users/u%d", i);
        express += GOES_EXPRESS(&rig, .user = user);
        assert_int_equal(ADMITTED(&rig, 3, .user = user), 1);
    }
    assert_in_range(express, USERS * 99 / 100, USERS);
    rig_close(&rig);
}

enum { FAST, PLAIN, TWINS };

struct twins {
    struct rng rng;
    struct rig rigs[TWINS];
    struct settle open[TWINS];
    struct check last;
    struct balance saved;
    bool has_saved;
    long world, step, calls, express_calls;
};

static void same(const struct twins *twins, const char *what, int64_t fast, int64_t plain)
{
    if (fast != plain)
        test_abort("world %ld, step %ld: %s is %" PRId64 ", but %" PRId64 " without shortcuts",
                   twins->world, twins->step, what, fast, plain);
}

#define SAME(twins, pair, field) same((twins), #field, (pair)[FAST].field, (pair)[PLAIN].field)

/* One name serves at several levels, and some differ only past what a shortcut holds. */
static const char *const users[] = {"a", "b", "sixteen-bytes-00", "sixteen-bytes-001",
                                    "sixteen-bytes-002"};
static const char *const tables[] = {NULL, "a:a", "a:b", "b:a", "a:a-long-name-for-a-table"};
static const char *const groups[] = {NULL, NULL, "a"};
static const char *const servers[] = {NULL, NULL, "a", "b"};
/* clang-format off */
static const char *const paths[] = {
    "users/*", "users/a", "users/b", "users/sixteen-bytes-001", "groups/*", "groups/a", "tables/*",
    "tables/a:a", "tables/a:a-long-name-for-a-table", "namespaces/*", "namespaces/a", "servers/*",
    "servers/a"};
static const char *const narrower_paths[] = {
    "users/a/tables/a:b", "users/*/tables/b:a", "users/b/namespaces/b", "users/*/namespaces/b"};
/* clang-format on */

static struct limit any_limit(struct rng *rng)
{
    static const enum type types[] = {TYPE_REQUEST_NUMBER, TYPE_REQUEST_NUMBER, TYPE_READ_NUMBER,
                                      TYPE_WRITE_NUMBER,   TYPE_READ_SIZE,      TYPE_HANDLER_USAGE};
    struct limit limit = {
        .layer = rng_percent(rng, 3) ? (enum layer)rng_below(rng, LAYER_COUNT) : LAYER_LIMITS,
        .type =
            rng_percent(rng, 5) ? (enum type)rng_below(rng, TYPE_CONCURRENCY) : PICK(rng, types),
        .period = rng_percent(rng, 50) ? PERIOD_SEC : (enum period)rng_below(rng, PERIOD_NONE),
        .scope = rng_percent(rng, 3) ? SCOPE_CLUSTER : SCOPE_MACHINE,
        .window = rng_percent(rng, 25) ? WINDOW_FIXED : WINDOW_SMOOTH,
        .queue_ms = rng_percent(rng, 10) ? 500 : 0,
    };
    if (rng_percent(rng, 2))
        return (struct limit){
            .type = TYPE_CONCURRENCY, .period = PERIOD_NONE, .amount = 2, .burst = 2};
    int64_t scale = (type_table[limit.type].unit == UNIT_BYTES ? 3000 : 30) << 2 * limit.period;
    limit.amount = rng_percent(rng, 8) ? QUOTA_MAX : rng_between(rng, 1, 3) * scale;
    limit.burst = rng_percent(rng, 20) ? rng_between(rng, 1, scale) : limit.amount;
    if (rng_percent(rng, 1))
        limit.amount = 0;
    if (rng_percent(rng, 2))
        limit.reduce = (struct reduce){"load", 5, 3, 5};
    return limit;
}

static void edit(struct twins *twins)
{
    struct rng *rng = &twins->rng;
    const char *path = rng_percent(rng, 7) ? PICK(rng, narrower_paths) : PICK(rng, paths);
    struct quota_error err;
    struct subject subject;
    struct document document;
    assert_int_equal(subject_parse(text_of(path), &subject, &err), QUOTA_OK);
    assert_int_equal(document_init(&document, &subject, &err), QUOTA_OK);
    for (uint64_t left = rng_below(rng, 3); left > 0; left--) {
        struct limit limit = any_limit(rng);
        assert_int_equal(document_put(&document, &limit, &err), QUOTA_OK);
    }
    if (document_has_layer(&document, LAYER_OVERRIDE))
        document.override_until_ms = twins->rigs[FAST].now_ns / NS_PER_MS + 3000;
    document.bypass = strcmp(path, "users/b") == 0 && rng_percent(rng, 30);
    for (struct rig *rig = twins->rigs; rig < twins->rigs + TWINS; rig++)
        assert_int_equal(engine_put(rig->engine, &document, rig->now_ns, &err), QUOTA_OK);
    document_clear(&document);
}

static struct check any_check(struct rng *rng)
{
    struct check check = rig_check((struct ask){
        .user = PICK(rng, users),
        .group = PICK(rng, groups),
        .table = PICK(rng, tables),
        .server = PICK(rng, servers),
        .region = rng_percent(rng, 30) ? "r" : NULL,
        .reads = rng_between(rng, 0, 3),
        .writes = rng_percent(rng, 30),
        .mode = rng_percent(rng, 6) ? (enum mode)rng_below(rng, MODE_PARTIAL) : MODE_CHARGE,
        .hold = rng_percent(rng, 4),
    });
    check.work.atomic = rng_percent(rng, 20);
    return check;
}

static void compare(struct twins *twins, const struct decision pair[TWINS])
{
    SAME(twins, pair, reason);
    SAME(twins, pair, shadow_reason);
    SAME(twins, pair, retry_after_ms);
    SAME(twins, pair, delay_ms);
    SAME(twins, pair, reduced);
    SAME(twins, pair, exceeded);
    SAME(twins, pair, degraded);
    SAME(twins, pair, has_ticket);
    SAME(twins, pair, work.amounts[WORK_READ_BYTES]);
    SAME(twins, pair, limit.present);
    if (pair[FAST].limit.present) {
        SAME(twins, pair, limit.shape.level);
        SAME(twins, pair, limit.shape.within);
        SAME(twins, pair, limit.shape.is_default);
        SAME(twins, pair, limit.type);
        SAME(twins, pair, limit.period);
        SAME(twins, pair, limit.amount);
        SAME(twins, pair, limit.remaining);
    }
    for (int i = 0; i < TWINS && pair[i].has_ticket; i++)
        twins->open[i] = rig_settle_for(&pair[i]);
}

static void check_some(struct twins *twins)
{
    struct check checks[MAX_BATCH];
    struct decision decisions[TWINS][MAX_BATCH];
    size_t count = rng_percent(&twins->rng, 25) ? MAX_BATCH : 1;
    for (size_t i = 0; i < count; i++) {
        if (rng_percent(&twins->rng, 50))
            twins->last = any_check(&twins->rng);
        checks[i] = twins->last;
    }
    twins->calls++;
    twins->express_calls += decide_express(&twins->rigs[FAST], checks, count, decisions[FAST]) &&
                            decisions[FAST][0].limit.present;
    (void)decide_express(&twins->rigs[PLAIN], checks, count, decisions[PLAIN]);
    for (size_t i = 0; i < count; i++)
        compare(twins, (struct decision[]){decisions[FAST][i], decisions[PLAIN][i]});
}

static void settle(struct twins *twins)
{
    struct settlement settlements[TWINS];
    int64_t reads = rng_between(&twins->rng, 0, 40);
    for (int i = 0; i < TWINS; i++) {
        twins->open[i].timed_out = reads % 3 == 0;
        twins->open[i].amounts[WORK_READS] = reads;
        twins->open[i].amounts[WORK_READ_BYTES] = reads * 70;
        settlements[i] = rig_settle(&twins->rigs[i], twins->open[i]);
    }
    SAME(twins, settlements, settled);
}

struct digest {
    int64_t count;
    uint32_t sum;
    struct balance last;
};

static enum quota_status ignore_limit(void *context, const struct limit_key *limit)
{
    (void)context;
    (void)limit;
    return QUOTA_OK;
}

/* Whether a quick bucket is saved depends on when it was swept, which differs between engines. */
static enum quota_status add_to_digest(void *context, const struct balance *balance)
{
    struct digest *digest = context;
    if (balance->full_at_ms - balance->at_ns / NS_PER_MS > BALANCE_SLOW_MS + 1) {
        digest->count++;
        digest->sum += (uint32_t)table_mix(balance->tokens, balance->fraction);
        digest->last = *balance;
    }
    return QUOTA_OK;
}

static void save_or_restore(struct twins *twins)
{
    struct digest digests[TWINS] = {0};
    bool restores = twins->has_saved && rng_percent(&twins->rng, 30);
    twins->saved.tokens = twins->saved.tokens > 0 ? twins->saved.tokens / 2 : 0;
    for (int i = 0; i < TWINS; i++) {
        const struct rig *rig = &twins->rigs[i];
        struct balance_sink sink = {ignore_limit, add_to_digest, &digests[i]};
        if (restores)
            digests[i].count = balance_restore(rig->engine, &twins->saved, rig->now_ns);
        else
            assert_int_equal(balance_collect(rig->engine, rig->now_ns, false, &sink), QUOTA_OK);
    }
    SAME(twins, digests, count);
    SAME(twins, digests, sum);
    if (!restores && digests[FAST].count > 0) {
        twins->saved = digests[FAST].last;
        twins->has_saved = true;
    }
}

static enum quota_status add_usage(void *context, const struct bucket_view *bucket)
{
    struct digest *digest = context;
    digest->sum += (uint32_t)table_mix(0, bucket->burst - bucket->balance);
    return QUOTA_OK;
}

static void view_usage(struct twins *twins)
{
    struct digest digests[TWINS] = {0};
    for (int i = 0; i < TWINS; i++) {
        const struct rig *rig = &twins->rigs[i];
        assert_int_equal(inspect_buckets(rig->engine, rig->now_ns, add_usage, &digests[i]),
                         QUOTA_OK);
    }
    SAME(twins, digests, sum);
}

static void change_settings(struct twins *twins)
{
    struct rng *rng = &twins->rng;
    int64_t nodes = rng_percent(rng, 50) ? 1 : 3;
    struct settings settings;
    settings_init(&settings);
    if (rng_percent(rng, 30))
        settings.enforcement = (enum enforcement)rng_below(rng, ENFORCEMENT_COUNT);
    if (rng_percent(rng, 20))
        text_copy(settings.exempt_namespaces[0], text_of("b"));
    settings.exceed = rng_percent(rng, 50);
    for (struct rig *rig = twins->rigs; rig < twins->rigs + TWINS; rig++) {
        engine_put_settings(rig->engine, &settings);
        lease_set_nodes(rig->engine, nodes);
    }
}

static void do_chores(struct twins *twins)
{
    struct rng *rng = &twins->rng;
    int64_t elapsed_ns = rng_between(rng, 0, rng_percent(rng, 5) ? 70 * NS_PER_SEC : NS_PER_SEC);
    int64_t load = rng_between(rng, 0, 9);
    bool refills = rng_percent(rng, 10);
    struct quota_error err;
    struct subject subject;
    assert_int_equal(subject_parse(text_of(PICK(rng, paths)), &subject, &err), QUOTA_OK);
    for (struct rig *rig = twins->rigs; rig < twins->rigs + TWINS; rig++) {
        int64_t value;
        rig->now_ns += elapsed_ns;
        engine_upkeep(rig->engine, rig->now_ns);
        assert_int_equal(rig_signal(rig, "load", "", load, &value), QUOTA_OK);
        if (refills)
            engine_refill(rig->engine, &subject, rig->now_ns);
    }
}

static void live(struct twins *twins)
{
    for (int i = 0; i < TWINS; i++) {
        twins->rigs[i] = rig_open(NULL);
        twins->open[i] = rig_settle_for(&(struct decision){0});
    }
    /* In few sets, names share tags and places run out. */
    static const uint32_t sets[] = {1, 4, SHORTCUT_SETS_PER_SEGMENT};
    twins->rigs[FAST].engine->shortcuts.max_sets = PICK(&twins->rng, sets);
    twins->rigs[PLAIN].engine->shortcuts.max_sets = 0;
    twins->has_saved = false;
    twins->last = any_check(&twins->rng);

    for (twins->step = 0; twins->step < STEPS; twins->step++) {
        uint64_t lot = twins->step < 6 ? 0 : rng_below(&twins->rng, 200);
        if (lot < 1)
            edit(twins);
        else if (lot < 7)
            settle(twins);
        else if (lot < 11)
            save_or_restore(twins);
        else if (lot < 12)
            change_settings(twins);
        else if (lot < 14)
            view_usage(twins);
        else if (lot < 28)
            do_chores(twins);
        else
            check_some(twins);
    }
    for (int i = 0; i < TWINS; i++)
        rig_close(&twins->rigs[i]);
}

static void shortcuts_change_no_answer(void **state)
{
    (void)state;
    struct twins twins = {.rng = rng_seeded(1)};
    for (twins.world = 0; twins.world < WORLDS; twins.world++)
        live(&twins);
    assert_in_range(twins.express_calls, twins.calls / 5, twins.calls);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everyday_checks_go_express),
        cmocka_unit_test(a_shared_bucket_gets_no_shortcut),
        cmocka_unit_test(only_busy_buckets_keep_a_place),
        cmocka_unit_test(a_wrong_or_old_route_leads_nowhere),
        cmocka_unit_test(the_places_grow_with_the_quotas),
        cmocka_unit_test(shortcuts_change_no_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
