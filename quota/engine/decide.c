#include "quota/engine/decide.h"

#include <assert.h>

#include "quota/base/bounds.h"
#include "quota/claims/client_lease.h"
#include "quota/claims/forecast.h"
#include "quota/claims/verdict.h"

/* So many checks have their loads from memory started together. */
#define CHECKS_PER_PREFETCH 16

struct decision_context {
    struct engine *engine;
    const struct check *check;
    const struct names *names;
    struct decision *decision;
    struct lease_wait *wait; /* NULL on a lone node */
    bool is_limited;         /* neither off nor exempt */
    bool is_peek;
    bool has_region;
    uint64_t region_key;
    struct ticket *ticket;
};

static void quote(struct quote *out, const struct claim *claim)
{
    if (claim == NULL)
        return;
    const struct meter *meter = claim->meter;
    *out = (struct quote){
        .present = true,
        .shape = rule_shape(meter->rule),
        .plan = rule_plan_path(meter->rule),
        .type = meter->kind.type,
        .period = meter->rate.period,
        .amount = meter->rate.amount,
        .remaining = claim_remaining(claim),
        .share = claim->is_seated ? seat_share(claim) : 0,
    };
    if (claim->nodes > 1)
        out->remaining = divided_down(out->remaining, claim->nodes);
}

/* Names the signal of the first level that has a reduction. */
static void report_reduction(const struct claims *claims, struct decision *decision)
{
    int level = LEVEL_COUNT;
    for (size_t i = 0; i < claims->count; i++) {
        const struct meter *meter = claims->items[i].meter;
        if (meter->kind.is_reduction && meter->rule->level < level) {
            level = meter->rule->level;
            const struct signal *signal = meter->watch->threshold->signal;
            decision->reduced = true;
            decision->signal_value = signal->value;
            text_copy(decision->signal, text_of(signal->name));
        }
    }
}

/* Says whether every tenant got a seat of its own. Out of line, to keep the usual path short. */
__attribute__((noinline)) static bool seat_all(struct engine *engine, enum mode mode)
{
    struct claimer *claimer = &engine->claimer;
    struct claims *const layers[] = {&claimer->enforced, &claimer->shadowed};
    bool has_room = true;
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
        for (size_t i = 0; i < layers[layer]->count; i++)
            has_room &=
                sharing_seat(&engine->sharing, &layers[layer]->items[i], &claimer->resolved, mode);
    }
    return has_room;
}

static void gather(struct decision_context *context)
{
    struct engine *engine = context->engine;
    struct decision *decision = context->decision;
    if (!context->is_limited) {
        engine->claimer.enforced.count = engine->claimer.shadowed.count = 0;
        return;
    }
    struct overflow overflow = claims_gather(&engine->claimer, context->names, &decision->work);
    if (engine->claimer.meets_fair && !seat_all(engine, context->check->mode))
        overflow.of_buckets = true;
    decision->overflow = overflow.of_buckets || overflow.of_servers;
    if (decision->overflow && !context->is_peek) {
        engine->metrics.bucket_overflows_total += overflow.of_buckets;
        engine->metrics.server_overflows_total += overflow.of_servers;
    }
    if (engine->metrics.reduced_limits > 0)
        report_reduction(&engine->claimer.enforced, decision);
}

static struct verdict judge(const struct decision_context *context, struct claims *claims,
                            const struct settings *settings)
{
    const struct work *work = &context->decision->work;
    if (claims_weigh(claims, work, &context->engine->ledger.time) ||
        context->check->mode == MODE_FORCE)
        return (struct verdict){.reason = REASON_NONE};
    return verdict_reach(claims, settings);
}

static bool can_refuse(const struct decision_context *context)
{
    return context->is_limited && context->check->mode != MODE_FORCE;
}

static void foresee_end_of_overrides(const struct decision_context *context,
                                     struct verdict *verdict)
{
    const struct engine *engine = context->engine;
    const struct decision *decision = context->decision;
    if ((verdict->reason == REASON_BLOCKED || verdict->reason == REASON_QUOTA_EXCEEDED) &&
        engine->claimer.meets_override)
        verdict->wait_ms = forecast_wait_ms(&engine->claimer, &decision->work, verdict->wait_ms,
                                            decision->degraded ? engine->leases.nodes : 1);
}

static void judge_region(const struct decision_context *context, struct verdict *verdict)
{
    if (!context->has_region || !can_refuse(context) || verdict->reason == REASON_BLOCKED)
        return;
    int64_t wait_ms = region_wait_ms(&context->engine->regions, context->region_key);
    if (wait_ms == 0)
        return;
    if (verdict->reason == REASON_QUOTA_EXCEEDED && verdict->wait_ms > wait_ms)
        wait_ms = verdict->wait_ms;
    *verdict = (struct verdict){REASON_REGION_UNAVAILABLE, verdict->culprit, .wait_ms = wait_ms};
}

static bool is_quarantined(const struct decision_context *context)
{
    return context->has_region && can_refuse(context) &&
           region_wait_ms(&context->engine->regions, context->region_key) > 0;
}

static bool is_covered(const struct decision_context *context)
{
    struct engine *engine = context->engine;
    return lease_cover(&engine->leases,
                       &(struct lease_request){context->check, context->names, &engine->settings,
                                               &engine->claimer, context->decision, context->wait,
                                               is_quarantined(context)});
}

/* For a check that will be admitted if it gets its ticket. */
static void prepare_ticket(struct decision_context *context, struct verdict *verdict)
{
    struct engine *engine = context->engine;
    bool has_room = tickets_have_room(&engine->tickets);
    if (has_room && !context->is_peek) {
        context->ticket =
            ticket_create(&engine->tickets, context->check, context->names,
                          engine->claimer.enforced.count + engine->claimer.shadowed.count);
        has_room = context->ticket != NULL;
    }
    if (has_room)
        return;
    engine->metrics.ticket_overflows_total += !context->is_peek;
    if (can_refuse(context) && verdict->reason == REASON_NONE)
        *verdict = (struct verdict){REASON_NO_SLOT, .wait_ms = UNKNOWN_WAIT_MS};
}

static void charge(struct decision_context *context, struct claim *claim)
{
    struct engine *engine = context->engine;
    bool spends = claim_is_slot(claim) ? context->ticket != NULL : claim->cost > 0;
    /* A leased claim may have been judged by what the node holds, which is less than the bucket. */
    if (claim->lease != NULL)
        claim->balance = claim->bucket->balance;
    bool is_kept = !context->is_peek && (spends || context->ticket != NULL);
    if (is_kept && !claim_obtain_bucket(claim, &engine->ledger, context->names)) {
        engine->metrics.bucket_overflows_total += !context->decision->overflow;
        context->decision->overflow = true;
        is_kept = false;
    }
    int64_t billed = claim->cost;
    if (claim->is_seated && is_kept)
        billed = sharing_charge(&engine->sharing, claim, &context->decision->work);
    if (spends)
        claim->balance = rate_spend(&claim->meter->rate, claim->balance, billed);
    if (!is_kept)
        return;

    bucket_set(claim->bucket, claim->balance);
    int64_t cost =
        claim->nodes > 1 ? type_cost(claim->kind.type, &context->decision->work) : claim->cost;
    if (claim->lease != NULL)
        lease_charge(&engine->leases, claim->lease, cost + billed - claim->cost);
    if (context->ticket != NULL)
        ticket_add_charge(&engine->tickets, context->ticket, claim, cost);
}

static void charge_all(struct decision_context *context, struct claims *claims, bool borrows)
{
    for (struct claim *claim = claims->items; claim < claims->items + claims->count; claim++) {
        if (!borrows || claim->wait_ms == 0)
            charge(context, claim);
    }
}

/* A check that another limit refuses says nothing about shares, and has no use for a booking. */
__attribute__((noinline)) static void refuse_shares(const struct decision_context *context,
                                                    struct claims *claims)
{
    for (size_t i = 0; i < claims->count; i++) {
        if (claims->items[i].wait_ms > claims->items[i].meter->queue_ms &&
            !claims->items[i].is_seated)
            return;
    }
    for (struct claim *claim = claims->items; claim < claims->items + claims->count; claim++) {
        if (claim->is_seated && claim->wait_ms > 0)
            sharing_refuse(&context->engine->sharing, claim, &context->decision->work);
    }
}

static void count_refusal(const struct decision_context *context, struct claims *claims,
                          const struct verdict *verdict, bool is_shadow)
{
    if (context->is_peek || verdict->culprit == NULL)
        return;
    for (size_t i = 0; i < claims->count; i++) {
        struct bucket *bucket = claims->items[i].bucket;
        if (claims->items[i].wait_ms > 0 && bucket != NULL)
            bucket->refusals += bucket->refusals < BUCKET_MAX_REFUSALS;
    }
    if (verdict->culprit->is_seated && verdict->reason == REASON_QUOTA_EXCEEDED)
        refuse_shares(context, claims);
    tally_count(&context->engine->rules.tallies, verdict->culprit->meter, is_shadow);
}

__attribute__((noinline)) static void report_shadow(const struct decision_context *context,
                                                    struct claims *claims,
                                                    const struct verdict *verdict)
{
    context->decision->shadow_reason = verdict->reason;
    quote(&context->decision->shadow, verdict->culprit);
    count_refusal(context, claims, verdict, true);
}

static void admit(struct decision_context *context, const struct verdict *verdict, int64_t delay_ms)
{
    struct engine *engine = context->engine;
    context->decision->exceeded = verdict->borrows;
    context->decision->delay_ms = delay_ms;
    charge_all(context, &engine->claimer.enforced, verdict->borrows);

    if (engine->claimer.shadowed.count > 0) {
        struct verdict on_trial = judge(context, &engine->claimer.shadowed, NULL);
        if (on_trial.reason == REASON_NONE)
            charge_all(context, &engine->claimer.shadowed, false);
        else
            report_shadow(context, &engine->claimer.shadowed, &on_trial);
    }
    if (context->has_region && !context->is_peek)
        region_enter(&engine->regions, context->region_key, delay_ms,
                     context->ticket != NULL ? &context->ticket->watch : NULL);
}

static void refuse(const struct decision_context *context, const struct verdict *verdict)
{
    context->decision->reason = verdict->reason;
    context->decision->retry_after_ms = verdict->wait_ms;
    quote(&context->decision->limit, verdict->culprit);
    count_refusal(context, &context->engine->claimer.enforced, verdict, false);
}

/* Field by field, since most of a decision is room for a signal's name. */
static void begin(struct decision *decision, const struct check *check)
{
    decision->reason = decision->shadow_reason = REASON_NONE;
    decision->retry_after_ms = decision->delay_ms = decision->granted = 0;
    decision->limit.present = decision->shadow.present = false;
    decision->exceeded = decision->overflow = decision->has_ticket = decision->reduced = false;
    decision->is_outside_scope = false;
    decision->degraded = false;
    decision->work = check->work;
}

/* Returns false, having charged nothing, if a lease is lacking. */
static bool decide(struct engine *engine, const struct check *check, const struct names *names,
                   struct decision *decision, struct lease_wait *wait)
{
    struct decision_context context = {
        .engine = engine,
        .check = check,
        .names = names,
        .decision = decision,
        .wait = wait,
        .is_limited = coverage_of_settings(&engine->settings, check) == OMISSION_NONE,
        .is_peek = check->mode == MODE_PEEK,
    };
    bool observes = engine->settings.enforcement == ENFORCEMENT_OBSERVE;
    context.has_region = context.is_limited && check->region.length > 0;
    if (context.has_region)
        context.region_key = region_key(engine->ledger.holders.seed, names, check->region);

    begin(decision, check);
    estimate_fill(&engine->estimates, estimate_key(names), !context.is_peek, &decision->work);
    gather(&context);
    if (wait != NULL && !is_covered(&context))
        return false;
    if (check->mode == MODE_PARTIAL)
        verdict_cut(&engine->claimer.enforced, &decision->work);

    struct verdict verdict = judge(&context, &engine->claimer.enforced, &engine->settings);
    foresee_end_of_overrides(&context, &verdict);
    judge_region(&context, &verdict);
    if (check->hold && (verdict.reason == REASON_NONE || observes))
        prepare_ticket(&context, &verdict);

    if (verdict.reason == REASON_NONE) {
        admit(&context, &verdict, observes ? 0 : verdict.wait_ms);
    } else if (observes) {
        report_shadow(&context, &engine->claimer.enforced, &verdict);
    } else {
        refuse(&context, &verdict);
        return true;
    }
    const struct claim *tightest = verdict_tightest(&engine->claimer.enforced);
    quote(&decision->limit, tightest);
    if (check->times_refill && tightest != NULL)
        decision->full_in_ms = claim_full_in_ms(tightest, &engine->ledger.time);
    if (check->mode == MODE_PARTIAL)
        decision->granted =
            type_cost(TYPE_REQUEST_NUMBER, observes ? &check->work : &decision->work);
    if (context.ticket != NULL) {
        decision->leasable =
            client_lease_size(&engine->settings, &engine->claimer, &decision->work);
        ticket_issue(&engine->tickets, context.ticket, decision);
    }
    return true;
}

__attribute__((always_inline)) static inline void prefetch_holder(const struct entry *entry)
{
    if (entry == NULL)
        return;
    const struct holder *holder = OWNER_OF(entry, struct holder, entry);
    __builtin_prefetch(&holder->entry);
    __builtin_prefetch(holder->name);
    __builtin_prefetch(&holder->first_bucket.kind);
}

/* Among many subjects a check mostly waits for memory: a slot of a table, the holder there, and
 * then its rule. This starts each of those loads for all levels and checks together. It changes
 * nothing, so GCC would drop the calls unless it is inlined. */
__attribute__((always_inline)) static inline void prefetch(const struct holders *holders,
                                                           const struct names *names, size_t count)
{
    struct table_probe probes[CHECKS_PER_PREFETCH * LEVEL_COUNT];
    size_t loads = 0;
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (int level = 0; level < LEVEL_COUNT; level++) {
            if (names[i].hashes[level] != 0)
                probes[loads++] =
                    table_probe_start(&holders->by_level[level], names[i].hashes[level]);
        }
    }
    for (size_t i = 0; i < loads; i++)
        prefetch_holder(*probes[i].link);
    for (int step = 0; step < 2; step++) {
        for (size_t i = 0; i < loads; i++) {
            const struct entry *entry = *probes[i].link;
            if (entry == NULL || entry->hash != probes[i].hash)
                prefetch_holder(table_probe_step(&probes[i]));
            else if (OWNER_OF(entry, struct holder, entry)->rule != NULL)
                __builtin_prefetch(OWNER_OF(entry, struct holder, entry)->rule->meters);
        }
    }
}

/* Flattened, since calls between the engine's small modules would be a third of its time. Whatever
 * is large and not on every check's path must be `noinline`, or linking takes many minutes. */
__attribute__((flatten)) size_t decide_all(struct engine *engine, const struct check *checks,
                                           size_t count, int64_t now_ns, struct decision *decisions,
                                           struct lease_wait *wait)
{
    _Static_assert(CHECKS_PER_PREFETCH <= CHECKS_PER_LOCK, "the lock is held for one group");
    size_t done = 0;
    for (bool is_stopped = false; done < count && !is_stopped;) {
        struct names names[CHECKS_PER_PREFETCH];
        size_t group = count - done < CHECKS_PER_PREFETCH ? count - done : CHECKS_PER_PREFETCH;
        for (size_t i = 0; i < group; i++)
            names_init(&names[i], engine->ledger.holders.seed, checks[done + i].names);

        state_lock(engine, now_ns);
        prefetch(&engine->ledger.holders, names, group);
        for (size_t i = 0; i < group && !is_stopped; i++) {
            is_stopped = !decide(engine, &checks[done], &names[i], &decisions[done],
                                 leases_are_shared(&engine->leases) ? wait : NULL);
            done += !is_stopped;
        }
        state_unlock(engine);
    }
    return done;
}

void decide_later(struct engine *engine, const struct check *check)
{
    struct decision decision = {.work = check->work};
    struct names names;

    assert(state_is_locked(engine));
    if (check->mode == MODE_FORCE ||
        coverage_of_settings(&engine->settings, check) != OMISSION_NONE)
        return;
    names_init(&names, engine->ledger.holders.seed, check->names);
    estimate_fill(&engine->estimates, estimate_key(&names), false, &decision.work);
    (void)claims_gather(&engine->claimer, &names, &decision.work);
    if (engine->claimer.meets_fair)
        (void)seat_all(engine, check->mode);
    lease_cover_later(&engine->leases,
                      &(struct lease_request){check, &names, &engine->settings, &engine->claimer,
                                              &decision, .wait = &(struct lease_wait){0}});
}
