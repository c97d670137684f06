#include "api/core/metrics.h"

#include <pthread.h>

#include "tests/support/test.h"

/* More than there are blocks, so that some share. */
#define THREADS 20
#define ROUNDS 2000

static void *count_many(void *metrics)
{
    static const struct check checks[] = {
        {.mode = MODE_CHARGE}, {.mode = MODE_CHARGE}, {.mode = MODE_PEEK}};
    static const struct decision decisions[] = {
        {.shadow_reason = REASON_BLOCKED, .delay_ms = 5},
        {.reason = REASON_NO_SLOT},
        {.reason = REASON_NO_SLOT},
    };

    for (int i = 0; i < ROUNDS; i++) {
        metrics_count_checks(metrics, checks, decisions, COUNT_OF(checks));
        metrics_add(metrics, METRIC_connections, i % 2 == 0 ? 2 : -1);
        metrics_set(metrics, METRIC_revision, 7);
        metrics_time_check(metrics, metrics_latency_bounds_ns[0] + i % 2);
    }
    metrics_time_check(metrics, INT64_C(5000000000));
    return NULL;
}

static void threads_add_up(void **state)
{
    struct metrics *metrics = NULL;
    struct metrics_totals totals;
    struct quota_error err;
    pthread_t threads[THREADS];

    (void)state;
    assert_int_equal(metrics_create(&metrics, &err), QUOTA_OK);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_many, metrics), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    metrics_read(metrics, &totals);
    metrics_destroy(metrics);

    assert_int_equal(totals.checks[REASON_NONE], THREADS * ROUNDS);
    assert_int_equal(totals.checks[REASON_NO_SLOT], THREADS * ROUNDS);
    assert_int_equal(totals.shadow_checks[REASON_BLOCKED], THREADS * ROUNDS);
    assert_int_equal(totals.values[METRIC_peeks_total], THREADS * ROUNDS);
    assert_int_equal(totals.values[METRIC_delayed_checks_total], THREADS * ROUNDS);
    assert_int_equal(totals.values[METRIC_connections], THREADS * ROUNDS / 2);
    assert_int_equal(totals.values[METRIC_revision], 7);
    assert_int_equal(totals.latencies[0], THREADS * ROUNDS / 2);
    assert_int_equal(totals.latencies[1], THREADS * ROUNDS / 2);
    assert_int_equal(totals.latencies[METRICS_LATENCY_BOUNDS], THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_add_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
