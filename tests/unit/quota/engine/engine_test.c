/* The engine as a whole: threads, batches, reloads and refills. */
#include <pthread.h>
#include <stdio.h>

#include "tests/unit/quota/rig.h"

#define THREADS 4
#define BATCH 100
#define BATCHES 30

struct caller {
    struct rig *rig;
    struct check check;
    int admitted;
    pthread_t thread;
};

static void *call(void *context)
{
    struct caller *caller = context;
    struct check checks[BATCH];
    struct decision decisions[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        checks[i] = caller->check;
    for (int batch = 0; batch < BATCHES; batch++) {
        engine_check(caller->rig->engine, checks, BATCH, caller->rig->now_ns, decisions);
        for (size_t i = 0; i < BATCH; i++)
            caller->admitted += decisions[i].reason == REASON_NONE;
    }
    return NULL;
}

static enum quota_status count_bucket(void *context, const struct bucket_view *bucket)
{
    (void)bucket;
    ++*(int *)context;
    return QUOTA_OK;
}

static void threads_share_a_limit_exactly_and_refusals_cost_nothing(void **state)
{
    static const char *const users[THREADS] = {"a", "b", "c", "d"};
    struct caller callers[THREADS];
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/*", "2000/day");
    rig_set(&rig, "tables/t", "5000/day");

    for (size_t i = 0; i < THREADS; i++) {
        callers[i] =
            (struct caller){&rig, .check = rig_check((struct ask){users[i], .table = "t"})};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, call, &callers[i]), 0);
    }
    for (int round = 0, seen = 0; round < 200; round++) {
        rig_set(&rig, "users/*", "2000/day");
        rig_set(&rig, "groups/unused", round % 2 == 0 ? "1/sec" : NULL);
        engine_upkeep(rig.engine, rig.now_ns);
        assert_int_equal(inspect_buckets(rig.engine, "", rig.now_ns, count_bucket, &seen),
                         QUOTA_OK);
    }
    int total = 0;
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(callers[i].thread, NULL), 0);
        total += callers[i].admitted;
        assert_int_equal(ADMITTED(&rig, 2001, .user = users[i]), 2000 - callers[i].admitted);
    }
    assert_int_equal(total, 5000);
    rig_close(&rig);
}

static void a_reload_keeps_balances_and_drops_what_it_lacks(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    for (int i = 0; i < 1000; i++) {
        char path[32];
        (void)snprintf(path, sizeof path, "users/u%d", i);
        rig_set(&rig, path, "1/day");
    }
    ASK(&rig, .user = "u1");
    ASK(&rig, .user = "u2");

    engine_reload_begin(rig.engine);
    rig_set(&rig, "users/u2", "1/day"); /* this reload is given up */
    assert_int_equal(rig_metrics(&rig).quotas, 1000);
    engine_reload_begin(rig.engine);
    rig_set(&rig, "users/u1", "1/day");
    engine_reload_end(rig.engine, rig.now_ns);

    assert_int_equal(rig_metrics(&rig).quotas, 1);
    assert_int_equal(ADMITTED(&rig, 3, .user = "u1"), 0);
    assert_int_equal(ADMITTED(&rig, 3, .user = "u2"), 3);
    rig_close(&rig);
}

static void a_refill_reaches_the_subject_and_its_holders_defaults(void **state)
{
    static const struct {
        const char *rule, *refilled;
        bool reaches;
    } cases[] = {
        {"users/a", "users/a", true},
        {"users/*", "users/a", true},
        {"users/*", "users/*", true},
        {"users/*", "users/b", false},
        {"users/*/tables/n:t", "users/a", true},
        {"users/*/tables/n:t", "users/*", false},
        {"users/*/tables/n:t", "users/a/tables/n:t", true},
        {"users/*/tables/n:t", "users/a/tables/n:other", false},
        {"users/*/tables/n:t", "users/a/namespaces/n", true},
        {"users/*/namespaces/n", "users/a/tables/n:other", true},
        {"users/*/namespaces/n", "users/a/namespaces/m", false},
        {"users/a/tables/n:t", "users/a", true},
        {"users/a/namespaces/n", "users/a", true},
        {"users/a", "users/a/tables/n:t", false},
        {"users/a", "users/*", false},
        {"groups/*", "users/a", false},
        {"groups/*", "groups/a", true},
        {"tables/*", "tables/n:t", true},
        {"tables/*", "namespaces/n", false},
        {"servers/*", "servers/a", true},
    };
    const struct ask ask = {.user = "a", .group = "a", .table = "n:t", .server = "a"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct subject subject;
        struct quota_error err;
        struct rig rig = rig_open(NULL);
        rig_set(&rig, cases[i].rule, "1/day");
        assert_int_equal(rig_admitted(&rig, 2, ask), 1);
        assert_int_equal(subject_parse(text_of(cases[i].refilled), &subject, &err), QUOTA_OK);
        engine_refill(rig.engine, &subject, rig.now_ns);
        if (rig_admitted(&rig, 2, ask) != cases[i].reaches)
            test_abort("refilling %s under %s", cases[i].refilled, cases[i].rule);
        rig_close(&rig);
    }
}

static void an_idle_bucket_replays_every_edit_that_it_missed(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/*", "60/min");
    ASK(&rig, .user = "a", .reads = 60);
    rig_advance(&rig, 10000);            /* 10 */
    rig_set(&rig, "users/*", "6/min");   /* no debt, so 0; but 50 are used */
    rig_advance(&rig, 20000);            /* 2; at 60 a minute, 30 would still be used */
    rig_set(&rig, "users/*", "120/min"); /* 90 */
    rig_advance(&rig, 1000);             /* 92 */
    assert_int_equal(ASK(&rig, .user = "a").limit.remaining, 91);
    rig_close(&rig);
}

static void a_forged_ticket_settles_nothing(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    struct decision held = ASK(&rig, .user = "a", .table = "n:t", .hold = true);
    for (size_t i = 0; i < TICKET_ID_BYTES; i++) {
        struct settle forged = rig_settle_for(&held);
        forged.ticket.bytes[i] ^= 1;
        assert_false(rig_settle(&rig, forged).settled);
    }
    struct settlement settlement = rig_settle(&rig, rig_settle_for(&held));
    assert_true(settlement.settled && settlement.first && !settlement.is_lease);
    assert_string_equal(settlement.names[LEVEL_TABLE], "t");
    assert_string_equal(settlement.names[LEVEL_NAMESPACE], "n");
    assert_string_equal(settlement.names[LEVEL_SERVER], "");
    rig_close(&rig);
}

static void only_one_settle_is_a_tickets_first(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    struct decision held = ASK(&rig, .user = "a", .hold = true);
    struct settle so_far = rig_settle_for(&held);
    so_far.final = false;
    assert_true(rig_settle(&rig, so_far).first);

    struct settlement last = rig_settle(&rig, rig_settle_for(&held));
    assert_true(last.settled && !last.first);
    rig_close(&rig);
}

static void a_token_comes_at_its_nanosecond(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/a", "1/sec");
    assert_int_equal(ADMITTED(&rig, 2, .user = "a"), 1);
    rig.now_ns += NS_PER_SEC - 1;
    assert_int_equal(ASK(&rig, .user = "a").retry_after_ms, 1);
    rig.now_ns++;
    assert_int_equal(ADMITTED(&rig, 2, .user = "a"), 1);
    rig_close(&rig);
}

static void a_settle_finds_use_that_was_merged_and_is_kept_by_a_block(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    struct limit limit = rig_limit(TYPE_REQUEST_NUMBER, "100/day");
    limit.scope = SCOPE_MACHINE;
    rig_put(&rig, "users/a", &limit, 1);
    struct decision held = ASK(&rig, .user = "a", .server = "rs1", .reads = 10, .hold = true);
    limit.scope = SCOPE_CLUSTER;
    rig_put(&rig, "users/a", &limit, 1);
    rig_set(&rig, "users/a", "0/sec");

    struct settle settle = rig_settle_for(&held);
    settle.amounts[WORK_READS] = 4;
    assert_true(rig_settle(&rig, settle).settled);
    rig_put(&rig, "users/a", &limit, 1);
    assert_int_equal(ADMITTED(&rig, 100, .user = "a"), 96);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_settle_finds_use_that_was_merged_and_is_kept_by_a_block),
        cmocka_unit_test(threads_share_a_limit_exactly_and_refusals_cost_nothing),
        cmocka_unit_test(a_reload_keeps_balances_and_drops_what_it_lacks),
        cmocka_unit_test(a_refill_reaches_the_subject_and_its_holders_defaults),
        cmocka_unit_test(an_idle_bucket_replays_every_edit_that_it_missed),
        cmocka_unit_test(a_forged_ticket_settles_nothing),
        cmocka_unit_test(only_one_settle_is_a_tickets_first),
        cmocka_unit_test(a_token_comes_at_its_nanosecond),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
