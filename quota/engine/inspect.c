#include "quota/engine/inspect.h"

#include <stdlib.h>

#include "quota/base/bounds.h"
#include "quota/engine/walk.h"

#define TALLIES_PER_LOCK 16

struct bucket_visitor {
    inspect_bucket_fn *visit;
    void *context;
};

static bool pick_view(struct engine *engine, struct bucket *bucket, void *item, const void *context)
{
    struct bucket_view *view = item;
    struct rate rate = bucket_rate(bucket);
    (void)context;
    if (bucket->state != BUCKET_LIVE || bucket->kind.place == PLACE_SEED)
        return false;
    bucket_key(bucket, &view->key);
    bucket_sort_key(bucket, view->sort_key);
    const struct meter *meter =
        supply_meter(ledger_supply(&engine->ledger, bucket->holder), bucket->kind);
    view->plan = meter != NULL ? rule_plan_path(meter->rule) : NULL;
    view->is_dormant = bucket->kind.is_reduction && meter != NULL &&
                       !signal_reduces(&engine->signals, meter->watch);
    view->amount = rate.amount;
    view->burst = rate.burst;
    view->balance = rate_tokens(
        &rate, bucket_advance(&engine->ledger.buckets, bucket, &engine->ledger.time.now));
    view->shares = bucket->is_cluster ? lease_shares(&engine->leases, bucket) : 1;
    view->balance = divided_down(view->balance, view->shares);
    view->refusals = (int64_t)bucket->refusals;
    return true;
}

static enum quota_status deliver_view(const void *item, const void *context)
{
    const struct bucket_visitor *visitor = context;
    return visitor->visit(visitor->context, item);
}

enum quota_status inspect_buckets(struct engine *engine, const char *from, int64_t now_ns,
                                  inspect_bucket_fn *visit, void *context)
{
    struct bucket_visitor visitor = {visit, context};
    struct walk walk = {from, NULL, sizeof(struct bucket_view), pick_view, deliver_view, &visitor};
    return walk_buckets(engine, now_ns, &walk);
}

struct signal_name {
    char text[NAME_MAX_BYTES + 1];
};

/* Orders anything that begins with a string. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct signal_name *list_signals(struct engine *engine, size_t *count)
{
    const struct table *signals = &engine->signals.by_name;
    struct signal_name *names = malloc((signals->count + 1) * sizeof *names);
    *count = 0;
    for (size_t slot = 0; names != NULL && slot < signals->slots; slot++) {
        for (struct entry *at = *table_slot(signals, slot); at != NULL; at = at->next)
            text_copy(names[(*count)++].text, text_of(((struct signal *)at)->name));
    }
    return names;
}

static void list_reduced(struct engine *engine, struct threshold *threshold,
                         struct signal_view *view, struct limit_key *keys)
{
    view->reduced_total += threshold->reduced_count;
    /* Watches are in the order that they joined, so those in an episode come first. */
    for (struct list *at = threshold->watches.next;
         at != &threshold->watches && view->reduced_count < INSPECT_MAX_REDUCED; at = at->next) {
        struct watch *watch = OWNER_OF(at, struct watch, siblings);
        if (!signal_reduces(&engine->signals, watch))
            break;
        meter_key(watch->meter, &keys[view->reduced_count++]);
    }
}

/* False if the signal has gone, or holds only stale readings. */
static bool view_signal(struct engine *engine, struct signal_view *view,
                        struct reading_view *readings, struct limit_key *keys)
{
    struct signal *signal = signal_find(&engine->signals, text_of(view->name));
    if (signal == NULL)
        return false;
    signal_refresh(&engine->signals, signal);
    view->value = signal->value;
    view->reading_count = signal->reading_count;
    for (size_t i = 0; i < signal->reading_count; i++) {
        text_copy(readings[i].source, text_of(signal->readings[i].source));
        readings[i].value = signal->readings[i].value;
        readings[i].age_ms = (engine->ledger.time.now.ns - signal->readings[i].at_ns) / NS_PER_MS;
    }
    for (struct list *at = signal->thresholds.next; at != &signal->thresholds; at = at->next)
        list_reduced(engine, OWNER_OF(at, struct threshold, siblings), view, keys);
    return signal->reading_count > 0 || !list_is_empty(&signal->thresholds);
}

enum quota_status inspect_signals(struct engine *engine, int64_t now_ns, inspect_signal_fn *visit,
                                  void *context)
{
    size_t count = 0;
    state_lock_politely(engine, now_ns);
    struct signal_name *names = list_signals(engine, &count);
    state_unlock(engine);
    struct reading_view *readings =
        malloc(((size_t)engine->signals.max_sources + 1) * sizeof *readings);
    struct limit_key *keys = malloc(INSPECT_MAX_REDUCED * sizeof *keys);
    enum quota_status status = names && readings && keys ? QUOTA_OK : QUOTA_NOMEM;

    if (status == QUOTA_OK)
        qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count && status == QUOTA_OK; i++) {
        struct signal_view view = {.readings = readings, .reduced = keys};
        text_copy(view.name, text_of(names[i].text));
        state_lock_politely(engine, now_ns);
        bool exists = view_signal(engine, &view, readings, keys);
        state_unlock(engine);
        if (exists) {
            qsort(readings, view.reading_count, sizeof *readings, compare_names);
            status = visit(context, &view);
        }
    }
    free(keys);
    free(readings);
    free(names);
    return status;
}

/* Visits those of one slice that were listed before `end_serial`. */
static void visit_tallies(struct engine *engine, size_t first, uint64_t end_serial,
                          inspect_tally_fn *visit, void *context)
{
    struct limit_key keys[TALLIES_PER_LOCK];
    struct tally_view views[TALLIES_PER_LOCK];
    size_t count = 0;

    state_lock_politely(engine, 0);
    for (size_t i = first; i < first + TALLIES_PER_LOCK && i < METRICS_MAX_TALLIES; i++) {
        const struct tally *tally = &engine->rules.tallies.listed[i];
        if (tally->meter == NULL || tally->serial >= end_serial)
            continue;
        meter_key(tally->meter, &keys[count]);
        views[count] = (struct tally_view){&keys[count], tally->refusals, tally->shadow_refusals};
        count++;
    }
    state_unlock(engine);

    for (size_t i = 0; i < count; i++)
        visit(context, &views[i]);
}

void inspect_tallies(struct engine *engine, inspect_tally_fn *visit, void *context)
{
    /* Later ones are left out, since a limit that is deleted and set again could show twice. */
    state_lock_politely(engine, 0);
    uint64_t end_serial = engine->rules.tallies.next_serial;
    struct tally rest = engine->rules.tallies.rest;
    state_unlock(engine);

    for (size_t first = 0; first < METRICS_MAX_TALLIES; first += TALLIES_PER_LOCK)
        visit_tallies(engine, first, end_serial, visit, context);
    visit(context, &(struct tally_view){NULL, rest.refusals, rest.shadow_refusals});
}

bool inspect_has_own_quota(struct engine *engine, const struct text texts[LEVEL_COUNT],
                           enum level level)
{
    struct names names;
    names_init(&names, engine->ledger.holders.seed, texts);

    state_lock_politely(engine, 0);
    const struct holder *holder = holder_find(&engine->ledger.holders, &names, level);
    bool has_quota = holder != NULL && holder->rule != NULL;
    for (const struct narrow_holder *at = holder != NULL && level == LEVEL_USER ? holder->narrower
                                                                                : NULL;
         at != NULL && !has_quota; at = at->next)
        has_quota = holder_of_narrow(at)->rule != NULL;
    state_unlock(engine);
    return has_quota;
}

void inspect_metrics(struct engine *engine, int64_t now_ns, struct engine_metrics *out)
{
    state_lock_politely(engine, now_ns);
    (void)signals_expire(&engine->signals, STEPS_PER_LOCK);
    *out = engine->metrics;
    out->quotas = (int64_t)engine->rules.count;
    out->buckets = engine->ledger.buckets.count;
    out->fair_debtors = (int64_t)engine->sharing.debtors.all.count;
    out->nearly_spent_allowances = engine->ledger.nearly_spent;
    out->tickets = (int64_t)engine->tickets.all.count;
    out->estimates = (int64_t)engine->estimates.all.count;
    out->regions = (int64_t)engine->regions.all.count;
    out->signals = (int64_t)engine->signals.by_name.count;
    out->server_names = (int64_t)engine->ledger.holders.by_level[LEVEL_SERVER].count;
    state_unlock(engine);
}
