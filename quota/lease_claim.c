#include "quota/lease_claim.h"

#include "quota/bounds.h"
#include "quota/lease_book.h"
#include "quota/state.h"
#include "quota/verdict.h"

static bool is_shared(const struct claim *claim)
{
    return claim->meter->scope == SCOPE_CLUSTER && !claim_is_blocked(claim);
}

static bool is_fresh(const struct engine *engine, const struct lease *lease)
{
    return engine->now_ns < lease->fresh_until_ns &&
           lease->edition == lease_edition(engine->leases, lease);
}

static bool has_answer_for(const struct lease *lease, const struct lease_wait *wait)
{
    return wait->since > 0 && lease->answered_serial >= wait->since;
}

/* The lease of a claim, unless that is an ordinary or a degraded one. */
static struct lease *working_lease(const struct claim *claim)
{
    return claim_is_leased(claim) && claim->lease != NULL && !claim->lease->is_degraded
               ? claim->lease
               : NULL;
}

/* Sets the balance that the claim is judged by. Returns whether it can be, with no more ado. */
static bool present(struct engine *engine, const struct plea *plea, struct claim *claim)
{
    const struct meter *meter = claim->meter;
    const struct lease *lease = claim->lease = lease_obtain(engine, claim->bucket);
    claim->owner |= OWNER_LEASED;
    claim->nodes = 1;
    claim->pause_ms = 0;
    claim->balance = claim->bucket->balance;
    if (lease == NULL || lease->is_degraded) {
        claim->nodes = (uint16_t)lesser(engine->nodes, UINT16_MAX);
        plea->decision->degraded = true;
        return true;
    }
    if (!is_fresh(engine, lease))
        return false;

    int64_t pause_ns = lease->paused_until_ns - engine->now_ns;
    bool is_paused = pause_ns > 0 && meter->queue_ms == 0;
    bool has_its_grant =
        plea->check->mode == MODE_PARTIAL && lease->held > 0 && has_answer_for(lease, plea->wait);
    wide held = rate_scale(&meter->rate, lease->held);
    if ((is_paused || has_its_grant) && held < claim->balance)
        claim->balance = held;
    if (is_paused)
        claim->pause_ms = (uint16_t)lesser((pause_ns + NS_PER_MS - 1) / NS_PER_MS, UINT16_MAX);
    return lease->held >= type_cost(meter->type, &plea->decision->work);
}

static bool present_all(struct engine *engine, const struct plea *plea, struct claims *claims)
{
    bool is_covered = true;
    for (struct claim *claim = claims->items; claim < claims->items + claims->count; claim++) {
        if (!is_shared(claim))
            continue;
        if (claim->bucket == NULL)
            claim->bucket = bucket_obtain(engine, claim->meter, plea->keys, claim->owner);
        if (claim->bucket != NULL)
            is_covered &= present(engine, plea, claim);
    }
    return is_covered;
}

bool lease_weigh(struct claims *claims, const struct work *work, int64_t now_ns)
{
    bool all_have_room = true;
    for (struct claim *claim = claims->items; claim < claims->items + claims->count; claim++) {
        claim_weigh(claim, work, now_ns);
        if (claim_nodes(claim) > 1) {
            claim->cost = bounded_product(claim->cost, claim->nodes);
            claim->wait_ms = rate_wait_ms(&claim->meter->rate, claim->balance, claim->cost, now_ns);
        } else if (claim_is_leased(claim) && claim->wait_ms > 0) {
            claim->wait_ms = greater(claim->wait_ms, claim->pause_ms);
        }
        all_have_room &= claim->wait_ms == 0;
    }
    return all_have_room;
}

/* Whether a claim that lacks room refuses the check, whatever the store would say. */
static bool is_surely_refused(const struct engine *engine, const struct claims *claims,
                              const struct verdict *verdict)
{
    if (verdict->reason != REASON_QUOTA_EXCEEDED)
        return verdict->reason != REASON_NONE;
    for (const struct claim *claim = claims->items; claim < claims->items + claims->count;
         claim++) {
        const struct lease *lease = working_lease(claim);
        if (!claim_is_slot(claim) && claim->wait_ms > claim->meter->queue_ms &&
            (lease == NULL || is_fresh(engine, lease)))
            return true;
    }
    return false;
}

static bool must_ask(const struct engine *engine, const struct plea *plea,
                     const struct claim *claim, const struct lease *lease, bool is_charged)
{
    if (!is_fresh(engine, lease))
        return true;
    if (plea->check->mode == MODE_PEEK)
        return lease->held < claim->cost && claim->pause_ms == 0 &&
               !has_answer_for(lease, plea->wait);
    return is_charged && lease->held < claim->cost;
}

static void add_want(struct lease *lease, const struct plea *plea, const struct claim *claim)
{
    const struct work *work = &plea->decision->work;
    struct wants *wants = &lease->wants;
    int64_t whole = plea->check->mode == MODE_PEEK ? 0 : type_cost(claim->meter->type, work);
    int64_t firm = whole;
    if (plea->check->mode == MODE_PARTIAL) {
        int64_t operations = type_cost(TYPE_REQUEST_NUMBER, work);
        firm = (whole + operations - 1) / operations;
    }
    wants->any = true;
    if (firm > 0 && (wants->smallest == 0 || firm < wants->smallest))
        wants->smallest = firm;
    wants->firm = bounded_sum(wants->firm, firm);
    wants->optional = bounded_sum(wants->optional, whole - firm);
}

/* Orders what weighed claims lack, and says whether they lack anything. */
static bool ask(struct engine *engine, const struct plea *plea, const struct claims *claims,
                const struct verdict *verdict)
{
    bool is_refused = is_surely_refused(engine, claims, verdict);
    bool lacks = false;
    if (is_refused && plea->check->mode != MODE_PEEK)
        return false;
    for (const struct claim *claim = claims->items; claim < claims->items + claims->count;
         claim++) {
        struct lease *lease = working_lease(claim);
        bool is_charged = !verdict->borrows || claim->wait_ms == 0;
        if (lease == NULL || !must_ask(engine, plea, claim, lease, is_charged))
            continue;
        add_want(lease, plea, claim);
        lease->is_degraded = plea->wait->is_out_of_time;
        lease_schedule(engine->leases, lease);
        plea->wait->lease = lease_id(claim->bucket);
        plea->wait->heard = lease->answered_serial;
        lacks = true;
    }
    return lacks;
}

/* Judges the check as decide will, to learn which of its claims would be charged. */
static bool rehearse(struct engine *engine, const struct plea *plea, bool *is_refused)
{
    struct work work = plea->decision->work;
    if (plea->check->mode == MODE_PARTIAL)
        verdict_cut(&engine->enforced, &work);
    (void)lease_weigh(&engine->enforced, &work, engine->now_ns);
    struct verdict verdict = verdict_reach(&engine->enforced, &engine->settings);
    bool lacks = ask(engine, plea, &engine->enforced, &verdict);

    *is_refused = verdict.reason != REASON_NONE;
    if (!*is_refused || lacks) {
        (void)lease_weigh(&engine->shadowed, &work, engine->now_ns);
        verdict = verdict_reach(&engine->shadowed, NULL);
        lacks |= ask(engine, plea, &engine->shadowed, &verdict);
    }
    return lacks;
}

/* A check that one limit refuses is no demand on the others, which give back what it bought. */
static void note_demand(struct engine *engine, const struct plea *plea, const struct claims *claims,
                        bool is_refused)
{
    for (const struct claim *claim = claims->items; claim < claims->items + claims->count;
         claim++) {
        struct lease *lease = claim_is_leased(claim) ? claim->lease : NULL;
        if (lease == NULL)
            continue;
        if (!is_refused || (claims == &engine->enforced && claim->wait_ms > 0)) {
            demand_note(&lease->demand, type_cost(claim->meter->type, &plea->decision->work),
                        engine->now_ns);
            lease->was_used = true;
        } else if (plea->wait->since > 0 && lease->size == 0 && lease->held > 0) {
            lease->wants.any = true;
        }
        lease_schedule(engine->leases, lease);
    }
}

static bool present_both(struct engine *engine, const struct plea *plea)
{
    bool is_covered = present_all(engine, plea, &engine->enforced);
    return present_all(engine, plea, &engine->shadowed) && is_covered;
}

bool lease_cover(struct engine *engine, const struct plea *plea)
{
    enum mode mode = plea->check->mode;
    struct lease_wait *wait = plea->wait;
    bool is_refused = false;
    bool is_covered = present_both(engine, plea);
    if (plea->is_quarantined)
        return true;

    while (!is_covered && mode != MODE_FORCE && rehearse(engine, plea, &is_refused)) {
        if (!wait->is_out_of_time) {
            if (wait->since == 0) {
                wait->since = engine->leases->next_serial;
                engine->metrics.lease_waits_total++;
            }
            return false;
        }
        engine->metrics.lease_timeouts_total++;
        is_covered = present_both(engine, plea);
    }
    if (mode != MODE_PEEK) {
        engine->metrics.degraded_checks_total += plea->decision->degraded;
        note_demand(engine, plea, &engine->enforced, is_refused);
        note_demand(engine, plea, &engine->shadowed, is_refused);
    }
    return true;
}

/* A lease that has enough for each check alone may not have it for them all. */
static void foresee_claim(struct engine *engine, const struct plea *plea, const struct claim *claim)
{
    struct lease *lease = working_lease(claim);
    if (lease == NULL || lease->errand.is_out)
        return;
    if (lease->foresight != engine->leases->foresights)
        lease->foreseen = 0;
    lease->foresight = engine->leases->foresights;

    if (is_fresh(engine, lease)) {
        if (claim->pause_ms > 0 || claim->wait_ms > claim->meter->queue_ms)
            return;
        if (!lease->wants.any && lease->foreseen + claim->cost <= lease->held) {
            lease->foreseen += claim->cost;
            return;
        }
    }
    add_want(lease, plea, claim);
    lease->wants.firm = bounded_sum(lease->wants.firm, lease->foreseen);
    lease->foreseen = 0;
    lease_schedule(engine->leases, lease);
}

static void foresee_check(struct engine *engine, const struct check *check)
{
    struct claims *const layers[] = {&engine->enforced, &engine->shadowed};
    struct decision decision = {.work = check->work};
    struct name_keys keys;
    struct plea plea = {check, &keys, &decision, .wait = &(struct lease_wait){0}};

    if (check->mode == MODE_FORCE ||
        coverage_of_settings(&engine->settings, check) != OMISSION_NONE)
        return;
    name_keys_init(&keys, &engine->names, check->names);
    estimate_fill(engine, estimate_key(&keys), false, &decision.work);
    (void)claims_gather(engine, &keys, &decision.work);
    (void)present_both(engine, &plea);
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
        (void)lease_weigh(layers[layer], &decision.work, engine->now_ns);
        for (size_t i = 0; i < layers[layer]->count; i++)
            foresee_claim(engine, &plea, &layers[layer]->items[i]);
    }
}

void lease_foresee(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns)
{
    for (size_t done = 0; done < count; done += CHECKS_PER_LOCK) {
        state_lock(engine, now_ns);
        engine->leases->foresights += done == 0;
        for (size_t i = done; i < count && i < done + CHECKS_PER_LOCK; i++)
            foresee_check(engine, &checks[i]);
        leases_unlock(engine);
    }
}

static void draw(struct lease *lease, int64_t tokens)
{
    lease->held = bounded_sum(lease->held, -tokens);
    if (lease->is_degraded)
        lease->used_alone = bounded_sum(lease->used_alone, tokens);
}

void lease_charge(struct engine *engine, struct claim *claim, int64_t cost, bool is_peek)
{
    claim->balance = rate_spend(&claim->meter->rate, claim->bucket->balance, claim->cost);
    if (is_peek)
        return;
    bucket_set(engine, claim->bucket, claim->balance);
    if (claim->lease != NULL) {
        draw(claim->lease, cost);
        lease_schedule(engine->leases, claim->lease);
    }
}

int64_t lease_settle(struct engine *engine, struct bucket *bucket, int64_t difference)
{
    struct lease *lease = lease_obtain(engine, bucket);
    if (lease != NULL) {
        draw(lease, difference);
        lease->wants.any |= lease->size == 0 && lease->held > 0;
        if (difference > 0)
            demand_note(&lease->demand, difference, engine->now_ns);
        lease_schedule(engine->leases, lease);
    }
    if (lease == NULL || lease->is_degraded)
        return bounded_product(difference, engine->nodes);
    return difference;
}
