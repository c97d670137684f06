#include "quota/engine/state.h"

#include <assert.h>
#include <sched.h>
#include <stdlib.h>

#include "quota/base/bounds.h"

/* Under constant contention background work must still get its turn. */
#define MAX_YIELDS 256

bool state_init(struct engine *engine, const struct engine_options *options)
{
    const struct moment *now = &engine->ledger.time.now;
    struct engine_metrics *metrics = &engine->metrics;
    uint64_t seed;
    options->random(&seed, sizeof seed);

    /* The lock is held for less time than it takes to sleep, so a waiter spins first. */
    engine->mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    settings_init(&engine->settings);
    engine->claimer.ledger = &engine->ledger;
    engine->claimer.signals = &engine->signals;
    engine->claimer.max_buckets = options->max_buckets;
    engine->claimer.max_servers = options->max_servers;
    engine->estimates = (struct estimates){now, metrics, .max_count = options->max_estimates};
    engine->regions = (struct regions){now, metrics, options->max_regions,
                                       .quarantine_ms = options->quarantine_ms};
    list_init(&engine->regions.idle);
    engine->signals = (struct signals){now,
                                       metrics,
                                       seed,
                                       .max_unwatched = options->max_signals,
                                       .max_sources = options->max_sources,
                                       .ttl_ms = options->signal_ttl_ms};
    engine->tickets = (struct tickets){.claimer = &engine->claimer,
                                       .sharing = &engine->sharing,
                                       .regions = &engine->regions,
                                       .estimates = &engine->estimates,
                                       .metrics = metrics,
                                       .max_count = options->max_tickets,
                                       .random = options->random};
    return rules_init(&engine->rules, &engine->ledger, &engine->signals) &&
           ledger_init(&engine->ledger, seed, options->time_zone) &&
           leases_init(&engine->leases, &engine->rules, metrics) &&
           sharing_init(&engine->sharing, &engine->claimer, &engine->leases) &&
           estimates_init(&engine->estimates) && signals_init(&engine->signals) &&
           table_init(&engine->regions.all) && table_init(&engine->tickets.all);
}

void state_destroy(struct engine *engine)
{
    sharing_destroy(&engine->sharing);
    leases_destroy(&engine->leases);
    tickets_destroy(&engine->tickets);
    rules_destroy(&engine->rules);
    ledger_destroy(&engine->ledger);
    signals_destroy(&engine->signals);
    estimates_destroy(&engine->estimates);
    table_destroy(&engine->regions.all, free);
    pthread_mutex_destroy(&engine->mutex);
}

static void acquire(struct engine *engine)
{
    assert(!state_is_locked(engine));
    if (pthread_mutex_trylock(&engine->mutex) != 0) {
        atomic_fetch_add_explicit(&engine->waiters, 1, memory_order_relaxed);
        pthread_mutex_lock(&engine->mutex);
        atomic_fetch_sub_explicit(&engine->waiters, 1, memory_order_relaxed);
    }
    atomic_store_explicit(&engine->locked_by, pthread_self(), memory_order_relaxed);
}

/* Says whether that was all that was due. */
__attribute__((noinline)) static bool end_what_is_over(struct engine *engine, int64_t now_ns)
{
    if (!rules_end_overrides(&engine->rules, now_ns, STEPS_PER_LOCK))
        return false;
    timeline_advance(&engine->ledger.time, now_ns);
    return tickets_lapse(&engine->tickets, STEPS_PER_LOCK);
}

static bool is_anything_over(const struct engine *engine, int64_t now_ns)
{
    return deadlines_due(&engine->tickets.deadlines, now_ns) ||
           deadlines_due(&engine->rules.override_ends, now_ns + engine->ledger.time.wall_offset_ns);
}

void state_lock(struct engine *engine, int64_t now_ns)
{
    for (;;) {
        acquire(engine);
        now_ns = greater(now_ns, engine->ledger.time.now.ns);
        if (!is_anything_over(engine, now_ns) || end_what_is_over(engine, now_ns))
            break;
        state_unlock(engine);
    }
    timeline_advance(&engine->ledger.time, now_ns);
    engine->claimer.sweeps_left = STEPS_PER_LOCK;
}

void state_lock_politely(struct engine *engine, int64_t now_ns)
{
    for (int i = 0; i < MAX_YIELDS && atomic_load_explicit(&engine->waiters, memory_order_relaxed);
         i++)
        sched_yield();
    state_lock(engine, now_ns);
}

void state_unlock(struct engine *engine)
{
    struct leases *leases = &engine->leases;
    assert(state_is_locked(engine));
    bool should_wake = leases->should_wake;
    leases->should_wake = false;
    atomic_store_explicit(&engine->locked_by, 0, memory_order_relaxed);
    pthread_mutex_unlock(&engine->mutex);
    if (should_wake)
        leases->wake(leases->context);
}
