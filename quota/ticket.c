#include "quota/ticket.h"

#include <stdlib.h>

#include "quota/lease_claim.h"
#include "quota/state.h"

void tickets_destroy(struct tickets *tickets)
{
    table_destroy(&tickets->all, free);
    free(tickets->deadlines.heap);
}

bool tickets_have_room(const struct engine *engine)
{
    return (int64_t)engine->tickets.all.count < engine->options.max_tickets;
}

struct ticket *ticket_create(struct engine *engine, const struct check *check,
                             const struct name_keys *keys, size_t max_charges)
{
    size_t size = sizeof(struct ticket) + max_charges * sizeof(struct charge);
    for (int level = 0; level < LEVEL_COUNT; level++)
        size += check->names[level].length + 1;
    struct ticket *ticket = deadlines_reserve(&engine->tickets.deadlines) ? malloc(size) : NULL;
    if (ticket == NULL)
        return NULL;

    char *names = (char *)(ticket->charges + max_charges);
    *ticket = (struct ticket){
        .ttl_ms = check->ttl_ms,
        .estimate_key = estimate_key(keys),
        .is_lease = check->mode == MODE_PARTIAL,
        .names = names,
    };
    for (int level = 0; level < LEVEL_COUNT; level++) {
        text_copy(names, check->names[level]);
        names += check->names[level].length + 1;
    }
    return ticket;
}

static bool is_real_slot(const struct bucket *bucket)
{
    return bucket->meter->type == TYPE_CONCURRENCY && bucket->meter->layer != LAYER_SHADOW;
}

void ticket_add_charge(struct engine *engine, struct ticket *ticket, struct bucket *bucket,
                       int64_t cost)
{
    ticket->charges[ticket->charge_count++] = (struct charge){bucket, engine->now_ns, cost};
    bucket->tickets++;
    engine->metrics.slots_in_use += is_real_slot(bucket);
}

/* An id is random, so half of it serves as its hash. */
static uint64_t half_of(const struct ticket_id *id, size_t half)
{
    uint64_t bits;
    memcpy(&bits, id->bytes + half * sizeof bits, sizeof bits);
    return bits;
}

void ticket_issue(struct engine *engine, struct ticket *ticket, struct decision *decision)
{
    struct tickets *tickets = &engine->tickets;
    if (tickets->spare_count == 0) {
        engine->options.random(tickets->spare_ids, sizeof tickets->spare_ids);
        tickets->spare_count = TICKET_SPARE_IDS;
    }
    ticket->id = tickets->spare_ids[--tickets->spare_count];
    ticket->work = decision->work;
    table_insert(&tickets->all, &ticket->entry, half_of(&ticket->id, 0));

    int64_t ends_ns = rate_after_ms(engine->now_ns, decision->delay_ms + ticket->ttl_ms);
    deadlines_add(&tickets->deadlines, (struct deadline){ends_ns, &ticket->deadline_place});
    decision->has_ticket = true;
    decision->ticket = ticket->id;
}

static void end(struct engine *engine, struct ticket *ticket)
{
    for (size_t i = 0; i < ticket->charge_count; i++) {
        ticket->charges[i].bucket->tickets--;
        engine->metrics.slots_in_use -= is_real_slot(ticket->charges[i].bucket);
    }
    region_leave(engine, &ticket->watch);
    deadlines_remove(&engine->tickets.deadlines, ticket->deadline_place);
    table_remove(&engine->tickets.all, &ticket->entry);
    free(ticket);
}

bool tickets_lapse(struct engine *engine, int steps)
{
    const struct deadlines *deadlines = &engine->tickets.deadlines;
    while (deadlines_due(deadlines, engine->now_ns)) {
        if (steps-- == 0)
            return false;
        struct ticket *ticket = OWNER_OF(deadlines->heap[0].place, struct ticket, deadline_place);
        region_time_out(engine, &ticket->watch, deadlines->heap[0].at_ns);
        end(engine, ticket);
        engine->metrics.tickets_lapsed_total++;
    }
    return true;
}

static struct ticket *find(struct engine *engine, const struct ticket_id *id)
{
    uint64_t hash = half_of(id, 0);
    for (struct entry *at = *table_chain(&engine->tickets.all, hash); at; at = at->next) {
        struct ticket *ticket = (struct ticket *)at;
        if (at->hash == hash && half_of(&ticket->id, 1) == half_of(id, 1))
            return ticket;
    }
    return NULL;
}

/* Charges or refunds the difference, and returns how long the bucket stays in debt. */
static int64_t pay_difference(struct engine *engine, struct charge *charge,
                              const struct work *before, const struct work *after)
{
    int64_t now_ns = engine->now_ns;
    struct bucket *bucket = charge->bucket;
    const struct meter *meter = bucket->meter;
    if (meter->type == TYPE_CONCURRENCY || !meter_is_live(meter, now_ns))
        return 0;

    const struct rate *rate = &meter->rate;
    int64_t difference = type_cost(meter->type, after) - type_cost(meter->type, before);
    if (rate_window_at(rate, now_ns) != rate_window_at(rate, charge->at_ns))
        charge->in_window = 0;
    if (rate->window == WINDOW_FIXED && difference < -charge->in_window)
        difference = -charge->in_window;
    charge->in_window = charge->in_window + difference > 0 ? charge->in_window + difference : 0;
    charge->at_ns = now_ns;

    bucket_advance(engine, bucket);
    if (difference != 0 && meter->scope == SCOPE_CLUSTER)
        difference = lease_settle(engine, bucket, difference);
    if (difference != 0)
        bucket_set(engine, bucket, rate_spend(rate, bucket->balance, difference));
    return meter->layer == LAYER_SHADOW ? 0 : rate_wait_ms(rate, bucket->balance, 0, now_ns);
}

static void describe(const struct ticket *ticket, const struct settle *settle,
                     struct settlement *settlement)
{
    settlement->first = !ticket->was_settled;
    settlement->is_lease = ticket->is_lease;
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

void ticket_settle(struct engine *engine, const struct settle *settle,
                   struct settlement *settlement)
{
    struct ticket *ticket = find(engine, &settle->ticket);
    settlement->settled = ticket != NULL;
    settlement->retry_after_ms = 0;
    if (ticket == NULL)
        return;

    describe(ticket, settle, settlement);
    int64_t debt_ms = 0;
    for (size_t i = 0; i < ticket->charge_count; i++) {
        int64_t wait_ms =
            pay_difference(engine, &ticket->charges[i], &settlement->before, &settlement->after);
        debt_ms = wait_ms > debt_ms ? wait_ms : debt_ms;
    }
    if (settle->timed_out)
        region_time_out(engine, &ticket->watch, engine->now_ns);
    else
        region_succeed(&ticket->watch);

    if (settle->final) {
        estimate_learn(engine, ticket->estimate_key, settle, &settlement->after);
        end(engine, ticket);
        return;
    }
    ticket->work = settlement->after;
    ticket->was_settled = true;
    deadlines_move(&engine->tickets.deadlines, ticket->deadline_place,
                   rate_after_ms(engine->now_ns, ticket->ttl_ms));
    if (engine->settings.enforcement == ENFORCEMENT_ON)
        settlement->retry_after_ms = debt_ms;
}
