/* Only time, a refund and a usage reset give allowance back. These random histories test that rule
 * itself, through a real usage.db, and know nothing of how the engine keeps it. TEST_SEED picks
 * other histories, TEST_WORLDS more of them, and a failure prints the one that led to it. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "storage/usage/balances.h"
#include "tests/support/folder.h"
#include "tests/support/rng.h"
#include "tests/unit/quota/rig.h"

#define WORLDS 60
#define STEPS 120
/* Limits are by the day and time moves in ticks, so a bucket that is not full is always too slow to
 * be left out of a save. */
#define TICKS_A_DAY 48
#define TICK_NS (INT64_C(1800) * NS_PER_SEC)
#define PICK(world, array) ((array)[rng_below(&(world)->rng, COUNT_OF(array))])

enum { OWN, DEFAULT, SUBJECTS };

static const char *const holders[][SUBJECTS] = {
    {"users/a", "users/*"},
    {"users/a", "users/*"},
    {"users/a/tables/t", "users/*/tables/t"},
    {"groups/g", "groups/*"},
    {"servers/rs1", "servers/*"},
};

struct world {
    struct rng rng;
    enum window window;
    bool steps_clock;
    bool has_twin; /* then any edit is allowed, and checks name several servers */

    struct rig rig, twin;
    struct balances *balances;
    const char *file;
    int64_t true_ns, offset_ns; /* the system clock is rig.now_ns + offset_ns */
    int64_t lag_ns;             /* how far the system clock has been behind since this start */
    struct document documents[SUBJECTS], earlier[SUBJECTS];

    int64_t top_amount, top_burst; /* no limit of this world is above them */
    int64_t greatest_amount, greatest_burst;
    int64_t used; /* of a bucket with those, in tokens x ticks of a day */
    long admitted, admitted_to_the_brim;
    FILE *story;
    char *story_text;
    size_t story_length;
};

static struct quota_error err;

static void require(enum quota_status status)
{
    if (status != QUOTA_OK)
        test_abort("%s", err.message);
}

#define TELL(world, ...) (void)fprintf((world)->story, __VA_ARGS__)

static _Noreturn void fail_with_story(struct world *world, const char *what)
{
    (void)fflush(world->story);
    test_abort("%s%s", world->story_text, what);
}

static int64_t system_ns(const struct world *world)
{
    return world->rig.now_ns + world->offset_ns;
}

static bool limits_the_day(const struct document *document, enum layer layer, bool only_blocks)
{
    for (const struct limit *at = document->limits; at < document->limits + document->count; at++) {
        if (at->layer == layer && at->type == TYPE_REQUEST_NUMBER &&
            (at->amount == 0 || (at->period == PERIOD_DAY && !only_blocks)))
            return true;
    }
    return false;
}

/* Whether the holder has a daily limit on requests, or is blocked, until then. An override without
 * `replace` has a bucket of its own, so it counts only as a block. */
static bool has_limit(const struct document *documents, int64_t until_ns)
{
    int supplier = document_has_layer(&documents[OWN], LAYER_LIMITS) ? OWN : DEFAULT;
    bool is = limits_the_day(&documents[supplier], LAYER_LIMITS, false);
    for (int i = 0; i < SUBJECTS; i++) {
        bool replaces = documents[i].override_replaces && i <= supplier;
        is = is || (documents[i].override_until_ms > until_ns / NS_PER_MS &&
                    limits_the_day(&documents[i], LAYER_OVERRIDE, !replaces));
    }
    return is;
}

static bool are_of_servers(const struct document *documents)
{
    return strcmp(documents[DEFAULT].path, "servers/*") == 0;
}

static bool is_limited(const struct document *documents, int64_t until_ns)
{
    /* All servers together are a holder too, and a server's use may be in their bucket. */
    const struct document of_all[SUBJECTS] = {[DEFAULT] = documents[DEFAULT]};
    return has_limit(documents, until_ns) &&
           (!are_of_servers(documents) || has_limit(of_all, until_ns));
}

static struct limit any_limit(struct world *world, enum layer layer)
{
    struct rng *rng = &world->rng;
    struct limit limit = {layer, TYPE_REQUEST_NUMBER, PERIOD_DAY, .window = world->window};
    limit.scope = rng_percent(rng, 40) ? SCOPE_CLUSTER : SCOPE_MACHINE;
    if (world->has_twin && rng_percent(rng, 30))
        limit.window = WINDOW_FIXED;
    if (rng_percent(rng, 15)) {
        limit.period = rng_percent(rng, 50) ? PERIOD_SEC : PERIOD_DAY;
        return limit;
    }
    /* Who goes first is not saved, so a restart would tell a fair limit from its twin. */
    if (!world->has_twin && limit.window == WINDOW_SMOOTH && rng_percent(rng, 25))
        limit.fair = FAIR_USER;
    bool is_top = rng_percent(rng, 40);
    limit.amount = is_top ? world->top_amount : rng_between(rng, 1, world->top_amount);
    limit.burst = is_top ? world->top_burst : rng_between(rng, 1, world->top_burst);
    return limit;
}

static void rewrite(struct world *world, struct document *document, const struct document *earlier)
{
    struct rng *rng = &world->rng;
    enum layer layer = rng_percent(rng, 60) ? LAYER_LIMITS : LAYER_OVERRIDE;
    if (rng_percent(rng, 10))
        layer = LAYER_SHADOW;
    struct limit limit = any_limit(world, layer);
    uint64_t choice = rng_below(rng, 10);

    if (choice < 2) {
        document_clear(document);
        require(document_copy(earlier, document, &err));
    } else if (choice == 2) {
        document->override_replaces =
            document_has_layer(document, LAYER_OVERRIDE) && !document->override_replaces;
    } else if (choice < 5) {
        document_remove_layer(document, layer);
    } else {
        if (rng_percent(rng, 70))
            document_remove_layer(document, layer);
        if (rng_percent(rng, 10))
            limit.type = TYPE_WRITE_NUMBER;
        require(document_put(document, &limit, &err));
        if (layer == LAYER_OVERRIDE) {
            document->override_until_ms =
                (system_ns(world) + rng_between(rng, 1, TICKS_A_DAY) * TICK_NS) / NS_PER_MS;
            document->override_replaces = rng_percent(rng, 60);
        }
    }
    (void)document_expire(document, system_ns(world) / NS_PER_MS);
}

static void note_document(struct world *world, const struct document *document)
{
    TELL(world, "  %s:", document->path);
    for (const struct limit *at = document->limits; at < document->limits + document->count; at++) {
        TELL(world, " [%s %s %" PRId64 "/%s burst %" PRId64 " %s %s]", limit_layer_names[at->layer],
             type_table[at->type].name, at->amount, period_name(at->period).text, at->burst,
             limit_scope_names[at->scope], limit_window_names[at->window]);
        if (at->type != TYPE_REQUEST_NUMBER || at->layer == LAYER_SHADOW)
            continue;
        if (at->amount > world->greatest_amount)
            world->greatest_amount = at->amount;
        if (at->burst > world->greatest_burst)
            world->greatest_burst = at->burst;
    }
    if (document->override_until_ms != 0)
        TELL(world, " for %" PRId64 " ticks%s",
             (document->override_until_ms * NS_PER_MS - system_ns(world)) / TICK_NS,
             document->override_replaces ? ", replace" : "");
    TELL(world, "\n");
}

/* Rewrites one subject or both, so that the holder stays limited. Returns a bit for each. */
static unsigned draft(struct world *world)
{
    for (;;) {
        struct document drafts[SUBJECTS];
        unsigned which = rng_percent(&world->rng, 25) ? 3 : 1 + rng_percent(&world->rng, 40);
        for (int i = 0; i < SUBJECTS; i++) {
            require(document_copy(&world->documents[i], &drafts[i], &err));
            if (which & 1U << i)
                rewrite(world, &drafts[i], &world->earlier[i]);
        }
        bool will_do = world->has_twin || is_limited(drafts, system_ns(world));
        if (will_do)
            TELL(world, "change\n");
        for (int i = 0; i < SUBJECTS; i++) {
            bool is_taken = will_do && (which & 1U << i) != 0;
            document_clear(is_taken ? &world->earlier[i] : &drafts[i]);
            if (!is_taken)
                continue;
            world->earlier[i] = world->documents[i];
            world->documents[i] = drafts[i];
            note_document(world, &drafts[i]);
        }
        if (will_do)
            return which;
    }
}

static void put(struct world *world, struct rig *rig, unsigned which, int first)
{
    /* An override that is over must have ended before the change, or it would be part of it. */
    (void)rig_metrics(rig);
    if (which == 3)
        engine_change_begin(rig->engine);
    for (int turn = 0; turn < SUBJECTS; turn++) {
        int i = (first + turn) % SUBJECTS;
        if (which & 1U << i)
            require(engine_put(rig->engine, &world->documents[i], rig->now_ns, &err));
    }
    if (which == 3)
        engine_change_end(rig->engine);
}

static void change(struct world *world)
{
    unsigned which = draft(world);
    int first = (int)rng_below(&world->rng, SUBJECTS);
    if (which == 3)
        TELL(world, "  %s first\n", world->documents[first].path);
    put(world, &world->rig, which, first);
    if (world->has_twin)
        put(world, &world->twin, which, first);
}

/* An operator renews the holder's limit before an override that is the last of it ends. */
static void stay_limited(struct world *world, int64_t for_ns)
{
    while (!world->has_twin && !is_limited(world->documents, system_ns(world) + for_ns))
        change(world);
}

static void expire(struct world *world)
{
    for (int i = 0; i < SUBJECTS; i++)
        (void)document_expire(&world->documents[i], system_ns(world) / NS_PER_MS);
}

static int64_t any_span_ns(struct world *world)
{
    static const int64_t ticks[] = {1, 1, 1, 2, 3, 6, 12, 24, TICKS_A_DAY};
    return PICK(world, ticks) * TICK_NS;
}

static void run_for(struct world *world, int64_t span_ns)
{
    int64_t unit_ns = world->window == WINDOW_FIXED ? TICKS_A_DAY * TICK_NS : TICK_NS;
    int64_t units = (world->true_ns + span_ns) / unit_ns - world->true_ns / unit_ns;
    int64_t gain = units * (unit_ns / TICK_NS) * world->greatest_amount;
    world->used = world->used > gain ? world->used - gain : 0;
    world->true_ns += span_ns;
    world->rig.now_ns += span_ns;
    world->twin.now_ns += span_ns;
    TELL(world, "%" PRId64 " ticks pass, to tick %" PRId64 " of the day\n", span_ns / TICK_NS,
         world->true_ns / TICK_NS % TICKS_A_DAY);
}

static void pass_time(struct world *world)
{
    int64_t span_ns = any_span_ns(world);
    stay_limited(world, span_ns);
    run_for(world, span_ns);
    expire(world);
}

static void step_clock(struct world *world)
{
    if (!world->steps_clock || world->lag_ns != 0)
        return;
    int64_t step_ns = rng_percent(&world->rng, 50) ? any_span_ns(world) : -any_span_ns(world);
    stay_limited(world, step_ns > 0 ? step_ns : 0);
    world->offset_ns += step_ns;
    TELL(world, "the system clock steps by %" PRId64 " ticks\n", step_ns / TICK_NS);
    engine_set_wall_offset(world->rig.engine, world->offset_ns, world->rig.now_ns);
    expire(world);
}

static void save(struct world *world)
{
    TELL(world, "save\n");
    require(balances_save(world->balances, world->rig.now_ns, &err));
}

static void tidy(struct world *world)
{
    TELL(world, "upkeep\n");
    for (int i = 0; i < 3; i++)
        engine_upkeep(world->rig.engine, world->rig.now_ns);
}

static void start(struct world *world, int64_t at_ns)
{
    world->rig = rig_open(NULL);
    world->rig.now_ns = at_ns;
    world->offset_ns = 0;
    put(world, &world->rig, 3, OWN);
    require(balances_open(world->file, world->rig.engine, NULL, at_ns, &world->balances, &err));
    assert_string_equal(balances_report(world->balances)->note.message, "");
    expire(world);
}

static void stop(struct world *world)
{
    balances_close(world->balances);
    rig_close(&world->rig);
}

static struct ask any_ask(struct world *world)
{
    return (struct ask){"a",
                        "g",
                        "t",
                        "rs1",
                        .mode = MODE_PARTIAL,
                        .reads =
                            rng_percent(&world->rng, 70) ? 100 : rng_between(&world->rng, 1, 9)};
}

static bool spend_within_the_bound(struct world *world)
{
    int64_t granted = rig_ask(&world->rig, any_ask(world)).granted;
    TELL(world, "admitted %" PRId64 "\n", granted);
    world->used += granted * TICKS_A_DAY;
    if (world->used > world->greatest_burst * TICKS_A_DAY)
        fail_with_story(world, "That is more than the greatest amount and burst would admit.");
    world->admitted += granted > 0;
    world->admitted_to_the_brim +=
        granted > 0 && world->used > (world->greatest_burst - 1) * TICKS_A_DAY;
    return granted > 0;
}

/* While the server is away, time may pass, quotas may be edited and its clock may go wrong. */
static void restart(struct world *world)
{
    struct rng *rng = &world->rng;
    /* A server can tell that its clock is behind only as far as its last saved balance shows. */
    bool goes_wrong = world->steps_clock && world->lag_ns == 0 && rng_percent(rng, 50) &&
                      spend_within_the_bound(world);
    int64_t away_ns = !goes_wrong && rng_percent(rng, 50) ? any_span_ns(world) : 0;
    int64_t lag_ns = goes_wrong ? any_span_ns(world) : 0;

    /* An override that ends while the server is away ends only after the start, unlike the twin's.
     */
    for (int i = 0; world->has_twin && i < SUBJECTS; i++) {
        int64_t until_ns = world->documents[i].override_until_ms * NS_PER_MS;
        if (until_ns != 0 && until_ns - system_ns(world) <= away_ns)
            away_ns = until_ns - system_ns(world) - TICK_NS;
    }
    stay_limited(world, away_ns + world->lag_ns);
    save(world);
    stop(world);
    TELL(world, "stop\n");
    run_for(world, away_ns);
    world->offset_ns += world->lag_ns;
    /* usage.db does not say which servers drew on the bucket of all, so one that gets a rule of its
     * own meanwhile cannot start from that. */
    if (!world->has_twin && !goes_wrong && !are_of_servers(world->documents) &&
        rng_percent(rng, 30)) {
        expire(world);
        (void)draft(world);
    }
    world->lag_ns = lag_ns;
    TELL(world, "start, %" PRId64 " ticks behind\n", lag_ns / TICK_NS);
    start(world, system_ns(world) - lag_ns);
}

static void describe(const struct decision *decision, char out[static 200])
{
    (void)snprintf(out, 200,
                   "\"%s\", granted %" PRId64 ", left %" PRId64 ", wait %" PRId64
                   " ms, shadow \"%s\"",
                   check_reason_names[decision->reason], decision->granted,
                   decision->limit.present ? decision->limit.remaining : 0,
                   decision->retry_after_ms, check_reason_names[decision->shadow_reason]);
}

static void spend_like_the_twin(struct world *world)
{
    static const char *const servers[] = {"rs1", "rs1", "rs2", "rs3", NULL};
    static const enum mode modes[] = {MODE_PARTIAL, MODE_PARTIAL, MODE_CHARGE, MODE_PEEK,
                                      MODE_FORCE};
    struct ask ask = any_ask(world);
    char got[200];
    char wanted[200];

    ask.user = rng_percent(&world->rng, 80) ? "a" : "b";
    ask.server = PICK(world, servers);
    ask.mode = PICK(world, modes);
    ask.reads = rng_between(&world->rng, 1, 12);
    struct decision decision = rig_ask(&world->rig, ask);
    describe(&decision, got);
    decision = rig_ask(&world->twin, ask);
    describe(&decision, wanted);
    TELL(world, "%s %" PRId64 " for %s on %s: %s\n", check_mode_names[ask.mode], ask.reads,
         ask.user, ask.server != NULL ? ask.server : "no server", got);
    if (strcmp(got, wanted) != 0) {
        TELL(world, "With no restart and no upkeep it is: ");
        fail_with_story(world, wanted);
    }
    world->admitted += decision.reason == REASON_NONE;
    world->admitted_to_the_brim += decision.limit.present && decision.limit.remaining == 0;
}

static void spend(struct world *world)
{
    if (world->has_twin)
        spend_like_the_twin(world);
    else
        (void)spend_within_the_bound(world);
}

static void reset(struct world *world)
{
    struct subject subject;
    if (!world->has_twin || rng_percent(&world->rng, 70))
        return;
    const struct document *document = &PICK(world, world->documents);
    document_subject(document, &subject);
    TELL(world, "reset %s\n", document->path);
    engine_refill(world->rig.engine, &subject, world->rig.now_ns);
    engine_refill(world->twin.engine, &subject, world->twin.now_ns);
}

static void run_world(struct world *world)
{
    static void (*const actions[])(struct world *) = {
        spend,  spend,  spend,     spend,     spend,     spend,      spend, change, change,  change,
        change, change, pass_time, pass_time, pass_time, step_clock, save,  tidy,   restart, reset};
    const char *const *paths = PICK(world, holders);

    world->story = test_allocated(open_memstream(&world->story_text, &world->story_length));
    world->top_amount = rng_between(&world->rng, 2, 24);
    world->top_burst =
        rng_percent(&world->rng, 60) ? world->top_amount : rng_between(&world->rng, 2, 24);
    world->greatest_amount = world->greatest_burst = world->used = world->lag_ns = 0;
    world->true_ns = RIG_START_NS;
    for (int i = 0; i < SUBJECTS; i++) {
        struct subject subject;
        require(subject_parse(text_of(paths[i]), &subject, &err));
        require(document_init(&world->documents[i], &subject, &err));
        require(document_init(&world->earlier[i], &subject, &err));
    }
    world->twin = rig_open(NULL);
    start(world, RIG_START_NS);

    change(world);
    for (int step = 0; step < STEPS; step++)
        PICK(world, actions)(world);

    stop(world);
    rig_close(&world->twin);
    assert_int_equal(unlink(world->file), 0);
    for (int i = 0; i < SUBJECTS; i++) {
        document_clear(&world->documents[i]);
        document_clear(&world->earlier[i]);
    }
    (void)fclose(world->story);
    free(world->story_text);
}

static void run_worlds(struct world world)
{
    const char *asked = getenv("TEST_WORLDS");
    long worlds = asked != NULL ? strtol(asked, NULL, 10) : WORLDS;

    world.rng = rng_seeded(1);
    world.file = folder_path(folder_create(), "usage.db");
    for (long i = 0; i < worlds; i++)
        run_world(&world);
    /* An engine that refuses everything keeps the rule too, and a bound never reached shows little.
     */
    assert_true(world.admitted > 5 * worlds);
    assert_true(world.admitted_to_the_brim > worlds);
}

static void no_history_admits_more_than_the_greatest_smooth_limit(void **state)
{
    (void)state;
    run_worlds((struct world){.window = WINDOW_SMOOTH});
}

static void no_history_admits_more_than_the_greatest_fixed_limit(void **state)
{
    (void)state;
    run_worlds((struct world){.window = WINDOW_FIXED});
}

static void no_wrong_clock_refills_a_smooth_bucket(void **state)
{
    (void)state;
    run_worlds((struct world){.window = WINDOW_SMOOTH, .steps_clock = true});
}

static void restarts_and_upkeep_change_no_answer(void **state)
{
    (void)state;
    run_worlds((struct world){.has_twin = true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_history_admits_more_than_the_greatest_smooth_limit),
        cmocka_unit_test(no_history_admits_more_than_the_greatest_fixed_limit),
        cmocka_unit_test(no_wrong_clock_refills_a_smooth_bucket),
        cmocka_unit_test(restarts_and_upkeep_change_no_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
