#include "api/core/metrics.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Threads beyond this many share blocks, which is slower and still exact. */
#define BLOCK_COUNT 16
#define CACHE_LINE_BYTES 64

struct block {
    alignas(CACHE_LINE_BYTES) _Atomic int64_t values[METRIC_COUNT];
    _Atomic int64_t checks[REASON_COUNT];
    _Atomic int64_t shadow_checks[REASON_COUNT];
    _Atomic int64_t latencies[METRICS_LATENCY_BOUNDS + 1];
    _Atomic int64_t latency_sum_ns;
};

struct metrics {
    struct block blocks[BLOCK_COUNT];
    atomic_uint threads_seen;
};

const int64_t metrics_latency_bounds_ns[METRICS_LATENCY_BOUNDS] = {
    2500,   5000,    10000,   25000,    50000,    100000,    250000,
    500000, 1000000, 2500000, 10000000, 25000000, 100000000, 1000000000,
};

enum quota_status metrics_create(struct metrics **out, struct quota_error *err)
{
    *out = aligned_alloc(alignof(struct metrics), sizeof **out);
    if (*out == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the metrics");
    memset(*out, 0, sizeof **out);
    return QUOTA_OK;
}

void metrics_destroy(struct metrics *metrics)
{
    free(metrics);
}

static struct block *own_block(struct metrics *metrics)
{
    static _Thread_local unsigned thread_number;

    if (thread_number == 0)
        thread_number = atomic_fetch_add(&metrics->threads_seen, 1) + 1;
    return &metrics->blocks[thread_number % BLOCK_COUNT];
}

static void add(_Atomic int64_t *counter, int64_t amount)
{
    if (amount != 0)
        atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

void metrics_add(struct metrics *metrics, enum metric metric, int64_t amount)
{
    add(&own_block(metrics)->values[metric], amount);
}

void metrics_set(struct metrics *metrics, enum metric metric, int64_t value)
{
    atomic_store_explicit(&metrics->blocks[0].values[metric], value, memory_order_relaxed);
}

void metrics_time_check(struct metrics *metrics, int64_t elapsed_ns)
{
    struct block *block = own_block(metrics);
    size_t bound = 0;

    while (bound < METRICS_LATENCY_BOUNDS && elapsed_ns > metrics_latency_bounds_ns[bound])
        bound++;
    add(&block->latencies[bound], 1);
    add(&block->latency_sum_ns, elapsed_ns);
}

void metrics_count_checks(struct metrics *metrics, const struct check *checks,
                          const struct decision *decisions, size_t count)
{
    int64_t reasons[REASON_COUNT] = {0};
    int64_t shadow_reasons[REASON_COUNT] = {0};
    int64_t peeks = 0;
    int64_t delayed = 0;
    int64_t exceeded = 0;
    int64_t reduced = 0;

    for (size_t i = 0; i < count; i++) {
        if (checks[i].mode == MODE_PEEK) {
            peeks++;
            continue;
        }
        reasons[decisions[i].reason]++;
        shadow_reasons[decisions[i].shadow_reason]++;
        delayed += decisions[i].delay_ms > 0;
        exceeded += decisions[i].exceeded;
        reduced += decisions[i].reduced;
    }

    struct block *block = own_block(metrics);
    add(&block->checks[REASON_NONE], reasons[REASON_NONE]);
    for (int reason = REASON_NONE + 1; reason < REASON_COUNT; reason++) {
        add(&block->checks[reason], reasons[reason]);
        add(&block->shadow_checks[reason], shadow_reasons[reason]);
    }
    add(&block->values[METRIC_peeks_total], peeks);
    add(&block->values[METRIC_delayed_checks_total], delayed);
    add(&block->values[METRIC_exceeded_checks_total], exceeded);
    add(&block->values[METRIC_reduced_checks_total], reduced);
}

static void accumulate(int64_t *totals, const _Atomic int64_t *counters, size_t count)
{
    for (size_t i = 0; i < count; i++)
        totals[i] += atomic_load_explicit(&counters[i], memory_order_relaxed);
}

void metrics_read(const struct metrics *metrics, struct metrics_totals *out)
{
    *out = (struct metrics_totals){0};
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        const struct block *block = &metrics->blocks[i];

        accumulate(out->values, block->values, COUNT_OF(out->values));
        accumulate(out->checks, block->checks, COUNT_OF(out->checks));
        accumulate(out->shadow_checks, block->shadow_checks, COUNT_OF(out->shadow_checks));
        accumulate(out->latencies, block->latencies, COUNT_OF(out->latencies));
        accumulate(&out->latency_sum_ns, &block->latency_sum_ns, 1);
    }
}
