/* Each table that callers can grow: what happens at its cap, and what counts it. */
#include <stdio.h>

#include "tests/unit/quota/rig.h"

#define OPEN_WITH(rig, cap, value)                            \
    struct engine_options options = engine_default_options(); \
    options.cap = (value);                                    \
    struct rig rig = rig_open(&options)

static void newcomers_share_a_bucket_until_one_is_full(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_buckets, 2);
    rig_set(&rig, "users/*", "2/min");
    assert_int_equal(ADMITTED(&rig, 3, .user = "a"), 2);
    assert_false(ASK(&rig, .user = "b").overflow);

    assert_true(ASK(&rig, .user = "c", .mode = MODE_PEEK).overflow);
    assert_int_equal(ADMITTED(&rig, 1, .user = "c") + ADMITTED(&rig, 2, .user = "d"), 2);
    assert_int_equal(rig_metrics(&rig).bucket_overflows_total, 3);

    rig_advance(&rig, 30000);
    struct decision decision = ASK(&rig, .user = "e");
    assert_false(decision.overflow);
    assert_int_equal(decision.limit.remaining, 1);
    assert_int_equal(ADMITTED(&rig, 2, .user = "a"), 1);
    rig_close(&rig);
}

static void one_check_cannot_pass_the_cap_with_several_buckets(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_buckets, 1);
    rig_set(&rig, "users/*", "2/min");
    rig_set(&rig, "tables/*", "2/min");
    assert_true(ASK(&rig, .user = "a", .table = "t").overflow);
    assert_int_equal(ADMITTED(&rig, 2, .user = "a", .table = "other"), 1);
    rig_close(&rig);
}

static void a_bucket_with_a_ticket_is_kept(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_buckets, 1);
    rig_set(&rig, "users/*", "2/sec");
    struct decision held = ASK(&rig, .user = "a", .hold = true);
    rig_advance(&rig, 30000);
    engine_upkeep(rig.engine, rig.now_ns);
    assert_true(ASK(&rig, .user = "b").overflow);

    struct settle settle = rig_settle_for(&held);
    settle.amounts[WORK_READS] = 5;
    assert_true(rig_settle(&rig, settle).settled);
    assert_int_equal(ASK(&rig, .user = "a").retry_after_ms, 1500);
    rig_close(&rig);
}

static void upkeep_returns_idle_buckets_and_their_names(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    rig_set(&rig, "users/*", "1/sec");
    rig_set(&rig, "tables/slow", "1/day");
    for (int i = 0; i < 9000; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "u%d", i);
        assert_int_equal(ADMITTED(&rig, 2, .user = name, .server = name), 1);
    }
    assert_int_equal(ADMITTED(&rig, 1, .user = "a", .table = "slow"), 1);
    assert_int_equal(rig_metrics(&rig).buckets, 9002);

    for (int tick = 0; tick < 900; tick++) {
        engine_upkeep(rig.engine, rig.now_ns);
        rig_advance(&rig, 100);
    }
    assert_int_equal(rig_metrics(&rig).buckets, 1);
    assert_int_equal(rig_metrics(&rig).server_names, 0);
    assert_int_equal(ADMITTED(&rig, 1, .user = "a", .table = "slow"), 0);
    rig_close(&rig);
}

static void new_server_names_share_a_bucket(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_servers, 2);
    rig_set(&rig, "users/a", "1/min");
    rig_set(&rig, "servers/*", "5/min");
    assert_false(ASK(&rig, .user = "a", .server = "s1").overflow);
    assert_false(ASK(&rig, .user = "a", .server = "s2").overflow);
    assert_true(ASK(&rig, .user = "a", .server = "s3").overflow);
    assert_int_equal(ADMITTED(&rig, 1, .user = "a", .server = "s4"), 0);
    assert_int_equal(ADMITTED(&rig, 9, .user = "b", .server = "s5"), 4);
    assert_int_equal(rig_metrics(&rig).server_overflows_total, 11);
    assert_int_equal(rig_metrics(&rig).server_names, 2);

    rig_advance(&rig, 60000);
    assert_false(ASK(&rig, .user = "a", .server = "s3").overflow);
    rig_close(&rig);
}

static void a_hold_past_the_cap_is_refused_where_it_may_be(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_tickets, 1);
    rig_set(&rig, "users/a", "9/min");
    assert_true(ASK(&rig, .user = "a", .hold = true).has_ticket);
    assert_int_equal(ASK(&rig, .user = "a", .hold = true).reason, REASON_NO_SLOT);
    assert_int_equal(ASK(&rig, .user = "a", .hold = true, .mode = MODE_PEEK).reason,
                     REASON_NO_SLOT);

    struct decision forced = ASK(&rig, .user = "a", .hold = true, .mode = MODE_FORCE);
    assert_int_equal(forced.reason, REASON_NONE);
    assert_false(forced.has_ticket);
    assert_int_equal(forced.limit.remaining, 7);
    assert_int_equal(rig_metrics(&rig).ticket_overflows_total, 2);
    rig_close(&rig);
}

static void very_many_tickets_lapse_before_the_next_decision(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    struct limit slots = rig_limit(TYPE_CONCURRENCY, "1000");
    rig_put(&rig, "users/a", &slots, 1);
    assert_int_equal(ADMITTED(&rig, 1001, .user = "a", .hold = true), 1000);
    assert_int_equal(rig_metrics(&rig).slots_in_use, 1000);

    rig_advance(&rig, CHECK_TTL_MS);
    assert_int_equal(ADMITTED(&rig, 1, .user = "a", .hold = true), 1);
    assert_int_equal(rig_metrics(&rig).slots_in_use, 1);
    assert_int_equal(rig_metrics(&rig).tickets_lapsed_total, 1000);
    rig_close(&rig);
}

static void teach(struct rig *rig, const char *user, int64_t bytes)
{
    struct decision held = ASK(rig, .user = user, .hold = true);
    struct settle settle = rig_settle_for(&held);
    settle.amounts[WORK_READ_BYTES] = bytes;
    assert_true(rig_settle(rig, settle).settled);
}

static int64_t estimate(struct rig *rig, const char *user)
{
    return ASK(rig, .user = user).work.amounts[WORK_READ_BYTES];
}

static void the_least_recently_used_estimate_is_forgotten(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_estimates, 2);
    teach(&rig, "a", 1);
    teach(&rig, "b", 2);
    assert_int_equal(estimate(&rig, "a"), 1);
    assert_int_equal(ASK(&rig, .user = "b", .mode = MODE_PEEK).work.amounts[WORK_READ_BYTES], 2);
    teach(&rig, "c", 3);
    assert_int_equal(estimate(&rig, "a"), 1);
    assert_int_equal(estimate(&rig, "b"), 100);
    assert_int_equal(estimate(&rig, "c"), 3);
    assert_int_equal(rig_metrics(&rig).estimates, 2);
    assert_int_equal(rig_metrics(&rig).estimate_overflows_total, 1);
    rig_close(&rig);
}

static enum reason after_a_timeout(struct rig *rig, const char *region)
{
    struct decision held = ASK(rig, .user = "a", .region = region, .hold = true);
    struct settle settle = rig_settle_for(&held);
    settle.timed_out = true;
    assert_true(rig_settle(rig, settle).settled);
    return ASK(rig, .user = "a", .region = region, .mode = MODE_PEEK).reason;
}

static void a_running_quarantine_is_never_forgotten(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_regions, 1);
    assert_int_equal(after_a_timeout(&rig, "r1"), REASON_REGION_UNAVAILABLE);
    assert_int_equal(after_a_timeout(&rig, "r2"), REASON_NONE);
    assert_int_equal(ASK(&rig, .user = "a", .region = "r1").reason, REASON_REGION_UNAVAILABLE);

    rig_advance(&rig, ENGINE_DEFAULT_QUARANTINE_MS);
    assert_int_equal(after_a_timeout(&rig, "r2"), REASON_REGION_UNAVAILABLE);
    struct engine_metrics metrics = rig_metrics(&rig);
    assert_int_equal(metrics.regions, 1);
    assert_int_equal(metrics.region_overflows_total, 2);
    assert_int_equal(metrics.quarantines_total, 2);
    rig_close(&rig);
}

static void stray_signals_cannot_lock_out_one_that_a_limit_names(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_signals, 1);
    int64_t value = 0;
    assert_int_equal(rig_signal(&rig, "stray", "", 1, &value), QUOTA_OK);
    assert_int_equal(rig_signal(&rig, "lag", "", 9, &value), QUOTA_FULL);
    assert_int_equal(rig_metrics(&rig).signal_overflows_total, 1);

    struct limit limit = rig_limit(TYPE_REQUEST_NUMBER, "100/sec");
    limit.reduce = (struct reduce){"lag", 5, 1, 5};
    rig_put(&rig, "users/a", &limit, 1);
    assert_int_equal(rig_signal(&rig, "lag", "", 9, &value), QUOTA_OK);
    assert_true(ASK(&rig, .user = "a").reduced);

    rig_advance(&rig, ENGINE_DEFAULT_SIGNAL_TTL_MS);
    assert_int_equal(rig_signal(&rig, "other", "", 1, &value), QUOTA_OK);
    assert_int_equal(rig_metrics(&rig).signals, 2);
    rig_close(&rig);
}

static void the_lowest_reading_makes_way(void **state)
{
    static const struct {
        const char *why, *source;
        int64_t reading, value;
    } steps[] = {
        {"the first", "a", 5, 5},
        {"the second", "b", 7, 7},
        {"a higher one takes the place of a", "c", 9, 9},
        {"a lower one is dropped", "d", 6, 9},
        {"a known source is always heard", "c", 0, 7},
        {"so only b and c were kept", "b", 1, 1},
    };
    (void)state;
    OPEN_WITH(rig, max_sources, 2);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int64_t value = -1;
        if (rig_signal(&rig, "lag", steps[i].source, steps[i].reading, &value) != QUOTA_OK ||
            value != steps[i].value)
            test_abort("%s", steps[i].why);
    }
    assert_int_equal(rig_metrics(&rig).source_overflows_total, 2);
    rig_close(&rig);
}

static void a_shared_bucket_that_goes_frees_no_place(void **state)
{
    (void)state;
    OPEN_WITH(rig, max_buckets, 1);
    rig_set(&rig, "users/*", "2/min");
    assert_false(ASK(&rig, .user = "in debt", .reads = 100).overflow);
    assert_true(ASK(&rig, .user = "b").overflow);
    for (int turn = 0; turn < 3; turn++) {
        rig_advance(&rig, 60000);
        engine_upkeep(rig.engine, rig.now_ns);
    }
    assert_int_equal(rig_metrics(&rig).buckets, 1);
    assert_true(ASK(&rig, .user = "c").overflow);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(newcomers_share_a_bucket_until_one_is_full),
        cmocka_unit_test(one_check_cannot_pass_the_cap_with_several_buckets),
        cmocka_unit_test(a_bucket_with_a_ticket_is_kept),
        cmocka_unit_test(upkeep_returns_idle_buckets_and_their_names),
        cmocka_unit_test(new_server_names_share_a_bucket),
        cmocka_unit_test(a_hold_past_the_cap_is_refused_where_it_may_be),
        cmocka_unit_test(very_many_tickets_lapse_before_the_next_decision),
        cmocka_unit_test(the_least_recently_used_estimate_is_forgotten),
        cmocka_unit_test(a_running_quarantine_is_never_forgotten),
        cmocka_unit_test(stray_signals_cannot_lock_out_one_that_a_limit_names),
        cmocka_unit_test(the_lowest_reading_makes_way),
        cmocka_unit_test(a_shared_bucket_that_goes_frees_no_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
