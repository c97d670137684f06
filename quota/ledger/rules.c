#include "quota/ledger/rules.h"

#include <assert.h>
#include <stdlib.h>

/* The tables of holders, one for each level and one of narrow ones, and then the plans. */
#define TABLE_OF_PLANS (LEVEL_COUNT + 1)
#define TABLE_COUNT (TABLE_OF_PLANS + 1)

_Static_assert(offsetof(struct rule, count) == CACHE_LINE &&
                   sizeof(struct rule) + sizeof(struct meter) == 2 * (size_t)CACHE_LINE,
               "what a check reads of a rule with one limit is one cache line");

bool rules_init(struct rules *rules, struct ledger *ledger, struct signals *signals)
{
    rules->ledger = ledger;
    rules->signals = signals;
    rules->cells.cell_size = rule_size(1);
    return table_init(&rules->plans);
}

static enum bucket_role role_of(const struct rule *rule, enum layer layer)
{
    if (layer == LAYER_SHADOW)
        return BUCKET_SHADOW;
    if (layer == LAYER_LIMITS || rule->override_replaces)
        return BUCKET_MAIN;
    return rule->is_default ? BUCKET_DEFAULT_OVERRIDE : BUCKET_OWN_OVERRIDE;
}

/* Returns the first, which a reduction follows. */
static struct meter *append_meters(struct rule *rule, const struct limit *limit)
{
    struct meter *meter = &rule->meters[rule->count++];
    *meter = (struct meter){
        .rate = {limit->amount, limit->burst, limit->period,
                 limit->period == PERIOD_NONE ? WINDOW_FIXED : limit->window},
        .rule = rule,
        .queue_ms = limit->queue_ms,
        .kind = {.type = limit->type,
                 .period = limit->period,
                 .role = role_of(rule, limit->layer),
                 .place = rule_place(rule, limit->scope == SCOPE_CLUSTER)},
        .layer = (uint8_t)limit->layer,
        .scope = limit->scope,
        .fair = limit->fair,
    };
    rule->layers |= 1U << limit->layer;
    if (limit->reduce.signal == NULL)
        return meter;

    struct meter *reduction = &rule->meters[rule->count++];
    *reduction = *meter;
    reduction->rate =
        (struct rate){limit->reduce.to, limit->reduce.to, limit->period, WINDOW_SMOOTH};
    reduction->kind.is_reduction = true;
    return meter;
}

static bool add_meters(struct rules *rules, struct rule *rule, const struct limit *limit)
{
    struct meter *meter = append_meters(rule, limit);
    if (limit->reduce.signal == NULL)
        return true;
    meter[0].watch = meter[1].watch = signal_watch(rules->signals, &limit->reduce);
    if (meter->watch == NULL)
        return false;
    meter->watch->meter = meter;
    return true;
}

struct rule *rules_sketch(const struct document *document)
{
    struct subject subject;
    size_t meters = document->count;
    for (size_t i = 0; i < document->count; i++)
        meters += document->limits[i].reduce.signal != NULL;
    struct rule *rule = malloc(rule_size(meters));
    if (rule == NULL)
        return NULL;
    document_subject(document, &subject);
    *rule = (struct rule){.override_until_ms = document->override_until_ms,
                          .level = subject.shape.level,
                          .within = subject.shape.within,
                          .is_default = subject.shape.is_default,
                          .override_replaces = document->override_replaces};
    for (size_t i = 0; i < document->count; i++)
        (void)append_meters(rule, &document->limits[i]);
    return rule;
}

static void remove_last_meter(struct rules *rules, struct rule *rule)
{
    struct meter *meter = &rule->meters[--rule->count];
    tally_remove(&rules->tallies, meter);
    if (meter->watch != NULL && !meter->kind.is_reduction)
        signal_unwatch(rules->signals, meter->watch);
}

/* Accepts NULL. */
static void free_rule(struct rules *rules, struct rule *rule)
{
    if (rule == NULL)
        return;
    while (rule->count > 0)
        remove_last_meter(rules, rule);
    free(rule->ending);
    pool_return(&rules->cells, rule, rule->size);
}

static struct plan *obtain_plan(struct rules *rules, const char *name)
{
    return plan_obtain(&rules->plans, rules->ledger->holders.seed, name);
}

static bool take_loan(struct rules *rules, struct rule *rule, const char *name)
{
    struct plan *plan = obtain_plan(rules, name);
    rule->loan = plan != NULL ? plan_lend(plan, rule_shape(rule)) : NULL;
    rule->has_plan = rule->loan != NULL;
    return rule->has_plan;
}

/* Takes all the memory that the rule will need. *out is NULL if nothing of it is in force. */
static bool build(struct rules *rules, struct shape shape, const struct document *document,
                  struct rule **out)
{
    bool has_override =
        timeline_wall_ns(&rules->ledger->time) / NS_PER_MS < document->override_until_ms;
    size_t limits = 0;
    size_t meters = 0;
    for (; limits < document->count &&
           (has_override || document->limits[limits].layer != LAYER_OVERRIDE);
         limits++)
        meters += 1 + (document->limits[limits].reduce.signal != NULL);
    *out = NULL;
    if (meters == 0 && !document->bypass && document->weight == 0 && document->plan == NULL)
        return true;

    struct rule *rule = *out = pool_take(&rules->cells, rule_size(meters));
    if (rule == NULL)
        return false;
    *rule = (struct rule){.override_until_ms = document->override_until_ms,
                          .size = rule_size(meters),
                          .reload = rules->reload,
                          .weight = (uint16_t)document->weight,
                          .level = shape.level,
                          .within = shape.within,
                          .is_default = shape.is_default,
                          .override_replaces = has_override && document->override_replaces};
    if (document->plan != NULL && !take_loan(rules, rule, document->plan))
        return false;
    for (size_t i = 0; i < limits; i++) {
        if (!add_meters(rules, rule, &document->limits[i]))
            return false;
    }
    if (!rule_has(rule, LAYER_OVERRIDE))
        return true;
    if (rule->is_default)
        rule->ending = ledger_new_version(rule);
    return (!rule->is_default || rule->ending != NULL) && deadlines_reserve(&rules->override_ends);
}

/* The meter of `old` that an edit made this one of, or NULL. A reduction goes with its limit. */
static struct meter *forerunner(const struct meter *meter, struct rule *old)
{
    const struct meter *found = rule_find_meter(old, meter->layer, meter->kind);
    return found != NULL && !meter->kind.is_reduction ? &old->meters[found - old->meters] : NULL;
}

/* A limit that is edited keeps its count of refusals. Either rule may be NULL. */
static void inherit_tallies(struct rules *rules, struct rule *rule, struct rule *old)
{
    for (size_t i = 0; rule != NULL && i < rule->count; i++) {
        struct meter *before = forerunner(&rule->meters[i], old);
        if (before != NULL)
            tally_move(&rules->tallies, before, &rule->meters[i]);
    }
}

/* Under the same threshold it keeps its episode too. The two rules swap those watches. */
static void inherit_watches(struct rule *rule, struct rule *old)
{
    for (size_t i = 0; rule != NULL && i < rule->count; i++) {
        struct meter *meter = &rule->meters[i];
        struct meter *before = forerunner(meter, old);
        struct watch *kept = before != NULL ? before->watch : NULL;
        if (kept != NULL && meter->watch != NULL && kept->threshold == meter->watch->threshold) {
            before->watch = meter->watch;
            meter[0].watch = meter[1].watch = kept;
            kept->meter = meter;
        }
    }
}

static void end_edit(struct rules *rules)
{
    if (!rules->is_changing)
        rules_end_change(rules);
}

/* Counts `rule` in place of `old`, which it frees. Either may be NULL. */
static void count_replacement(struct rules *rules, const struct rule *rule, struct rule *old)
{
    rules->count += rule != NULL;
    if (old != NULL) {
        rules->count--;
        rules->stale -= old->reload != rules->reload;
        free_rule(rules, old);
    }
}

void rules_end_change(struct rules *rules)
{
    rules->is_changing = false;
    rules->ledger->change++;
}

/* Puts a rule, or none, in place of the holder's. Without one the holder may go. */
static void replace(struct rules *rules, struct holder *holder, struct rule *rule,
                    struct version *version)
{
    struct rule *old = holder->rule;
    ledger_prepare_edit(rules->ledger, holder, version);
    if (rule_has(old, LAYER_OVERRIDE))
        deadlines_remove(&rules->override_ends, old->deadline_place);
    if (rule_has(rule, LAYER_OVERRIDE))
        deadlines_add(
            &rules->override_ends,
            (struct deadline){rate_after_ms(0, rule->override_until_ms), &rule->deadline_place});
    if (rule != NULL) {
        inherit_watches(rule, old);
        inherit_tallies(rules, rule, old);
        rule->holder = holder;
        holder->references++;
    }
    holder->rule = rule;
    holder->has_bypass = false;
    ledger_note_edit(rules->ledger, holder);
    end_edit(rules);
    count_replacement(rules, rule, old);
    if (old != NULL)
        holder_release(&rules->ledger->holders, holder);
}

/* The same for a plan, which can fail for lack of memory. */
static bool replace_plan(struct rules *rules, struct plan *plan, struct rule *rule)
{
    struct rule *old = plan->rule;
    if (rule != NULL) {
        rule->is_lent = true;
        rule->plan = plan;
        inherit_watches(rule, old);
    }
    if (!plan_replace(plan, rule, rules->ledger)) {
        inherit_watches(old, rule);
        return false;
    }
    inherit_tallies(rules, rule, old);
    end_edit(rules);
    count_replacement(rules, rule, old);
    return true;
}

static bool put_plan(struct rules *rules, const struct subject *subject,
                     const struct document *document)
{
    struct plan *plan = obtain_plan(rules, subject->name);
    struct rule *rule = NULL;
    if (plan != NULL && build(rules, subject->shape, document, &rule) &&
        replace_plan(rules, plan, rule))
        return true;
    free_rule(rules, rule);
    return false;
}

bool rules_put(struct rules *rules, const struct subject *subject, const struct document *document)
{
    if (subject_is_plan(subject))
        return put_plan(rules, subject, document);
    struct holders *holders = &rules->ledger->holders;
    struct holder *holder = holder_acquire_subject(holders, subject);
    struct version *version = NULL;
    struct rule *rule = NULL;

    bool has_memory = holder != NULL && build(rules, subject->shape, document, &rule);
    if (has_memory && holder->is_default) {
        version = ledger_new_version(holder->rule);
        has_memory = version != NULL;
    }
    if (has_memory) {
        replace(rules, holder, rule, version);
        holder->has_bypass = document->bypass;
    } else {
        free_rule(rules, rule);
    }
    holder_release(holders, holder);
    return has_memory;
}

static void end_override(struct rules *rules, struct rule *rule)
{
    struct holder *holder = rule->holder;
    struct version *version = rule->ending;
    rule->ending = NULL;
    if (rule->layers == 1U << LAYER_OVERRIDE && !holder->has_bypass && rule->weight == 0 &&
        !rule->has_plan) {
        replace(rules, holder, NULL, version);
        return;
    }
    ledger_prepare_edit(rules->ledger, holder, version);
    deadlines_remove(&rules->override_ends, rule->deadline_place);
    while (rule->count > 0 && rule->meters[rule->count - 1].layer == LAYER_OVERRIDE)
        remove_last_meter(rules, rule);
    rule->layers &= ~(1U << LAYER_OVERRIDE);
    rule->override_replaces = false;
    ledger_note_edit(rules->ledger, holder);
    end_edit(rules);
}

bool rules_end_overrides(struct rules *rules, int64_t by_ns, int steps)
{
    struct timeline *time = &rules->ledger->time;
    const struct deadlines *ends = &rules->override_ends;
    while (deadlines_due(ends, by_ns + time->wall_offset_ns)) {
        if (steps-- == 0)
            return false;
        timeline_advance(time, ends->heap[0].at_ns - time->wall_offset_ns);
        end_override(rules, OWNER_OF(ends->heap[0].place, struct rule, deadline_place));
    }
    return true;
}

void rules_begin_reload(struct rules *rules)
{
    rules->reload++;
    rules->stale = rules->count;
}

/* Whether it did. A default that there is no memory to remove stays until the next reload. */
static bool remove_if_stale(struct rules *rules, struct holder *holder)
{
    if (holder->rule == NULL || holder->rule->reload == rules->reload)
        return false;
    bool needs_version = holder->is_default && rules->ledger->buckets.count > 0;
    struct version *version = needs_version ? ledger_new_version(holder->rule) : NULL;
    if (needs_version && version == NULL)
        return false;
    replace(rules, holder, NULL, version);
    return true;
}

static void remove_stale_plans(struct rules *rules, struct entry *chain)
{
    for (struct entry *at = chain; at != NULL; at = at->next) {
        struct plan *plan = OWNER_OF(at, struct plan, entry);
        if (plan->rule != NULL && plan->rule->reload != rules->reload)
            (void)replace_plan(rules, plan, NULL);
    }
}

static const struct table *table_at(const struct rules *rules, size_t number)
{
    const struct holders *holders = &rules->ledger->holders;
    if (number == TABLE_OF_PLANS)
        return &rules->plans;
    return number < LEVEL_COUNT ? &holders->by_level[number] : &holders->narrow;
}

bool rules_remove_stale(struct rules *rules, struct rules_place *place, size_t steps)
{
    struct holders *holders = &rules->ledger->holders;
    for (; steps > 0 && rules->stale > 0 && place->table < TABLE_COUNT; steps--) {
        const struct table *table = table_at(rules, place->table);
        if (place->slot == table->slots) {
            if (place->table < LEVEL_COUNT)
                (void)remove_if_stale(rules, holders->defaults[place->table]);
            *place = (struct rules_place){.table = place->table + 1};
            continue;
        }
        if (place->table == TABLE_OF_PLANS) {
            remove_stale_plans(rules, *table_slot(table, place->slot++));
            continue;
        }
        struct entry *at = *table_slot(table, place->slot);
        while (at != NULL && !remove_if_stale(rules, OWNER_OF(at, struct holder, entry)))
            at = at->next;
        /* A removal may take other holders of the chain with it, so the slot is read again. */
        place->slot += at == NULL;
    }
    return rules->stale == 0 || place->table == TABLE_COUNT;
}

static void free_plan(void *item)
{
    struct plan *plan = item;
    for (int i = 0; i < PLAN_LOANS; i++)
        free(plan->loans[i].rule);
    free(plan);
}

/* Nothing here may need memory, so plans are not replaced but freed as they are. */
static void free_plans_rules(struct rules *rules)
{
    for (size_t slot = 0; slot < rules->plans.slots; slot++) {
        for (struct entry *at = *table_slot(&rules->plans, slot); at != NULL; at = at->next) {
            struct plan *plan = OWNER_OF(at, struct plan, entry);
            count_replacement(rules, NULL, plan->rule);
            plan->rule = NULL;
        }
    }
}

void rules_destroy(struct rules *rules)
{
    buckets_drop_all(&rules->ledger->buckets);
    ledger_drop_versions(rules->ledger);
    rules_begin_reload(rules);
    free_plans_rules(rules);
    (void)rules_remove_stale(rules, &(struct rules_place){0}, SIZE_MAX);
    assert(rules->count == 0);
    table_destroy(&rules->plans, free_plan);
    free(rules->override_ends.heap);
    pool_destroy(&rules->cells);
}

void meter_key(const struct meter *meter, struct limit_key *out)
{
    const struct rule *rule = meter->rule;
    if (rule->is_lent)
        (void)subject_of_plan(text_of(rule->plan->name), &out->subject, &(struct quota_error){0});
    else
        holder_subject(rule->holder, false, &out->subject);
    out->layer = meter->layer;
    out->type = meter->kind.type;
    out->period = meter->kind.period;
    out->scope = meter->scope;
    out->is_reduction = meter->kind.is_reduction;
}

void meter_limit(const struct meter *meter, struct limit *out)
{
    const struct rate *rate = &meter->rate;
    *out = (struct limit){
        .layer = meter->layer,
        .type = meter->kind.type,
        .period = rate->period,
        .scope = meter->scope,
        .window = rate->period == PERIOD_NONE ? WINDOW_SMOOTH : rate->window,
        .fair = meter->fair,
        .amount = rate->amount,
        .burst = rate->burst,
        .queue_ms = meter->queue_ms,
    };
    if (meter->watch != NULL) {
        const struct threshold *threshold = meter->watch->threshold;
        const struct meter *reduction = meter->kind.is_reduction ? meter : meter + 1;
        out->reduce = (struct reduce){threshold->signal->name, threshold->at,
                                      reduction->rate.amount, threshold->clear};
    }
}
