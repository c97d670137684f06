#include "quota/lease/lease_claim.h"

#include "quota/base/bounds.h"
#include "quota/claims/verdict.h"
#include "quota/lease/lease_debt.h"

static bool is_shared(const struct claim *claim)
{
    return claim->meter->scope == SCOPE_CLUSTER && !claim_is_blocked(claim);
}

static bool is_fresh(const struct leases *leases, const struct lease *lease)
{
    return leases->ledger->time.now.ns < lease->fresh_until_ns &&
           lease->edition == lease_edition(leases, lease);
}

static bool has_answer_for(const struct lease *lease, const struct lease_wait *wait)
{
    return wait->since > 0 && lease->answered_serial >= wait->since;
}

/* The lease of a claim, unless that is an ordinary or a degraded one. */
static struct lease *working_lease(const struct claim *claim)
{
    return claim->lease != NULL && !claim->lease->is_degraded ? claim->lease : NULL;
}

/* A check tries the store again for itself, once in each retry, so that it need not wait its turn
 * in the backlog. While the store is still away its order fails at once. */
static void revive(struct leases *leases, struct lease *lease, const struct lease_wait *wait)
{
    if (list_is_empty(&lease->stranded) || lease->failed_in == leases->retries || wait->since > 0)
        return;
    list_remove(&lease->stranded);
    lease->is_degraded = false;
    lease->fresh_until_ns = 0;
    lease->wants.any = true;
    lease_schedule(leases, lease);
}

/* Sets the balance that the claim is judged by. Returns whether it can be, with no more ado. */
static bool present(struct leases *leases, const struct lease_request *request, struct claim *claim)
{
    const struct meter *meter = claim->meter;
    struct lease *lease = claim->lease = lease_obtain(leases, claim->bucket);
    if (lease != NULL && lease->is_degraded && request->check->mode != MODE_FORCE)
        revive(leases, lease, request->wait);
    claim->nodes = 1;
    claim->pause_ms = 0;
    claim->balance = claim->bucket->balance;
    if (lease == NULL || lease->is_degraded) {
        claim->nodes = (uint16_t)lesser(leases->nodes, UINT16_MAX);
        request->decision->degraded = true;
        return true;
    }
    if (!is_fresh(leases, lease))
        return false;

    int64_t pause_ns = lease->paused_until_ns - leases->ledger->time.now.ns;
    bool is_paused = pause_ns > 0 && (meter->queue_ms == 0 || lease->is_behind);
    bool has_its_grant = request->check->mode == MODE_PARTIAL && lease->held > 0 &&
                         has_answer_for(lease, request->wait);
    wide held = rate_scale(&meter->rate, lease->held);
    if ((is_paused || has_its_grant) && held < claim->balance)
        claim->balance = held;
    if (is_paused)
        claim->pause_ms = (uint16_t)lesser((pause_ns + NS_PER_MS - 1) / NS_PER_MS, UINT16_MAX);
    return lease->held >= type_cost(meter->kind.type, &request->decision->work);
}

static bool present_all(struct leases *leases, const struct lease_request *request,
                        struct claims *claims)
{
    bool is_covered = true;
    for (struct claim *claim = claims->items; claim < claims->items + claims->count; claim++) {
        if (!is_shared(claim))
            continue;
        if (claim_obtain_bucket(claim, leases->ledger, request->names))
            is_covered &= present(leases, request, claim);
    }
    return is_covered;
}

/* Whether a claim that lacks room refuses the check, whatever the store would say. */
static bool is_surely_refused(const struct leases *leases, const struct claims *claims,
                              const struct verdict *verdict)
{
    if (verdict->reason != REASON_QUOTA_EXCEEDED)
        return verdict->reason != REASON_NONE;
    for (const struct claim *claim = claims->items; claim < claims->items + claims->count;
         claim++) {
        const struct lease *lease = working_lease(claim);
        if (!claim_is_slot(claim) && claim->wait_ms > claim->meter->queue_ms &&
            (lease == NULL || is_fresh(leases, lease)))
            return true;
    }
    return false;
}

static bool must_ask(const struct leases *leases, const struct lease_request *request,
                     const struct claim *claim, const struct lease *lease, bool is_charged)
{
    if (!is_fresh(leases, lease))
        return true;
    if (request->check->mode == MODE_PEEK)
        return lease->held < claim->cost && claim->pause_ms == 0 &&
               !has_answer_for(lease, request->wait);
    return is_charged && lease->held < claim->cost;
}

static void add_want(struct lease *lease, const struct lease_request *request,
                     const struct claim *claim)
{
    const struct work *work = &request->decision->work;
    struct wants *wants = &lease->wants;
    int64_t whole =
        request->check->mode == MODE_PEEK ? 0 : type_cost(claim->meter->kind.type, work);
    int64_t firm = whole;
    if (request->check->mode == MODE_PARTIAL) {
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
static bool ask(struct leases *leases, const struct lease_request *request,
                const struct claims *claims, const struct verdict *verdict)
{
    bool is_refused = is_surely_refused(leases, claims, verdict);
    bool lacks = false;
    if (is_refused && request->check->mode != MODE_PEEK)
        return false;
    for (const struct claim *claim = claims->items; claim < claims->items + claims->count;
         claim++) {
        struct lease *lease = working_lease(claim);
        bool is_charged = !verdict->borrows || claim->wait_ms == 0;
        if (lease == NULL || !must_ask(leases, request, claim, lease, is_charged))
            continue;
        add_want(lease, request, claim);
        lease->is_degraded = request->wait->is_out_of_time;
        lease_schedule(leases, lease);
        request->wait->lease = lease_id(claim->bucket);
        request->wait->heard = lease->answered_serial;
        lacks = true;
    }
    return lacks;
}

/* Judges the check as decide will, to learn which of its claims would be charged. */
__attribute__((noinline)) static bool
order_what_is_lacking(struct leases *leases, const struct lease_request *request, bool *is_refused)
{
    struct work work = request->decision->work;
    if (request->check->mode == MODE_PARTIAL)
        verdict_cut(&request->claimer->enforced, &work);
    (void)claims_weigh(&request->claimer->enforced, &work, &leases->ledger->time);
    struct verdict verdict = verdict_reach(&request->claimer->enforced, request->settings);
    bool lacks = ask(leases, request, &request->claimer->enforced, &verdict);

    *is_refused = verdict.reason != REASON_NONE;
    if (!*is_refused || lacks) {
        (void)claims_weigh(&request->claimer->shadowed, &work, &leases->ledger->time);
        verdict = verdict_reach(&request->claimer->shadowed, NULL);
        lacks |= ask(leases, request, &request->claimer->shadowed, &verdict);
    }
    return lacks;
}

/* A check that one limit refuses is no demand on the others, which give back what it bought. */
static void note_demand(struct leases *leases, const struct lease_request *request,
                        const struct claims *claims, bool is_refused)
{
    for (const struct claim *claim = claims->items; claim < claims->items + claims->count;
         claim++) {
        struct lease *lease = claim->lease;
        if (lease == NULL)
            continue;
        if (!is_refused || (claims == &request->claimer->enforced && claim->wait_ms > 0)) {
            demand_note(&lease->demand,
                        type_cost(claim->meter->kind.type, &request->decision->work),
                        leases->ledger->time.now.ns);
            lease->was_used = true;
        } else if (request->wait->since > 0 && lease->size == 0 && lease->held > 0) {
            lease->wants.any = true;
        }
        lease_schedule(leases, lease);
    }
}

static bool present_both(struct leases *leases, const struct lease_request *request)
{
    bool is_covered = present_all(leases, request, &request->claimer->enforced);
    return present_all(leases, request, &request->claimer->shadowed) && is_covered;
}

bool lease_cover(struct leases *leases, const struct lease_request *request)
{
    enum mode mode = request->check->mode;
    struct lease_wait *wait = request->wait;
    bool is_refused = false;
    bool is_covered = present_both(leases, request);
    if (request->is_quarantined)
        return true;

    while (!is_covered && mode != MODE_FORCE &&
           order_what_is_lacking(leases, request, &is_refused)) {
        if (!wait->is_out_of_time) {
            if (wait->since == 0) {
                wait->since = leases->next_serial;
                leases->metrics->lease_waits_total++;
            }
            return false;
        }
        leases->metrics->lease_timeouts_total++;
        is_covered = present_both(leases, request);
    }
    if (mode != MODE_PEEK) {
        leases->metrics->degraded_checks_total += request->decision->degraded;
        note_demand(leases, request, &request->claimer->enforced, is_refused);
        note_demand(leases, request, &request->claimer->shadowed, is_refused);
    }
    return true;
}

/* A lease that has enough for each check alone may not have it for them all. */
static void foresee_claim(struct leases *leases, const struct lease_request *request,
                          const struct claim *claim)
{
    struct lease *lease = working_lease(claim);
    if (lease == NULL || lease->pending.is_out)
        return;
    if (lease->foresight != leases->foresights)
        lease->foreseen = 0;
    lease->foresight = leases->foresights;

    if (is_fresh(leases, lease)) {
        if (claim->pause_ms > 0 || claim->wait_ms > claim->meter->queue_ms)
            return;
        if (!lease->wants.any && lease->foreseen + claim->cost <= lease->held) {
            lease->foreseen += claim->cost;
            return;
        }
    }
    add_want(lease, request, claim);
    lease->wants.firm = bounded_sum(lease->wants.firm, lease->foreseen);
    lease->foreseen = 0;
    lease_schedule(leases, lease);
}

void lease_cover_later(struct leases *leases, const struct lease_request *request)
{
    struct claims *const layers[] = {&request->claimer->enforced, &request->claimer->shadowed};
    (void)present_both(leases, request);
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
        (void)claims_weigh(layers[layer], &request->decision->work, &leases->ledger->time);
        for (size_t i = 0; i < layers[layer]->count; i++)
            foresee_claim(leases, request, &layers[layer]->items[i]);
    }
}

void lease_charge(struct leases *leases, struct lease *lease, int64_t cost)
{
    lease_debt_draw(leases, lease, cost);
    lease_schedule(leases, lease);
}

int64_t lease_settle(struct leases *leases, struct bucket *bucket, int64_t difference)
{
    struct lease *lease = lease_obtain(leases, bucket);
    if (lease != NULL) {
        /* Only the counter can tell how much of a refund is left after a cut, a reset or refill
         * that the view does not show, so then the node may not spend it first. */
        bool is_view_enough = is_fresh(leases, lease) && !lease->is_behind && !bucket->has_excess;
        if (difference < 0 && !is_view_enough && !lease->is_degraded)
            lease->moved = bounded_sum(lease->moved, difference);
        else
            lease_debt_draw(leases, lease, difference);
        lease->wants.any |= lease->size == 0 && lease->held > 0;
        if (difference > 0)
            demand_note(&lease->demand, difference, leases->ledger->time.now.ns);
        lease_schedule(leases, lease);
    }
    if (lease == NULL || lease->is_degraded)
        return bounded_product(difference, leases->nodes);
    return difference;
}

void lease_note_merge(void *context, struct bucket *shared, int64_t tokens)
{
    struct leases *leases = context;
    struct lease *lease = lease_obtain(leases, shared);
    if (lease == NULL)
        return;
    lease->moved = bounded_sum(lease->moved, lesser(tokens, QUOTA_MAX));
    lease->wants.any = true;
    lease_schedule(leases, lease);
}
