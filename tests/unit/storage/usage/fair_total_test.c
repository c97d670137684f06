/* Fair shares decide who goes first, and never change the total. In these random histories a twin
 * has the same limits without `fair`, and is charged whatever the first engine admits. The two
 * buckets must stay equal, through restarts of the first. Where nobody makes debt, the twin must
 * also have had room for each admission. TEST_SEED picks other histories, and TEST_WORLDS more. */
#include <stdio.h>
#include <unistd.h>

#include "storage/usage/balances.h"
#include "tests/support/folder.h"
#include "tests/support/rng.h"
#include "tests/unit/quota/rig.h"

#define WORLDS 20
#define STEPS 300
/* Limits are by the day, so a bucket that is not full is too slow to be left out of a save. */
#define TICK_MS 600000
#define PICK(world, array) ((array)[rng_below(&(world)->rng, COUNT_OF(array))])

static const char *const users[] = {"a", "a", "b", "c", "d"};

struct world {
    struct rng rng;
    bool makes_debt;
    struct rig rig, twin;
    struct limit limit;
    const char *file;
    struct balances *balances;
    struct decision held, twin_held;
    long admitted, refused_with_room, compared;
};

static void put_limit(struct world *world)
{
    rig_put(&world->rig, "tables/t", &world->limit, 1);
}

static void edit(struct world *world)
{
    static const enum fair sharers[] = {FAIR_USER, FAIR_USER, FAIR_USER, FAIR_GROUP, FAIR_NONE};
    struct limit *limit = &world->limit;
    if (limit->amount == 0 || rng_percent(&world->rng, 60)) {
        limit->amount = rng_between(&world->rng, 20, 140);
        limit->burst = rng_between(&world->rng, 5, 140);
    } else if (rng_percent(&world->rng, 15)) {
        limit->amount = limit->burst = 0;
    }
    limit->scope = rng_percent(&world->rng, 20) ? SCOPE_CLUSTER : SCOPE_MACHINE;
    limit->fair = FAIR_NONE;
    rig_put(&world->twin, "tables/t", limit, 1);
    limit->fair = PICK(world, sharers);
    put_limit(world);
}

static void reweigh(struct world *world)
{
    static const char *const paths[] = {"users/a", "users/b", "users/*", "groups/g"};
    static const int weights[] = {0, 1, 3, 1000};
    rig_weigh(&world->rig, PICK(world, paths), PICK(world, weights));
}

static void spend(struct world *world)
{
    static const enum mode modes[] = {MODE_CHARGE, MODE_CHARGE, MODE_PARTIAL, MODE_FORCE};
    struct rng *rng = &world->rng;
    int64_t most = rng_percent(rng, 70) ? 3 : world->limit.burst * (world->makes_debt ? 2 : 1);
    struct ask ask = {PICK(world, users), rng_percent(rng, 50) ? "g" : NULL, "t",
                      .reads = rng_between(rng, 1, most > 0 ? most : 1), .mode = MODE_PEEK};
    struct decision peek = rig_ask(&world->rig, ask);
    bool has_room = rig_ask(&world->twin, ask).reason == REASON_NONE;
    ask.mode = modes[rng_below(rng, COUNT_OF(modes) - !world->makes_debt)];
    ask.hold = !world->held.has_ticket && rng_percent(rng, 40);

    struct decision decision = rig_ask(&world->rig, ask);
    if (ask.mode == MODE_CHARGE) {
        assert_int_equal(decision.reason, peek.reason);
        assert_int_equal(decision.retry_after_ms, peek.retry_after_ms);
    }
    if (decision.reason != REASON_NONE) {
        world->refused_with_room += has_room;
        return;
    }
    world->admitted++;
    ask.reads = decision.work.amounts[WORK_READS];
    ask.mode = world->makes_debt ? MODE_FORCE : MODE_CHARGE;
    struct decision copy = rig_ask(&world->twin, ask);
    assert_int_equal(copy.reason, REASON_NONE);
    if (ask.hold) {
        world->held = decision;
        world->twin_held = copy;
    }
}

static void settle(struct world *world)
{
    if (!world->held.has_ticket)
        return;
    struct settle own = rig_settle_for(&world->held);
    struct settle copy = rig_settle_for(&world->twin_held);
    int64_t most = world->held.work.amounts[WORK_READS] * (world->makes_debt ? 4 : 1);
    own.amounts[WORK_READS] = copy.amounts[WORK_READS] = rng_between(&world->rng, 0, most);
    assert_int_equal(rig_settle(&world->rig, own).settled, rig_settle(&world->twin, copy).settled);
    world->held.has_ticket = false;
}

static void pass_ms(struct world *world, int64_t ms)
{
    rig_advance(&world->rig, ms);
    rig_advance(&world->twin, ms);
}

static void pass_time(struct world *world)
{
    pass_ms(world, TICK_MS * rng_between(&world->rng, 1, 20));
}

static void tidy(struct world *world)
{
    engine_upkeep(world->rig.engine, world->rig.now_ns);
}

static void reset(struct world *world)
{
    struct subject subject;
    struct quota_error err;
    if (rng_percent(&world->rng, 70))
        return;
    assert_int_equal(subject_parse(text_of("tables/t"), &subject, &err), QUOTA_OK);
    engine_refill(world->rig.engine, &subject, world->rig.now_ns);
    engine_refill(world->twin.engine, &subject, world->twin.now_ns);
}

static void start(struct world *world)
{
    struct quota_error err;
    world->rig = rig_open(NULL);
    world->rig.now_ns = world->twin.now_ns;
    world->held.has_ticket = false;
    put_limit(world);
    assert_int_equal(balances_open(world->file, world->rig.engine, NULL, world->rig.now_ns,
                                   &world->balances, &err),
                     QUOTA_OK);
}

static void stop(struct world *world)
{
    struct quota_error err;
    assert_int_equal(balances_save(world->balances, world->rig.now_ns, &err), QUOTA_OK);
    balances_close(world->balances);
    rig_close(&world->rig);
}

static void restart(struct world *world)
{
    if (rng_percent(&world->rng, 70))
        return;
    stop(world);
    start(world);
}

static enum quota_status note_balance(void *context, const struct bucket_view *bucket)
{
    *(int64_t *)context = bucket->balance;
    return QUOTA_OK;
}

/* A bucket that is full, or that its seed stands for, may be in one engine's memory only. */
static void compare(struct world *world)
{
    int64_t own = INT64_MIN;
    int64_t twin = INT64_MIN;
    assert_int_equal(inspect_buckets(world->rig.engine, "", world->rig.now_ns, note_balance, &own),
                     QUOTA_OK);
    assert_int_equal(
        inspect_buckets(world->twin.engine, "", world->twin.now_ns, note_balance, &twin), QUOTA_OK);
    if (own == INT64_MIN || twin == INT64_MIN)
        return;
    assert_int_equal(own, twin);
    world->compared++;
}

static void run_world(struct world *world)
{
    static void (*const actions[])(struct world *) = {
        spend,  spend,  spend, spend,   spend,     spend,     spend, spend, spend,
        settle, settle, edit,  reweigh, pass_time, pass_time, tidy,  reset, restart};
    world->limit = rig_limit(TYPE_REQUEST_NUMBER, "100/day");
    world->twin = rig_open(NULL);
    start(world);
    edit(world);
    for (int step = 0; step < STEPS; step++) {
        PICK(world, actions)(world);
        compare(world);
    }

    /* Time pays every debt, and then nothing is left in memory. */
    world->limit.amount = world->limit.burst = 100;
    put_limit(world);
    pass_ms(world, INT64_C(1000) * 86400000);
    tidy(world);
    assert_int_equal(rig_metrics(&world->rig).fair_debtors, 0);
    stop(world);
    rig_close(&world->twin);
    assert_int_equal(unlink(world->file), 0);
}

static void run_worlds(struct world world)
{
    const char *asked = getenv("TEST_WORLDS");
    long worlds = asked != NULL ? strtol(asked, NULL, 10) : WORLDS;
    world.rng = rng_seeded(1);
    world.file = folder_path(folder_create(), "usage.db");
    for (long i = 0; i < worlds; i++)
        run_world(&world);
    assert_true(world.compared > STEPS / 2 * worlds);
    assert_true(world.admitted > 20 * worlds);
    assert_true(world.refused_with_room > worlds);
}

static void a_fair_limit_admits_only_what_a_plain_one_has_room_for(void **state)
{
    (void)state;
    run_worlds((struct world){.makes_debt = false});
}

static void every_debt_is_in_the_bucket(void **state)
{
    (void)state;
    run_worlds((struct world){.makes_debt = true});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fair_limit_admits_only_what_a_plain_one_has_room_for),
        cmocka_unit_test(every_debt_is_in_the_bucket),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
