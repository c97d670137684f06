#include "quota/decide.h"

#include "quota/bounds.h"
#include "quota/leasable.h"
#include "quota/lease_claim.h"
#include "quota/state.h"
#include "quota/verdict.h"

struct hearing {
    struct engine *engine;
    const struct check *check;
    const struct name_keys *keys;
    struct decision *decision;
    struct lease_wait *wait; /* NULL on a lone node */
    bool is_limited;         /* neither off nor exempt */
    bool is_peek;
    bool has_region;
    uint64_t region_key;
    struct ticket *ticket;
};

static void quote(const struct hearing *hearing, struct quote *out, const struct claim *claim)
{
    if (claim == NULL)
        return;
    const struct meter *meter = claim->meter;
    *out = (struct quote){
        .present = true,
        .shape = meter->shape,
        .type = meter->type,
        .period = meter->rate.period,
        .amount = meter->rate.amount,
        .remaining = claim_is_slot(claim) ? bucket_remaining(meter, claim->bucket)
                                          : rate_tokens(&meter->rate, claim->balance),
    };
    if (hearing->wait != NULL)
        out->remaining = divided_down(out->remaining, claim_nodes(claim));
}

static void report_reduction(const struct claims *claims, struct decision *decision)
{
    for (size_t i = 0; i < claims->count && !decision->reduced; i++) {
        const struct meter *meter = claims->items[i].meter;
        if (meter->is_reduction) {
            const struct signal *signal =
                ((const struct reduction *)meter)->watch.threshold->signal;
            decision->reduced = true;
            decision->signal_value = signal->value;
            text_copy(decision->signal, text_of(signal->name));
        }
    }
}

static void gather(struct hearing *hearing)
{
    struct engine *engine = hearing->engine;
    struct decision *decision = hearing->decision;
    if (!hearing->is_limited) {
        engine->enforced.count = engine->shadowed.count = 0;
        return;
    }
    struct overflow overflow = claims_gather(engine, hearing->keys, &decision->work);
    decision->overflow = overflow.of_buckets || overflow.of_servers;
    if (decision->overflow && !hearing->is_peek) {
        engine->metrics.bucket_overflows_total += overflow.of_buckets;
        engine->metrics.server_overflows_total += overflow.of_servers;
    }
    if (engine->metrics.reduced_limits > 0)
        report_reduction(&engine->enforced, decision);
}

static struct verdict judge(const struct hearing *hearing, struct claims *claims,
                            const struct settings *settings)
{
    const struct work *work = &hearing->decision->work;
    int64_t now_ns = hearing->engine->now_ns;
    bool all_have_room = hearing->wait == NULL ? claims_weigh(claims, work, now_ns)
                                               : lease_weigh(claims, work, now_ns);
    if (all_have_room || hearing->check->mode == MODE_FORCE)
        return (struct verdict){.reason = REASON_NONE};
    return verdict_reach(claims, settings);
}

static bool can_refuse(const struct hearing *hearing)
{
    return hearing->is_limited && hearing->check->mode != MODE_FORCE;
}

static void judge_region(const struct hearing *hearing, struct verdict *verdict)
{
    if (!hearing->has_region || !can_refuse(hearing) || verdict->reason == REASON_BLOCKED)
        return;
    int64_t wait_ms = region_wait_ms(hearing->engine, hearing->region_key);
    if (wait_ms == 0)
        return;
    if (verdict->reason == REASON_QUOTA_EXCEEDED && verdict->wait_ms > wait_ms)
        wait_ms = verdict->wait_ms;
    *verdict = (struct verdict){REASON_REGION_UNAVAILABLE, verdict->culprit, .wait_ms = wait_ms};
}

static bool is_quarantined(const struct hearing *hearing)
{
    return hearing->has_region && can_refuse(hearing) &&
           region_wait_ms(hearing->engine, hearing->region_key) > 0;
}

static bool goes_express(const struct hearing *hearing, const struct express_route *route)
{
    if (is_quarantined(hearing) ||
        !express_admit(hearing->engine, hearing->keys, route, hearing->decision))
        return false;
    if (hearing->has_region)
        region_enter(hearing->engine, hearing->region_key, 0, NULL);
    return true;
}

static bool is_covered(const struct hearing *hearing)
{
    return lease_cover(hearing->engine,
                       &(struct plea){hearing->check, hearing->keys, hearing->decision,
                                      hearing->wait, is_quarantined(hearing)});
}

/* For a check that will be admitted if it gets its ticket. */
static void prepare_ticket(struct hearing *hearing, struct verdict *verdict)
{
    struct engine *engine = hearing->engine;
    bool has_room = tickets_have_room(engine);
    if (has_room && !hearing->is_peek) {
        hearing->ticket = ticket_create(engine, hearing->check, hearing->keys,
                                        engine->enforced.count + engine->shadowed.count);
        has_room = hearing->ticket != NULL;
    }
    if (has_room)
        return;
    engine->metrics.ticket_overflows_total += !hearing->is_peek;
    if (can_refuse(hearing) && verdict->reason == REASON_NONE)
        *verdict = (struct verdict){REASON_NO_SLOT, .wait_ms = UNKNOWN_WAIT_MS};
}

static void charge(struct hearing *hearing, struct claim *claim)
{
    struct engine *engine = hearing->engine;
    bool spends = !claim_is_slot(claim) && claim->cost > 0;
    if (spends)
        claim->balance = rate_spend(&claim->meter->rate, claim->balance, claim->cost);
    if (hearing->is_peek || (!spends && hearing->ticket == NULL))
        return;

    if (claim->bucket == NULL)
        claim->bucket = bucket_obtain(engine, claim->meter, hearing->keys, claim->owner);
    if (claim->bucket == NULL) {
        engine->metrics.bucket_overflows_total += !hearing->decision->overflow;
        hearing->decision->overflow = true;
        return;
    }
    bucket_set(engine, claim->bucket, claim->balance);
    if (hearing->ticket != NULL)
        ticket_add_charge(engine, hearing->ticket, claim->bucket, claim->cost);
}

static void charge_leased(const struct hearing *hearing, struct claim *claim)
{
    int64_t cost = type_cost(claim->meter->type, &hearing->decision->work);
    lease_charge(hearing->engine, claim, cost, hearing->is_peek);
    if (hearing->ticket != NULL)
        ticket_add_charge(hearing->engine, hearing->ticket, claim->bucket, cost);
}

static void charge_all(struct hearing *hearing, struct claims *claims, bool borrows)
{
    for (size_t i = 0; i < claims->count; i++) {
        struct claim *claim = &claims->items[i];
        if (borrows && claim->wait_ms > 0)
            continue;
        if (hearing->wait != NULL && claim_is_leased(claim))
            charge_leased(hearing, claim);
        else
            charge(hearing, claim);
    }
}

static void count_refusal(const struct hearing *hearing, const struct claims *claims,
                          const struct verdict *verdict, bool is_shadow)
{
    if (hearing->is_peek || verdict->culprit == NULL)
        return;
    for (size_t i = 0; i < claims->count; i++) {
        struct bucket *bucket = claims->items[i].bucket;
        if (claims->items[i].wait_ms > 0 && bucket != NULL)
            bucket->refusals += bucket->refusals < BUCKET_MAX_REFUSALS;
    }
    tally_count(&hearing->engine->tallies, verdict->culprit->meter, is_shadow);
}

static void report_shadow(const struct hearing *hearing, const struct claims *claims,
                          const struct verdict *verdict)
{
    hearing->decision->shadow_reason = verdict->reason;
    quote(hearing, &hearing->decision->shadow, verdict->culprit);
    count_refusal(hearing, claims, verdict, true);
}

static void admit(struct hearing *hearing, const struct verdict *verdict, int64_t delay_ms)
{
    struct engine *engine = hearing->engine;
    hearing->decision->exceeded = verdict->borrows;
    hearing->decision->delay_ms = delay_ms;
    charge_all(hearing, &engine->enforced, verdict->borrows);

    if (engine->shadowed.count > 0) {
        struct verdict on_trial = judge(hearing, &engine->shadowed, NULL);
        if (on_trial.reason == REASON_NONE)
            charge_all(hearing, &engine->shadowed, false);
        else
            report_shadow(hearing, &engine->shadowed, &on_trial);
    }
    if (hearing->has_region && !hearing->is_peek)
        region_enter(engine, hearing->region_key, delay_ms,
                     hearing->ticket != NULL ? &hearing->ticket->watch : NULL);
}

static void refuse(const struct hearing *hearing, const struct verdict *verdict)
{
    hearing->decision->reason = verdict->reason;
    hearing->decision->retry_after_ms = verdict->wait_ms;
    quote(hearing, &hearing->decision->limit, verdict->culprit);
    count_refusal(hearing, &hearing->engine->enforced, verdict, false);
}

/* Field by field, since most of a decision is room for a signal's name. */
static void begin(struct decision *decision, const struct check *check)
{
    decision->reason = decision->shadow_reason = REASON_NONE;
    decision->retry_after_ms = decision->delay_ms = decision->granted = 0;
    decision->limit.present = decision->shadow.present = false;
    decision->exceeded = decision->overflow = decision->has_ticket = decision->reduced = false;
    decision->degraded = false;
    decision->work = check->work;
}

bool decide(struct engine *engine, const struct check *check, const struct name_keys *keys,
            const struct express_route *route, struct decision *decision, struct lease_wait *wait)
{
    struct hearing hearing = {
        .engine = engine,
        .check = check,
        .keys = keys,
        .decision = decision,
        .wait = wait,
        .is_limited = coverage_of_settings(&engine->settings, check) == OMISSION_NONE,
        .is_peek = check->mode == MODE_PEEK,
    };
    bool observes = engine->settings.enforcement == ENFORCEMENT_OBSERVE;
    hearing.has_region = hearing.is_limited && check->region.length > 0;
    if (hearing.has_region)
        hearing.region_key = region_key(&engine->names, keys, check->region);

    begin(decision, check);
    estimate_fill(engine, estimate_key(keys), !hearing.is_peek, &decision->work);
    bool suits_express = hearing.is_limited && express_suits(check);
    if (suits_express && goes_express(&hearing, route))
        return true;
    gather(&hearing);
    if (wait != NULL && !is_covered(&hearing))
        return false;
    if (check->mode == MODE_PARTIAL)
        verdict_cut(&engine->enforced, &decision->work);

    struct verdict verdict = judge(&hearing, &engine->enforced, &engine->settings);
    judge_region(&hearing, &verdict);
    if (check->hold && (verdict.reason == REASON_NONE || observes))
        prepare_ticket(&hearing, &verdict);

    if (verdict.reason == REASON_NONE) {
        if (suits_express)
            express_open_shortcuts(engine, keys);
        admit(&hearing, &verdict, observes ? 0 : verdict.wait_ms);
    } else if (observes) {
        report_shadow(&hearing, &engine->enforced, &verdict);
    } else {
        refuse(&hearing, &verdict);
        return true;
    }
    quote(&hearing, &decision->limit, verdict_tightest(&engine->enforced));
    if (check->mode == MODE_PARTIAL)
        decision->granted =
            type_cost(TYPE_REQUEST_NUMBER, observes ? &check->work : &decision->work);
    if (hearing.ticket != NULL) {
        decision->leasable = leasable_operations(engine, &decision->work);
        ticket_issue(engine, hearing.ticket, decision);
    }
    return true;
}
