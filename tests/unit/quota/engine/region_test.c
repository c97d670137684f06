/* Quarantines, as checks and settles meet them. breaker_test.c has the states alone. */
#include "tests/unit/quota/rig.h"

static struct decision hold_region(struct rig *rig, const char *user)
{
    return ASK(rig, .user = user, .region = "r", .hold = true, .ttl_ms = 60000);
}

static void time_out(struct rig *rig, struct decision held)
{
    struct settle settle = rig_settle_for(&held);
    settle.timed_out = true;
    assert_true(rig_settle(rig, settle).settled);
}

static void a_queued_trial_has_its_whole_time_after_the_delay(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    struct limit limit = rig_limit(TYPE_REQUEST_NUMBER, "1/sec");
    limit.queue_ms = 1000;
    rig_put(&rig, "users/queued", &limit, 1);
    time_out(&rig, hold_region(&rig, "a"));
    rig_advance(&rig, ENGINE_DEFAULT_QUARANTINE_MS);

    ASK(&rig, .user = "queued");
    assert_int_equal(hold_region(&rig, "queued").delay_ms, 1000);
    rig_advance(&rig, 1000 + ENGINE_DEFAULT_QUARANTINE_MS - 1);
    assert_int_equal(hold_region(&rig, "a").reason, REASON_REGION_UNAVAILABLE);
    rig_advance(&rig, 1);
    assert_int_equal(hold_region(&rig, "a").reason, REASON_NONE);
    rig_close(&rig);
}

static void a_prolonged_quarantine_counts_once_and_a_failed_trial_again(void **state)
{
    (void)state;
    struct rig rig = rig_open(NULL);
    struct decision earlier = hold_region(&rig, "a");
    time_out(&rig, hold_region(&rig, "b"));
    rig_advance(&rig, 500);
    time_out(&rig, earlier);
    assert_int_equal(hold_region(&rig, "a").retry_after_ms, ENGINE_DEFAULT_QUARANTINE_MS);
    assert_int_equal(rig_metrics(&rig).quarantines_total, 1);

    rig_advance(&rig, ENGINE_DEFAULT_QUARANTINE_MS);
    time_out(&rig, hold_region(&rig, "a"));
    assert_int_equal(rig_metrics(&rig).quarantines_total, 2);
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queued_trial_has_its_whole_time_after_the_delay),
        cmocka_unit_test(a_prolonged_quarantine_counts_once_and_a_failed_trial_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
