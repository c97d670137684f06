#include "quota/engine.h"

#include <assert.h>
#include <stdlib.h>

#include "quota/decide.h"
#include "quota/lease_book.h"
#include "quota/prefetch.h"
#include "quota/state.h"
#include "quota/walk.h"

/* Upkeep looks at each bucket once in this time, and drops one that was idle for a whole turn. */
#define SWEEP_TURN_NS (30 * NS_PER_SEC)

struct engine_options engine_default_options(void)
{
    return (struct engine_options){
        .max_buckets = ENGINE_DEFAULT_MAX_BUCKETS,
        .max_tickets = ENGINE_DEFAULT_MAX_TICKETS,
        .max_estimates = ENGINE_DEFAULT_MAX_ESTIMATES,
        .max_regions = ENGINE_DEFAULT_MAX_REGIONS,
        .max_servers = ENGINE_DEFAULT_MAX_SERVERS,
        .max_signals = ENGINE_DEFAULT_MAX_SIGNALS,
        .max_sources = ENGINE_DEFAULT_MAX_SOURCES,
        .quarantine_ms = ENGINE_DEFAULT_QUARANTINE_MS,
        .signal_ttl_ms = ENGINE_DEFAULT_SIGNAL_TTL_MS,
        .random = arc4random_buf,
    };
}

enum quota_status engine_create(const struct engine_options *options, struct engine **out,
                                struct quota_error *err)
{
    *out = NULL;
    struct engine *engine = calloc(1, sizeof *engine);
    if (engine == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the engine");

    /* The lock is held for less time than it takes to sleep, so a waiter spins first. */
    engine->mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    engine->options = *options;
    engine->nodes = 1;
    engine->rules.cells.cell_size = sizeof(struct rule);
    engine->rules.meters.cell_size = METER_CELL_SIZE;
    engine->buckets.cells.cell_size = sizeof(struct bucket);
    shortcuts_init(&engine->shortcuts);
    settings_init(&engine->settings);
    list_init(&engine->estimates.by_use);
    list_init(&engine->regions.idle);
    uint64_t seed;
    options->random(&seed, sizeof seed);
    if (!names_init(&engine->names, seed) || !table_init(&engine->rules.all) ||
        !table_init(&engine->buckets.all) || !table_init(&engine->tickets.all) ||
        !table_init(&engine->estimates.all) || !table_init(&engine->regions.all) ||
        !signals_init(&engine->signals)) {
        engine_destroy(engine);
        return quota_fail(err, QUOTA_NOMEM, "no memory for the engine's tables");
    }
    *out = engine;
    return QUOTA_OK;
}

void engine_destroy(struct engine *engine)
{
    if (engine == NULL)
        return;
    leases_destroy(engine);
    tickets_destroy(&engine->tickets);
    buckets_destroy(engine);
    rules_destroy(engine);
    shortcuts_destroy(&engine->shortcuts);
    saving_destroy(&engine->saving);
    signals_destroy(&engine->signals);
    table_destroy(&engine->estimates.all, free);
    table_destroy(&engine->regions.all, free);
    names_destroy(&engine->names);
    pthread_mutex_destroy(&engine->mutex);
    free(engine);
}

static size_t batch_size(size_t left)
{
    return left < CHECKS_PER_LOCK ? left : CHECKS_PER_LOCK;
}

static size_t check_all(struct engine *engine, const struct check *checks, size_t count,
                        const struct engine_clock *clock, struct decision *decisions,
                        struct lease_wait *wait)
{
    for (size_t done = 0; done < count; done += CHECKS_PER_LOCK) {
        size_t batch = batch_size(count - done);
        struct name_keys keys[CHECKS_PER_LOCK];
        struct express_route routes[CHECKS_PER_LOCK];
        for (size_t i = 0; i < batch; i++) {
            name_keys_init(&keys[i], &engine->names, checks[done + i].names);
            express_plan(&engine->shortcuts, &keys[i], &routes[i]);
        }

        state_lock(engine, clock->now_ns(clock));
        struct prefetch prefetch;
        prefetch_begin(&prefetch, &engine->names, checks + done, keys, routes, batch);
        size_t i = 0;
        for (; i < batch; i++) {
            prefetch_step(&prefetch, i);
            if (!decide(engine, &checks[done + i], &keys[i], &routes[i], &decisions[done + i],
                        wait))
                break;
        }
        if (wait == NULL)
            state_unlock(engine);
        else
            leases_unlock(engine);
        if (i < batch)
            return done + i;
    }
    return count;
}

/* Flattened, since calls between the engine's small modules would be a third of its time. That also
 * leaves this copy with none of the tests for leases. */
__attribute__((flatten, noinline)) void
engine_check_by_clock(struct engine *engine, const struct check *checks, size_t count,
                      const struct engine_clock *clock, struct decision *decisions)
{
    if (count == 1) /* gets a copy without the loops */
        (void)check_all(engine, checks, 1, clock, decisions, NULL);
    else
        (void)check_all(engine, checks, count, clock, decisions, NULL);
}

struct stopped_clock {
    struct engine_clock clock;
    int64_t at_ns;
};

static int64_t read_stopped(const struct engine_clock *clock)
{
    return ((const struct stopped_clock *)clock)->at_ns;
}

void engine_check(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns,
                  struct decision *decisions)
{
    struct stopped_clock stopped = {{read_stopped}, now_ns};
    engine_check_by_clock(engine, checks, count, &stopped.clock, decisions);
}

__attribute__((flatten, noinline)) static size_t
check_shared(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns,
             struct decision *decisions, struct lease_wait *wait)
{
    struct stopped_clock stopped = {{read_stopped}, now_ns};
    return check_all(engine, checks, count, &stopped.clock, decisions, wait);
}

size_t lease_check(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns,
                   struct decision *decisions, struct lease_wait *wait)
{
    if (atomic_load_explicit(&engine->is_shared, memory_order_relaxed))
        return check_shared(engine, checks, count, now_ns, decisions, wait);
    engine_check(engine, checks, count, now_ns, decisions);
    return count;
}

void engine_settle(struct engine *engine, const struct settle *settles, size_t count,
                   int64_t now_ns, struct settlement *settlements)
{
    for (size_t done = 0; done < count; done += CHECKS_PER_LOCK) {
        state_lock(engine, now_ns);
        for (size_t i = done; i < done + batch_size(count - done); i++)
            ticket_settle(engine, &settles[i], &settlements[i]);
        leases_unlock(engine);
    }
}

enum quota_status engine_put(struct engine *engine, const struct document *document, int64_t now_ns,
                             struct quota_error *err)
{
    struct subject subject;
    document_subject(document, &subject);
    state_lock_politely(engine, now_ns);
    enum quota_status status = rule_put(engine, &subject, document, err);
    state_unlock(engine);
    return status;
}

enum quota_status engine_put_many(struct engine *engine, const struct document *documents,
                                  size_t count, int64_t now_ns, struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;
    for (size_t done = 0; done < count && status == QUOTA_OK; done += RULES_PER_PREFETCH) {
        size_t batch = count - done < RULES_PER_PREFETCH ? count - done : RULES_PER_PREFETCH;
        struct subject subjects[RULES_PER_PREFETCH];
        for (size_t i = 0; i < batch; i++)
            document_subject(&documents[done + i], &subjects[i]);

        state_lock_politely(engine, now_ns);
        rules_prefetch(engine, subjects, batch);
        for (size_t i = 0; i < batch && status == QUOTA_OK; i++)
            status = rule_put(engine, &subjects[i], &documents[done + i], err);
        state_unlock(engine);
    }
    return status;
}

void engine_reload_begin(struct engine *engine)
{
    state_lock(engine, 0);
    rules_begin_reload(&engine->rules);
    state_unlock(engine);
}

void engine_reload_end(struct engine *engine, int64_t now_ns)
{
    size_t slot = 0;
    for (bool is_done = false; !is_done;) {
        state_lock_politely(engine, now_ns);
        is_done = rules_remove_stale(engine, &slot, STEPS_PER_LOCK);
        state_unlock(engine);
    }
}

void engine_put_settings(struct engine *engine, const struct settings *settings)
{
    state_lock(engine, 0);
    engine->settings = *settings;
    state_unlock(engine);
}

void engine_get_settings(struct engine *engine, struct settings *out)
{
    state_lock(engine, 0);
    *out = engine->settings;
    state_unlock(engine);
}

static enum quota_status take_reading(struct engine *engine, struct text name, struct text source,
                                      int64_t reading, int64_t age_ms, int64_t now_ns,
                                      int64_t *value, struct quota_error *err)
{
    assert(reading >= 0 && reading <= QUOTA_MAX);
    enum quota_status status = subject_check_name("signal", name, err);
    if (status == QUOTA_OK && source.length > 0)
        status = subject_check_name("source", source, err);
    if (status != QUOTA_OK)
        return status;

    state_lock(engine, now_ns);
    status = signal_record(engine, name, source, reading, engine->now_ns - age_ms * NS_PER_MS,
                           value, err);
    state_unlock(engine);
    return status;
}

enum quota_status engine_signal(struct engine *engine, struct text name, struct text source,
                                int64_t reading, int64_t now_ns, int64_t *value,
                                struct quota_error *err)
{
    return take_reading(engine, name, source, reading, 0, now_ns, value, err);
}

void engine_hear_signal(struct engine *engine, struct text name, struct text source,
                        int64_t reading, int64_t age_ms, int64_t now_ns)
{
    struct quota_error err;
    int64_t value = 0;
    if (age_ms < engine->options.signal_ttl_ms)
        (void)take_reading(engine, name, source, reading, age_ms, now_ns, &value, &err);
}

static bool refill_if_theirs(struct engine *engine, struct bucket *bucket, void *item,
                             const void *context)
{
    (void)item;
    if (bucket_belongs_to(bucket, context))
        bucket_set(engine, bucket, rate_full(&bucket->meter->rate));
    return false;
}

void engine_refill(struct engine *engine, const struct subject *subject, int64_t now_ns)
{
    (void)walk_buckets(engine, now_ns,
                       &(struct walk){.pick = refill_if_theirs, .context = subject});
}

/* The share of the slots that the time since the last sweep is of a turn. */
static size_t slots_due(struct engine *engine)
{
    struct buckets *buckets = &engine->buckets;
    int64_t elapsed_ns = engine->now_ns - buckets->swept_ns;
    size_t slots = elapsed_ns >= SWEEP_TURN_NS
                       ? buckets->all.slots
                       : (size_t)((wide)buckets->all.slots * elapsed_ns / SWEEP_TURN_NS);
    if (slots > 0)
        buckets->swept_ns = engine->now_ns;
    return slots;
}

void engine_upkeep(struct engine *engine, int64_t now_ns)
{
    state_lock_politely(engine, now_ns);
    (void)signals_expire(engine, STEPS_PER_LOCK);
    /* After a whole turn with no upkeep, what was in recent use at the last one says nothing. */
    bool gently = engine->now_ns - engine->buckets.swept_ns < SWEEP_TURN_NS;
    size_t left = slots_due(engine);
    state_unlock(engine);

    while (left > 0) {
        size_t slots = left < SLOTS_PER_LOCK ? left : SLOTS_PER_LOCK;
        state_lock_politely(engine, now_ns);
        (void)buckets_sweep(engine, slots, gently);
        state_unlock(engine);
        left -= slots;
    }
}
