/* Random edits, resets, checks, settles, readings and clock jumps get the same answers from the
 * engine as from the model. TEST_SEED picks another sequence, and TEST_WORLDS a longer one. */
#include <inttypes.h>
#include <stdio.h>

#include "quota/base/instant.h"
#include "quota/engine/inspect.h"
#include "tests/support/rng.h"
#include "tests/support/test.h"
#include "tests/unit/quota/model.h"

#define WORLDS 250
#define STEPS 400
#define SUBJECTS 7
#define PICK(world, array) ((array)[rng_below(&(world)->rng, COUNT_OF(array))])
#define SAME(world, got, wanted) same((world), #got, (got), (wanted))

/* A run that never met one of these would show little. */
enum sight {
    SAW_DELAY = REASON_COUNT,
    SAW_BORROWING,
    SAW_SHADOW,
    SAW_REDUCTION,
    SAW_CUT,
    SAW_DEBT_AT_SETTLE,
    SAW_SATURATION,
    SAW_PLAN,
    SAW_BY_MODEL,
    SIGHT_COUNT = SAW_BY_MODEL + MODEL_SIGHT_COUNT
};

/* Each world draws on few subjects and types, so that they meet often. */
struct world {
    struct rng rng;
    struct engine *engine;
    struct model model;
    struct document documents[SUBJECTS], plans[MODEL_PLANS];
    bool has_plans;
    enum type types[3];
    /* The model does not follow the bucket of all servers through a server's own rule, or through
     * an override that starts or stops replacing; unit/storage/use bounds those. So `servers/ *`
     * either stays in machine scope, beside a server's rule, or has one kind of override. */
    bool has_server_rule, servers_replace;
    enum period usual_period;
    size_t type_count, subject_count;
    unsigned edge_percent;
    long number, step;
    long sights[SIGHT_COUNT];
};

static void same(const struct world *world, const char *what, int64_t got, int64_t wanted)
{
    if (got != wanted)
        test_abort("world %ld, step %ld: %s is %" PRId64 ", but the model says %" PRId64,
                   world->number, world->step, what, got, wanted);
}

static int64_t any_up_to(struct world *world, int64_t most)
{
    static const int64_t edges[] = {QUOTA_MAX, QUOTA_MAX - 1, QUOTA_MAX / 2 + 1, INT64_C(1) << 32};
    return rng_percent(&world->rng, world->edge_percent) ? PICK(world, edges)
                                                         : rng_between(&world->rng, 0, most);
}

static int64_t positive(int64_t number)
{
    return number > 0 ? number : 1;
}

static int any_name(struct world *world, unsigned percent)
{
    return rng_percent(&world->rng, percent) ? 1 + rng_percent(&world->rng, 25) : 0;
}

static enum period any_period(struct world *world)
{
    static const enum period periods[] = {
        PERIOD_SEC,  PERIOD_SEC,  PERIOD_SEC,           PERIOD_MIN,
        PERIOD_HOUR, PERIOD_DAY,  PERIOD_OF_SECONDS(7), PERIOD_OF_SECONDS(2 * 86400),
        PERIOD_WEEK, PERIOD_MONTH};
    return PICK(world, periods);
}

static struct limit any_limit(struct world *world)
{
    static const enum layer layers[] = {LAYER_LIMITS, LAYER_LIMITS,   LAYER_LIMITS,  LAYER_LIMITS,
                                        LAYER_SHADOW, LAYER_OVERRIDE, LAYER_OVERRIDE};
    struct rng *rng = &world->rng;
    struct limit limit = {.layer = PICK(world, layers)};
    limit.type = world->types[rng_below(rng, world->type_count)];

    if (limit.type == TYPE_CONCURRENCY) {
        limit.period = PERIOD_NONE;
        limit.amount = limit.burst = rng_percent(rng, 5) ? 0 : rng_between(rng, 1, 3);
        return limit;
    }
    int64_t scale = type_table[limit.type].unit == UNIT_BYTES ? 9000 : 30;
    limit.period = rng_percent(rng, 60) ? world->usual_period : any_period(world);
    limit.scope = rng_percent(rng, 30) ? SCOPE_CLUSTER : SCOPE_MACHINE;
    limit.window =
        rng_percent(rng, 25) || period_is_of_calendar(limit.period) ? WINDOW_FIXED : WINDOW_SMOOTH;
    limit.amount = rng_percent(rng, 5) ? 0 : any_up_to(world, scale);
    limit.burst = rng_percent(rng, 30) ? positive(any_up_to(world, scale)) : limit.amount;
    limit.queue_ms = rng_percent(rng, 25) ? rng_between(rng, 1, 5000) : 0;
    if (rng_percent(rng, 25)) {
        int64_t at = rng_between(rng, 0, 3) * 3;
        limit.reduce = (struct reduce){MODEL_SIGNAL, at, positive(any_up_to(world, scale / 3)),
                                       at > 0 && rng_percent(rng, 50) ? 2 : at};
    }
    return limit;
}

static const char *const plan_names[] = {"1", "2", NULL};

static void edit(struct world *world)
{
    struct rng *rng = &world->rng;
    bool is_plan = world->has_plans && rng_percent(rng, 35);
    struct document *document = is_plan ? &PICK(world, world->plans)
                                        : &world->documents[rng_below(rng, world->subject_count)];
    struct quota_error err;
    int64_t now_ms = world->model.now_ns / NS_PER_MS;
    struct limit limit = any_limit(world);

    if (document->count > 0 && rng_percent(rng, 50)) {
        const struct limit *old = &document->limits[rng_below(rng, document->count)];
        while (limit.type != old->type || limit.period != old->period)
            limit = any_limit(world);
        limit.layer = old->layer;
        limit.scope = rng_percent(rng, 60) ? old->scope : limit.scope;
    } else if (document->count >= MODEL_DOCUMENT_LIMITS || rng_percent(rng, 15)) {
        document_remove_layer(document, limit.layer);
    }
    if (world->has_server_rule && (is_plan || strcmp(document->path, "servers/*") == 0))
        limit.scope = SCOPE_MACHINE;
    if (is_plan && limit.layer == LAYER_OVERRIDE)
        limit.layer = LAYER_LIMITS;
    if (!is_plan && world->has_plans && rng_percent(rng, 40))
        assert_int_equal(document_set_plan(document, PICK(world, plan_names), &err), QUOTA_OK);
    if (rng_percent(rng, 85) &&
        (document->count < MODEL_DOCUMENT_LIMITS || document_find(document, &limit) != NULL))
        assert_int_equal(document_put(document, &limit, &err), QUOTA_OK);
    if (document_has_layer(document, LAYER_OVERRIDE) &&
        (document->override_until_ms == 0 || rng_percent(rng, 50))) {
        document->override_until_ms = now_ms + rng_between(rng, 1, 30000);
        document->override_replaces = rng_percent(rng, 50);
        if (!world->has_server_rule && strcmp(document->path, "servers/*") == 0)
            document->override_replaces = world->servers_replace;
    }
    document->bypass = !is_plan && strlen(document->path) == strlen("users/a") &&
                       document->path[strlen("users/")] != '*' && rng_percent(rng, 20);

    if (document_validate(document, &err) != QUOTA_OK)
        test_abort("%s", err.message);
    assert_int_equal(engine_put(world->engine, document, world->model.now_ns, &err), QUOTA_OK);
    model_put(&world->model, document);
}

static void edit_several(struct world *world)
{
    /* An override that is over must have ended before the change, or it would be part of it. */
    inspect_metrics(world->engine, world->model.now_ns, &(struct engine_metrics){0});
    engine_change_begin(world->engine);
    world->model.is_changing = true;
    for (int64_t count = rng_between(&world->rng, 2, 3); count > 0; count--)
        edit(world);
    engine_change_end(world->engine);
    world->model.is_changing = false;
    model_follow_rules(&world->model);
}

static void reset(struct world *world)
{
    struct subject subject;
    struct quota_error err;
    const char *path =
        rng_percent(&world->rng, 30) ? "users/a" : PICK(world, world->documents).path;
    assert_int_equal(subject_parse(text_of(path), &subject, &err), QUOTA_OK);
    engine_refill(world->engine, &subject, world->model.now_ns);
    model_reset(&world->model, path);
}

static void change_settings(struct world *world)
{
    static const enum enforcement modes[] = {ENFORCEMENT_ON, ENFORCEMENT_ON,      ENFORCEMENT_ON,
                                             ENFORCEMENT_ON, ENFORCEMENT_OBSERVE, ENFORCEMENT_OFF};
    static const int reserves[] = {0, 10, 50, 100};
    struct settings *settings = &world->model.settings;
    settings->enforcement = PICK(world, modes);
    settings->exceed = rng_percent(&world->rng, 50);
    settings->exceed_reserve_percent = PICK(world, reserves);
    text_copy(settings->exempt_namespaces[0],
              text_of(rng_percent(&world->rng, 20) ? "a" : "hbase"));
    engine_put_settings(world->engine, settings);
}

static void any_amounts(struct world *world, int64_t amounts[WORK_FIELD_COUNT])
{
    for (int field = 0; field < WORK_FIELD_COUNT; field++) {
        bool is_bytes = field == WORK_READ_BYTES || field == WORK_WRITE_BYTES;
        amounts[field] =
            rng_percent(&world->rng, 50) ? any_up_to(world, is_bytes ? 4000 : 6) : WORK_UNSTATED;
    }
}

static struct model_check any_check(struct world *world)
{
    static const enum mode modes[] = {MODE_CHARGE, MODE_CHARGE, MODE_CHARGE, MODE_CHARGE,
                                      MODE_PEEK,   MODE_FORCE,  MODE_PARTIAL};
    struct rng *rng = &world->rng;
    struct model_check check = {.mode = PICK(world, modes)};

    for (int level = 0; level < LEVEL_COUNT; level++)
        check.names[level] = any_name(world, level == LEVEL_USER ? 100 : 80);
    if (check.names[LEVEL_TABLE] != 0)
        check.names[LEVEL_NAMESPACE] = 1;
    check.region = any_name(world, 50);
    check.hold = rng_percent(rng, 40);
    /* Which of two tickets that end at one instant goes first is left open, so none do. */
    check.ttl_ms = rng_between(rng, 0, 12) * STEPS + world->step + 1;
    check.work.atomic = rng_percent(rng, 60);
    check.work.background = rng_percent(rng, 60);

    int64_t *amounts = check.work.amounts;
    any_amounts(world, amounts);
    for (int kind = 0; kind < WORK_KINDS; kind++)
        amounts[kind] = amounts[kind] < 0 || check.mode == MODE_PARTIAL ? 0 : amounts[kind];
    if (check.mode == MODE_PARTIAL)
        amounts[rng_below(rng, WORK_KINDS)] = rng_between(rng, 1, 40);
    if (amounts[WORK_HANDLER_MS] < 0)
        amounts[WORK_HANDLER_MS] = 0;
    return check;
}

static void same_quote(const struct world *world, const struct check *check,
                       const struct quote *got, const struct quote *wanted, const char *wanted_path)
{
    SAME(world, got->present, wanted->present);
    if (!got->present)
        return;
    char path[SUBJECT_PATH_SIZE];
    (void)quote_path(got, check->names, path);
    SAME(world, strcmp(path, wanted_path), 0);
    SAME(world, got->type, wanted->type);
    SAME(world, got->period, wanted->period);
    SAME(world, got->amount, wanted->amount);
    SAME(world, got->remaining, wanted->remaining);
}

static void note_sights(struct world *world, const struct check *check, const struct decision *got)
{
    world->sights[got->reason]++;
    world->sights[SAW_PLAN] += got->limit.present && got->limit.plan != NULL;
    world->sights[SAW_DELAY] += got->delay_ms > 0;
    world->sights[SAW_BORROWING] += got->exceeded;
    world->sights[SAW_SHADOW] += got->shadow.present;
    world->sights[SAW_REDUCTION] += got->reduced;
    world->sights[SAW_CUT] += got->granted > 1 && got->granted < check->work.amounts[WORK_READS];
    world->sights[SAW_SATURATION] += got->limit.present && got->limit.remaining == -QUOTA_MAX;
}

static void ask(struct world *world)
{
    struct model_check asked = any_check(world);
    struct check check = {
        .work = asked.work, .mode = asked.mode, .hold = asked.hold, .ttl_ms = asked.ttl_ms};
    struct quota_error err;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (asked.names[level] != 0)
            check.names[level] = text_of(model_name(level, asked.names[level]));
    }
    if (asked.region != 0)
        check.region = text_of(model_name(LEVEL_USER, asked.region));
    assert_int_equal(check_prepare(&check, &err), QUOTA_OK);

    struct decision got;
    struct model_answer answer;
    const struct decision *wanted = &answer.decision;
    engine_check(world->engine, &check, 1, world->model.now_ns, &got);
    model_decide(&world->model, &asked, &answer);

    SAME(world, got.reason, wanted->reason);
    SAME(world, got.retry_after_ms > 0, wanted->retry_after_ms > 0);
    if (!answer.wait_is_rough)
        SAME(world, got.retry_after_ms, wanted->retry_after_ms);
    SAME(world, got.delay_ms, wanted->delay_ms);
    SAME(world, got.granted, wanted->granted);
    SAME(world, got.exceeded, wanted->exceeded);
    SAME(world, got.overflow, false);
    SAME(world, got.has_ticket, wanted->has_ticket);
    SAME(world, got.shadow_reason, wanted->shadow_reason);
    SAME(world, got.reduced, wanted->reduced);
    if (got.reduced)
        SAME(world, got.signal_value, wanted->signal_value);
    for (int field = 0; field < WORK_FIELD_COUNT; field++)
        SAME(world, got.work.amounts[field], wanted->work.amounts[field]);
    same_quote(world, &check, &got.limit, &wanted->limit, answer.limit_path);
    same_quote(world, &check, &got.shadow, &wanted->shadow, answer.shadow_path);
    if (answer.ticket != NULL)
        answer.ticket->id = got.ticket;
    note_sights(world, &check, &got);
}

static void settle_one(struct world *world)
{
    struct model_ticket *ticket = &PICK(world, world->model.tickets);
    struct settle settle = {.ticket = ticket->id};
    settle.final = rng_percent(&world->rng, 60);
    settle.timed_out = rng_percent(&world->rng, 25);
    any_amounts(world, settle.amounts);

    struct settlement got;
    engine_settle(world->engine, &settle, 1, world->model.now_ns, &got);
    struct settlement wanted = model_settle(&world->model, ticket, &settle);
    SAME(world, got.settled, wanted.settled);
    SAME(world, got.retry_after_ms, wanted.retry_after_ms);
    world->sights[SAW_DEBT_AT_SETTLE] += got.retry_after_ms > 0;
}

static void report_reading(struct world *world)
{
    int source = any_name(world, 70);
    int64_t reading = rng_between(&world->rng, 0, 10);
    int64_t value = 0;
    struct quota_error err;
    assert_int_equal(engine_signal(world->engine, text_of(MODEL_SIGNAL),
                                   text_of(model_name(LEVEL_SERVER, source)), reading,
                                   world->model.now_ns, &value, &err),
                     QUOTA_OK);
    model_read(&world->model, source, reading);
    SAME(world, value, model_signal(&world->model));
}

static void pass_time(struct world *world)
{
    static const int64_t spans_ms[] = {1,    50,   50,   300,   300,     300,
                                       1000, 1000, 2000, 60000, 3600000, 86400000};
    struct rng *rng = &world->rng;
    int64_t span_ns = PICK(world, spans_ms) * NS_PER_MS;
    int64_t now_ns = world->model.now_ns;

    if (rng_percent(rng, 2))
        now_ns += 200 * 86400 * NS_PER_SEC;
    else if (rng_percent(rng, 10)) /* to the edge of a local day, at most two weeks ahead */
        now_ns += (86400 - (now_ns / NS_PER_SEC + model_zone(now_ns / NS_PER_SEC)) % 86400 +
                   rng_between(rng, 0, 13) * 86400) *
                      NS_PER_SEC -
                  now_ns % NS_PER_SEC - rng_percent(rng, 30);
    else if (rng_percent(rng, 30))
        now_ns += span_ns - now_ns % span_ns - rng_percent(rng, 30); /* to a window's edge */
    else
        now_ns += rng_percent(rng, 50) ? span_ns : rng_between(rng, 0, span_ns);
    model_advance(&world->model, now_ns);
    if (rng_percent(rng, 30)) {
        engine_upkeep(world->engine, now_ns);
        engine_upkeep(world->engine, now_ns - span_ns); /* a clock that steps back */
    }
}

/* Neighbours in the list supply the same holders, so half of the worlds take a run of them. */
static void choose_subjects(struct world *world)
{
    static const char *const paths[] = {"users/b",
                                        "users/*",
                                        "users/a",
                                        "users/a/tables/n:a",
                                        "users/*/tables/n:a",
                                        "users/a/namespaces/n",
                                        "users/*/namespaces/n",
                                        "users/a/namespaces/a",
                                        "groups/a",
                                        "groups/*",
                                        "tables/n:a",
                                        "tables/*",
                                        "namespaces/n",
                                        "namespaces/*",
                                        "servers/a",
                                        "servers/*"};
    int order[COUNT_OF(paths)];
    bool takes_a_run = rng_percent(&world->rng, 50);
    size_t first = rng_below(&world->rng, COUNT_OF(paths));

    world->has_server_rule = false;
    world->servers_replace = rng_percent(&world->rng, 50);
    rng_shuffle(&world->rng, order, COUNT_OF(order));
    world->subject_count = takes_a_run ? (size_t)rng_between(&world->rng, 2, 4) : SUBJECTS;
    for (size_t i = 0; i < SUBJECTS; i++) {
        const char *path = paths[takes_a_run ? (first + i) % COUNT_OF(paths) : (size_t)order[i]];
        struct subject subject;
        struct quota_error err;
        assert_int_equal(subject_parse(text_of(path), &subject, &err), QUOTA_OK);
        world->has_server_rule |= strcmp(path, "servers/a") == 0;
        assert_int_equal(document_init(&world->documents[i], &subject, &err), QUOTA_OK);
    }
}

static void choose_plans(struct world *world)
{
    world->has_plans = rng_percent(&world->rng, 50);
    for (size_t i = 0; i < MODEL_PLANS; i++) {
        struct subject subject;
        struct quota_error err;
        assert_int_equal(subject_of_plan(text_of(plan_names[i]), &subject, &err), QUOTA_OK);
        assert_int_equal(document_init(&world->plans[i], &subject, &err), QUOTA_OK);
    }
}

/* With every quota deleted and all time passed, nothing may be left. */
static void expect_empty(struct world *world)
{
    int64_t later_ns = world->model.now_ns + 3600 * NS_PER_SEC;
    struct engine_metrics metrics;
    engine_reload_begin(world->engine);
    engine_reload_end(world->engine, world->model.now_ns);
    /* A sweep that replays a missed edit may move use to a bucket that it has passed. */
    for (int minutes = 2; minutes >= 0; minutes--)
        engine_upkeep(world->engine, later_ns - NS_PER_SEC * 60 * minutes);
    inspect_metrics(world->engine, later_ns, &metrics);
    SAME(world, metrics.quotas, 0);
    SAME(world, metrics.buckets, 0);
    SAME(world, metrics.tickets, 0);
    SAME(world, metrics.slots_in_use, 0);
    SAME(world, metrics.signals, 0);
    SAME(world, metrics.reduced_limits, 0);
    SAME(world, metrics.server_names, 0);
}

static void run_world(struct world *world)
{
    static void (*const actions[])(struct world *) = {ask,         ask,
                                                      ask,         ask,
                                                      ask,         ask,
                                                      ask,         ask,
                                                      ask,         ask,
                                                      ask,         ask,
                                                      edit,        edit,
                                                      edit,        settle_one,
                                                      settle_one,  settle_one,
                                                      pass_time,   pass_time,
                                                      pass_time,   report_reading,
                                                      edit_several};
    struct engine_options options = engine_default_options();
    struct quota_error err;
    options.max_tickets = MODEL_TICKETS;
    options.time_zone = model_zone;
    options.quarantine_ms = MODEL_QUARANTINE_MS;
    options.signal_ttl_ms = MODEL_SIGNAL_TTL_MS;
    assert_int_equal(engine_create(&options, &world->engine, &err), QUOTA_OK);

    memset(&world->model, 0, sizeof world->model);
    world->model.now_ns = INT64_C(1893456000) * NS_PER_SEC;
    settings_init(&world->model.settings);
    world->edge_percent = rng_percent(&world->rng, 30) ? 25 : 0;
    for (size_t i = 0; i < COUNT_OF(world->types); i++)
        world->types[i] = (enum type)rng_below(&world->rng, TYPE_COUNT);
    world->type_count = 1 + rng_below(&world->rng, COUNT_OF(world->types));
    world->usual_period = any_period(world);
    choose_subjects(world);
    choose_plans(world);

    for (world->step = 0; world->step < STEPS; world->step++) {
        if (rng_percent(&world->rng, 2))
            change_settings(world);
        if (rng_percent(&world->rng, 1))
            reset(world);
        PICK(world, actions)(world);
    }
    for (int sight = 0; sight < MODEL_SIGHT_COUNT; sight++)
        world->sights[SAW_BY_MODEL + sight] += world->model.sights[sight];
    expect_empty(world);
    for (size_t i = 0; i < SUBJECTS; i++)
        document_clear(&world->documents[i]);
    for (size_t i = 0; i < MODEL_PLANS; i++)
        document_clear(&world->plans[i]);
    engine_destroy(world->engine);
}

static void the_engine_agrees_with_the_model(void **state)
{
    static struct world world;
    const char *asked = getenv("TEST_WORLDS");
    long worlds = asked != NULL ? strtol(asked, NULL, 10) : WORLDS;

    (void)state;
    world.rng = rng_seeded(1);
    for (world.number = 0; world.number < worlds; world.number++)
        run_world(&world);
    for (int sight = 0; sight < SIGHT_COUNT; sight++) {
        if (world.sights[sight] < 10)
            test_abort("sight %d was met only %ld times", sight, world.sights[sight]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_engine_agrees_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
