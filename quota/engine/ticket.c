#include "quota/engine/ticket.h"

#include <stdlib.h>

#include "quota/model/token_scope.h"

/* A ticket that had less time than this says nothing about its region by lapsing. */
#define MIN_TELLING_TTL_MS 100

static const struct moment *now_of(const struct tickets *tickets)
{
    return &tickets->claimer->ledger->time.now;
}

void tickets_destroy(struct tickets *tickets)
{
    table_destroy(&tickets->all, free);
    free(tickets->deadlines.heap);
}

bool tickets_have_room(const struct tickets *tickets)
{
    return (int64_t)tickets->all.count < tickets->max_count;
}

struct ticket *ticket_create(struct tickets *tickets, const struct check *check,
                             const struct names *names, size_t max_charges)
{
    size_t size = sizeof(struct ticket) + max_charges * sizeof(struct charge);
    for (int level = 0; level < LEVEL_COUNT; level++)
        size += check->names[level].length + 1;
    struct ticket *ticket = deadlines_reserve(&tickets->deadlines) ? malloc(size) : NULL;
    if (ticket == NULL)
        return NULL;

    char *copy = (char *)(ticket->charges + max_charges);
    *ticket = (struct ticket){
        .ttl_ms = check->ttl_ms,
        .estimate_key = estimate_key(names),
        .is_lease = check->mode == MODE_PARTIAL,
        .names = copy,
    };
    for (int level = 0; level < LEVEL_COUNT; level++) {
        text_copy(copy, check->names[level]);
        copy += check->names[level].length + 1;
    }
    return ticket;
}

static bool is_real_slot(const struct bucket *bucket)
{
    return bucket->kind.type == TYPE_CONCURRENCY && bucket->kind.role != BUCKET_SHADOW;
}

void ticket_add_charge(struct tickets *tickets, struct ticket *ticket, const struct claim *claim,
                       int64_t cost)
{
    struct bucket *bucket = claim->bucket;
    ticket->charges[ticket->charge_count++] = (struct charge){
        .bucket = bucket,
        .life = bucket->life,
        .resets = bucket->resets,
        .fair = claim->meter->fair,
        .window = moment_windows(now_of(tickets), bucket->kind.period),
        .in_window = cost,
    };
    bucket->pins++;
    tickets->metrics->slots_in_use += is_real_slot(bucket);
}

/* An id is random, so half of it serves as its hash. */
static uint64_t half_of(const struct ticket_id *id, size_t half)
{
    uint64_t bits;
    memcpy(&bits, id->bytes + half * sizeof bits, sizeof bits);
    return bits;
}

void ticket_issue(struct tickets *tickets, struct ticket *ticket, struct decision *decision)
{
    if (tickets->spare_count == 0) {
        tickets->random(tickets->spare_ids, sizeof tickets->spare_ids);
        tickets->spare_count = TICKET_SPARE_IDS;
    }
    ticket->id = tickets->spare_ids[--tickets->spare_count];
    ticket->work = decision->work;
    ticket->issued_ns = decision->issued_ns = now_of(tickets)->ns;
    table_insert(&tickets->all, &ticket->entry, half_of(&ticket->id, 0));

    int64_t ends_ns = rate_after_ms(now_of(tickets)->ns, decision->delay_ms + ticket->ttl_ms);
    deadlines_add(&tickets->deadlines, (struct deadline){ends_ns, &ticket->deadline_place});
    decision->has_ticket = true;
    decision->ticket = ticket->id;
}

/* False if the bucket was forgotten since, with the last limit that it had. */
static bool is_remembered(const struct tickets *tickets, const struct charge *charge)
{
    ledger_catch_up_bucket(tickets->claimer->ledger, charge->bucket);
    return charge->bucket->life == charge->life;
}

static void end(struct tickets *tickets, struct ticket *ticket)
{
    for (size_t i = 0; i < ticket->charge_count; i++) {
        struct bucket *bucket = ticket->charges[i].bucket;
        if (bucket->kind.type == TYPE_CONCURRENCY && is_remembered(tickets, &ticket->charges[i]))
            bucket_spend(&tickets->claimer->ledger->buckets, bucket, -1, now_of(tickets));
        bucket->pins--;
        tickets->metrics->slots_in_use -= is_real_slot(bucket);
    }
    region_leave(tickets->regions, &ticket->watch);
    deadlines_remove(&tickets->deadlines, ticket->deadline_place);
    table_remove(&tickets->all, &ticket->entry);
    free(ticket);
}

bool tickets_lapse(struct tickets *tickets, int steps)
{
    const struct deadlines *deadlines = &tickets->deadlines;
    while (deadlines_due(deadlines, now_of(tickets)->ns)) {
        if (steps-- == 0)
            return false;
        struct ticket *ticket = OWNER_OF(deadlines->heap[0].place, struct ticket, deadline_place);
        if (ticket->ttl_ms >= MIN_TELLING_TTL_MS)
            region_time_out(tickets->regions, &ticket->watch, deadlines->heap[0].at_ns);
        else
            region_abstain(&ticket->watch);
        end(tickets, ticket);
        tickets->metrics->tickets_lapsed_total++;
    }
    return true;
}

static struct ticket *find(struct tickets *tickets, const struct ticket_id *id)
{
    uint64_t hash = half_of(id, 0);
    for (struct entry *at = *table_chain(&tickets->all, hash); at; at = at->next) {
        struct ticket *ticket = (struct ticket *)at;
        if (at->hash == hash && half_of(&ticket->id, 1) == half_of(id, 1))
            return ticket;
    }
    return NULL;
}

/* A settled ticket's names, looked up. Its parts point to each other, so it must not move. */
struct settler {
    struct text texts[LEVEL_COUNT];
    struct names names;
    struct resolved_names resolved;
};

static void settler_init(struct settler *settler, const struct holders *holders,
                         const struct settlement *settlement)
{
    for (int level = 0; level < LEVEL_COUNT; level++)
        settler->texts[level] = text_of(settlement->names[level]);
    names_init(&settler->names, holders->seed, settler->texts);
    resolved_names_init(&settler->resolved, holders, &settler->names);
}

/* Where the use of a bucket is now that a change of scope has merged or split. NULL if nowhere. */
static struct bucket *find_heir(const struct tickets *tickets, const struct bucket *bucket,
                                const struct settlement *settlement)
{
    struct ledger *ledger = tickets->claimer->ledger;
    struct settler settler;
    settler_init(&settler, &ledger->holders, settlement);

    struct holder *holder = bucket->holder;
    if (holder->is_default)
        holder = settler.resolved.holders[holder->level];
    struct supply supply = ledger_supply(ledger, holder != NULL ? holder : bucket->holder);
    const struct meter *meter = supply_meter(supply, bucket->kind);
    const struct rule *rule =
        (bucket->by_default && supply.fallback.rule != NULL) || supply.own.rule == NULL
            ? supply.fallback.rule
            : supply.own.rule;
    if (rule == NULL)
        return NULL;
    /* Use that is kept with no limit lies where a limit of 0 in the latest scope would have it. */
    struct meter zero = {.rate.period = bucket->kind.period, .rule = rule, .kind = bucket->kind};
    zero.kind.place = rule_place(rule, bucket->is_cluster);
    zero.scope = bucket->is_cluster ? SCOPE_CLUSTER : SCOPE_MACHINE;

    struct claim claim;
    claim_locate(&claim, tickets->claimer, &settler.resolved, holder, meter != NULL ? meter : &zero,
                 &(struct overflow){0});
    if (claim_obtain_bucket(&claim, ledger, &settler.names) && meter == NULL)
        ledger_edit(ledger, claim.bucket->holder); /* This takes the stand-in limit away again. */
    return claim.bucket;
}

/* Charges or refunds the difference, and returns how long the bucket stays in debt. */
static int64_t pay_difference(struct tickets *tickets, struct charge *charge,
                              const struct settlement *settlement)
{
    struct ledger *ledger = tickets->claimer->ledger;
    struct bucket *bucket = charge->bucket;
    enum type type = bucket->kind.type;
    if (type == TYPE_CONCURRENCY || !is_remembered(tickets, charge))
        return 0;
    if (bucket->state == BUCKET_VOID)
        bucket = find_heir(tickets, bucket, settlement);
    if (bucket == NULL)
        return 0;

    struct rate rate = bucket_rate(bucket);
    int64_t difference = type_cost(type, &settlement->after) - type_cost(type, &settlement->before);
    bool is_reset = charge->resets != charge->bucket->resets;
    int64_t window = moment_windows(&ledger->time.now, rate.period);
    if (is_reset || charge->window != window)
        charge->in_window = 0;
    charge->was_reset |= is_reset;
    charge->resets = charge->bucket->resets;
    /* What was paid before a usage reset, or in an earlier fixed window, has come back already. A
     * limit of 0 may stand in for a fixed window, so it is treated as one. */
    if ((charge->was_reset || rate.window == WINDOW_FIXED || rate.amount == 0) &&
        difference < -charge->in_window)
        difference = -charge->in_window;
    charge->in_window = charge->in_window + difference > 0 ? charge->in_window + difference : 0;
    charge->window = window;

    bool is_live = bucket->state == BUCKET_LIVE;
    if (charge->fair != FAIR_NONE && is_live && rate.amount > 0 && rate.window == WINDOW_SMOOTH) {
        struct settler settler;
        settler_init(&settler, &ledger->holders, settlement);
        int64_t wait_ms =
            sharing_settle(tickets->sharing, bucket, charge->fair, &settler.resolved, difference);
        return bucket->kind.role == BUCKET_SHADOW ? 0 : wait_ms;
    }
    sharing_bill(tickets->sharing, bucket, difference);
    if (!is_live || bucket->kind.role == BUCKET_SHADOW)
        return 0;
    return timeline_wait_ms(&ledger->time, &rate,
                            bucket_advance(&ledger->buckets, bucket, &ledger->time.now), 0);
}

static void describe(const struct ticket *ticket, const struct settle *settle,
                     struct settlement *settlement)
{
    settlement->first = !ticket->was_settled;
    settlement->is_lease = ticket->is_lease;
    settlement->is_final = settle->final;
    settlement->ticket = ticket->id;
    settlement->issued_ns = ticket->issued_ns;
    settlement->before = settlement->after = ticket->work;
    for (int field = 0; field < WORK_FIELD_COUNT; field++) {
        if (settle->amounts[field] != WORK_UNSTATED)
            settlement->after.amounts[field] = settle->amounts[field];
    }
    const char *name = ticket->names;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct text text = text_of(name);
        text_copy(settlement->names[level], text);
        name += text.length + 1;
    }
}

static bool is_in_scope(const struct ticket *ticket, const struct token_scope *scope)
{
    struct text names[LEVEL_COUNT];
    const char *name = ticket->names;
    for (int level = 0; level < LEVEL_COUNT; name += names[level++].length + 1)
        names[level] = text_of(name);
    return token_scope_covers_check(scope, names);
}

void ticket_settle(struct tickets *tickets, const struct settle *settle,
                   struct settlement *settlement)
{
    struct ticket *ticket = find(tickets, &settle->ticket);
    if (ticket != NULL && settle->scope != NULL && !is_in_scope(ticket, settle->scope))
        ticket = NULL;
    settlement->settled = ticket != NULL;
    settlement->retry_after_ms = 0;
    if (ticket == NULL)
        return;

    describe(ticket, settle, settlement);
    int64_t debt_ms = 0;
    for (size_t i = 0; i < ticket->charge_count; i++) {
        int64_t wait_ms = pay_difference(tickets, &ticket->charges[i], settlement);
        debt_ms = wait_ms > debt_ms ? wait_ms : debt_ms;
    }
    if (settle->timed_out)
        region_time_out(tickets->regions, &ticket->watch, now_of(tickets)->ns);
    else
        region_succeed(&ticket->watch);

    if (settle->final) {
        estimate_learn(tickets->estimates, ticket->estimate_key, settle, &settlement->after);
        end(tickets, ticket);
        return;
    }
    ticket->work = settlement->after;
    ticket->was_settled = true;
    deadlines_move(&tickets->deadlines, ticket->deadline_place,
                   rate_after_ms(now_of(tickets)->ns, ticket->ttl_ms));
    settlement->retry_after_ms = debt_ms;
}
