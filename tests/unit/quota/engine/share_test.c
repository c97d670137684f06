/* One of several nodes that has no store enforces amount / nodes. */
#include "quota/engine/lease.h"
#include "tests/unit/quota/rig.h"

#define DECIDE(rig, ...) decide_shared((rig), (struct ask){.user = "a", __VA_ARGS__})

static struct rig open_one_of(int64_t nodes, const char *spelling)
{
    struct rig rig = rig_open(NULL);
    struct limit limit = rig_limit(TYPE_REQUEST_NUMBER, spelling);

    limit.scope = SCOPE_CLUSTER;
    rig_put(&rig, "users/a", &limit, 1);
    lease_set_nodes(rig.engine, nodes);
    return rig;
}

static struct decision decide_shared(struct rig *rig, struct ask ask)
{
    struct check check = rig_check(ask);
    struct decision decision;

    assert_int_equal(
        lease_check(rig->engine, &check, 1, rig->now_ns, &decision, &(struct lease_wait){0}), 1);
    assert_true(decision.degraded);
    return decision;
}

static void no_fraction_of_a_share_is_lost(void **state)
{
    static const struct {
        const char *why, *limit;
        int64_t nodes, admitted;
    } rows[] = {
        {"33 and a third at first, and in each of 30 seconds", "100/sec", 3, 1033},
        {"a share below one admits one at first, and each 5 s", "2/sec", 10, 7},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig rig = open_one_of(rows[i].nodes, rows[i].limit);
        int64_t admitted = 0;
        for (int ms = 0; ms <= 30000; ms += 5, rig_advance(&rig, 5))
            admitted += DECIDE(&rig, .reads = 1).reason == REASON_NONE;
        if (admitted != rows[i].admitted)
            test_abort("%s: %d were admitted", rows[i].why, (int)admitted);
        rig_close(&rig);
    }
}

static void waits_grants_and_settles_are_those_of_the_share(void **state)
{
    struct rig rig = open_one_of(4, "100/sec");

    (void)state;
    struct decision held = DECIDE(&rig, .reads = 40, .mode = MODE_PARTIAL, .hold = true);
    assert_int_equal(held.granted, 25);
    assert_int_equal(DECIDE(&rig, .reads = 1).retry_after_ms, 40);

    struct settle settle = rig_settle_for(&held);
    settle.amounts[WORK_READS] = 15;
    rig_settle(&rig, settle);
    assert_int_equal(DECIDE(&rig, .reads = 1).limit.remaining, 9);
    assert_int_equal(DECIDE(&rig, .reads = 12, .mode = MODE_FORCE).limit.remaining, -3);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_fraction_of_a_share_is_lost),
        cmocka_unit_test(waits_grants_and_settles_are_those_of_the_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
