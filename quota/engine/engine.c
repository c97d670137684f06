#include "quota/engine/engine.h"

#include <assert.h>
#include <stdlib.h>

#include "quota/base/bounds.h"
#include "quota/engine/decide.h"
#include "quota/engine/walk.h"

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
    *out = calloc(1, sizeof **out);
    if (*out != NULL && state_init(*out, options))
        return QUOTA_OK;
    engine_destroy(*out);
    *out = NULL;
    return quota_fail(err, QUOTA_NOMEM, "no memory for the engine");
}

void engine_destroy(struct engine *engine)
{
    if (engine != NULL)
        state_destroy(engine);
    free(engine);
}

void engine_check(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns,
                  struct decision *decisions)
{
    (void)decide_all(engine, checks, count, now_ns, decisions, NULL);
}

void engine_settle(struct engine *engine, const struct settle *settles, size_t count,
                   int64_t now_ns, struct settlement *settlements)
{
    for (size_t done = 0; done < count; done += CHECKS_PER_LOCK) {
        state_lock(engine, now_ns);
        for (size_t i = done; i < count && i < done + CHECKS_PER_LOCK; i++) {
            ticket_settle(&engine->tickets, &settles[i], &settlements[i]);
            if (engine->settings.enforcement != ENFORCEMENT_ON)
                settlements[i].retry_after_ms = 0;
        }
        state_unlock(engine);
    }
}

enum quota_status engine_put(struct engine *engine, const struct document *document, int64_t now_ns,
                             struct quota_error *err)
{
    struct subject subject;
    document_subject(document, &subject);
    state_lock_politely(engine, now_ns);
    bool has_memory = rules_put(&engine->rules, &subject, document);
    state_unlock(engine);
    if (!has_memory)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the quota of %s", document->path);
    return QUOTA_OK;
}

void engine_change_begin(struct engine *engine)
{
    state_lock(engine, 0);
    engine->rules.is_changing = true;
    state_unlock(engine);
}

void engine_change_end(struct engine *engine)
{
    state_lock(engine, 0);
    rules_end_change(&engine->rules);
    state_unlock(engine);
}

void engine_reload_begin(struct engine *engine)
{
    engine_change_begin(engine);
    state_lock(engine, 0);
    rules_begin_reload(&engine->rules);
    state_unlock(engine);
}

void engine_reload_end(struct engine *engine, int64_t now_ns)
{
    struct rules_place place = {0};
    for (bool is_done = false; !is_done;) {
        state_lock_politely(engine, now_ns);
        is_done = rules_remove_stale(&engine->rules, &place, STEPS_PER_LOCK);
        state_unlock(engine);
    }
    engine_change_end(engine);
}

void engine_set_wall_offset(struct engine *engine, int64_t offset_ns, int64_t now_ns)
{
    state_lock(engine, now_ns);
    timeline_set_wall_offset(&engine->ledger.time, offset_ns);
    state_unlock(engine);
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
    status = signal_record(&engine->signals, name, source, reading,
                           engine->ledger.time.now.ns - age_ms * NS_PER_MS, value, err);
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
    if (age_ms < engine->signals.ttl_ms)
        (void)take_reading(engine, name, source, reading, age_ms, now_ns, &value, &err);
}

static bool pick_to_refill(struct engine *engine, struct bucket *bucket, void *item,
                           const void *context)
{
    (void)item;
    if (bucket_is_reset_by(bucket, context))
        ledger_refill(&engine->ledger, bucket);
    return false;
}

static void refill_holder(struct engine *engine, struct holder *holder,
                          const struct subject *subject)
{
    ledger_catch_up(&engine->ledger, holder);
    for (struct bucket *bucket = NULL; (bucket = bucket_next_of(holder, bucket)) != NULL;)
        (void)pick_to_refill(engine, bucket, NULL, subject);
}

static void refill_name(struct engine *engine, const struct subject *subject, int64_t now_ns)
{
    struct shape shape = subject->shape;
    struct text texts[LEVEL_COUNT] = {0};
    struct names names;
    name_place(texts, shape.level, subject->name);
    if (shape.within != shape.level)
        name_place(texts, shape.within, subject->within);
    names_init(&names, engine->ledger.holders.seed, texts);

    state_lock_politely(engine, now_ns);
    struct holder *holder = holder_find(&engine->ledger.holders, &names, shape.level);
    if (holder != NULL)
        refill_holder(engine, holder, subject);
    if (shape.level == LEVEL_USER) {
        for (const struct narrow_holder *narrow = holder != NULL ? holder->narrower : NULL;
             narrow != NULL; narrow = narrow->next)
            refill_holder(engine, holder_of_narrow(narrow), subject);
        if (shape.within != LEVEL_NAMESPACE)
            estimates_forget(&engine->estimates, estimate_key(&names));
    }
    state_unlock(engine);
}

void engine_refill(struct engine *engine, const struct subject *subject, int64_t now_ns)
{
    if (subject_is_plan(subject)) /* It has no buckets. */
        return;
    if (!subject->shape.is_default) {
        refill_name(engine, subject, now_ns);
        return;
    }
    walk_catch_up(engine, now_ns);
    /* The sort keys of a default's buckets all start with its path and a separator. */
    char from[SUBJECT_PATH_SIZE + 1] = {0};
    char to[SUBJECT_PATH_SIZE + 1] = {0};
    from[subject_path(subject, from)] = SORT_KEY_SEPARATOR;
    to[subject_path(subject, to)] = SORT_KEY_SEPARATOR + 1;
    (void)walk_buckets(
        engine, now_ns,
        &(struct walk){.from = from, .to = to, .pick = pick_to_refill, .context = subject});
}

/* The share of the buckets that the time since the last sweep is of a turn. */
static size_t sweeps_due(struct engine *engine)
{
    const struct ledger *ledger = &engine->ledger;
    int64_t elapsed_ns = ledger->time.now.ns - engine->swept_ns;
    if (elapsed_ns >= SWEEP_TURN_NS) {
        engine->swept_ns = ledger->time.now.ns;
        return (size_t)ledger->buckets.count + 1;
    }
    /* The pace must not drop with each bucket that goes, or the turn would never end. */
    int64_t turn = greater(greater(ledger->buckets.count, ledger->swept_count), 1);
    int64_t due = (int64_t)((wide)turn * elapsed_ns / SWEEP_TURN_NS);
    engine->swept_ns += (int64_t)((wide)due * SWEEP_TURN_NS / turn);
    return (size_t)due;
}

/* A queue pins its bucket, so these are swept first: a tenth of them, or all if they are few. */
static void sweep_fair_queues(struct engine *engine, int64_t now_ns)
{
    for (size_t done = 0, due = 1; done < due; done += BUCKETS_PER_LOCK) {
        state_lock_politely(engine, now_ns);
        size_t count = engine->sharing.by_bucket.count;
        due = done == 0 ? count / 10 : due;
        sharing_sweep(&engine->sharing, count < BUCKETS_PER_LOCK ? count : BUCKETS_PER_LOCK);
        state_unlock(engine);
    }
}

void engine_upkeep(struct engine *engine, int64_t now_ns)
{
    sweep_fair_queues(engine, now_ns);
    state_lock_politely(engine, now_ns);
    (void)signals_expire(&engine->signals, STEPS_PER_LOCK);
    /* After a whole turn with no upkeep, what was in recent use at the last one says nothing. */
    bool gently = engine->ledger.time.now.ns - engine->swept_ns < SWEEP_TURN_NS;
    size_t left = sweeps_due(engine);
    state_unlock(engine);

    while (left > 0) {
        size_t count = left < BUCKETS_PER_LOCK ? left : BUCKETS_PER_LOCK;
        state_lock_politely(engine, now_ns);
        ledger_sweep(&engine->ledger, count, gently);
        state_unlock(engine);
        left -= count;
    }
}
