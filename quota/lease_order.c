/* Orders and their replies: what a lease asks of the store, and what it makes of the answer. */
#include "quota/bounds.h"
#include "quota/lease_book.h"
#include "quota/lease_mark.h"
#include "quota/state.h"

/* Brings what is held to what the waiting checks and the lease call for, by buying or returning. */
static void choose_amounts(struct engine *engine, struct lease *lease, struct lease_order *order)
{
    const struct rate *rate = &order->rate;
    const struct wants *wants = &lease->wants;
    struct leases *leases = engine->leases;
    bool looks_ahead = (lease->was_used || wants->firm > 0) && !leases->is_closing;

    lease->is_busy = demand_is_busy(&lease->demand, engine->now_ns);
    lease->size = !looks_ahead ? 0
                               : demand_lease_size(&lease->demand, rate, lease->bucket->balance,
                                                   engine->nodes, engine->now_ns);
    if (rate->window == WINDOW_FIXED && engine->now_ns >= lease->window_ends_ns)
        lease->held = lesser(lease->held, 0);

    int64_t target = bounded_sum(wants->firm + wants->optional, lease->size + lease->size / 4);
    int64_t kept = lesser(greater(lease->held, 0), target);
    /* What a degraded lease owes is only worked out when the store is back. */
    order->pay = lease->is_degraded && lease->held < 0 ? 0 : kept - lease->held;
    lease->held += order->pay;

    order->most = target - kept;
    order->firm = greater(wants->firm - kept, 0);
    order->least = greater(wants->smallest - kept, 0);
    order->room = lesser(wants->smallest, rate->burst) - kept;
}

/* A repeat asks for nothing new. If the first went through, the store says what it granted. */
static void write_order(struct engine *engine, struct lease *lease, struct lease_order *order)
{
    struct leases *leases = engine->leases;
    struct errand *errand = &lease->errand;
    const struct meter *meter = lease->bucket->meter;

    order->lease = lease_id(lease->bucket);
    bucket_key(lease->bucket, &order->key);
    order->rate = meter->rate;
    order->queue_ms = meter->queue_ms;
    order->window = lease->window;
    lease_marks_read(engine, lease->bucket, order);
    if (errand->is_in_doubt) {
        order->pay = errand->pay;
        order->room = order->least = order->firm = order->most = 0;
    } else {
        choose_amounts(engine, lease, order);
        *errand = (struct errand){
            .serial = leases->next_serial++, .first_sent_ns = engine->now_ns, .pay = order->pay};
    }
    order->serial = errand->serial;
    errand->most = order->most;
    errand->edition = lease_edition(leases, lease);
    errand->is_out = true;
    lease->wants = (struct wants){0};
    lease->was_used = false;
    engine->metrics.lease_orders_total++;
}

/* For a lease that is due. */
static bool is_spent(struct engine *engine, struct lease *lease)
{
    struct bucket *bucket = lease->bucket;
    struct errand *errand = &lease->errand;
    if (!meter_is_live(bucket->meter, engine->now_ns))
        return true;

    bucket_advance(engine, bucket);
    /* The store will soon forget it, and a payment is better lost than made twice. */
    if (errand->is_in_doubt &&
        engine->now_ns - errand->first_sent_ns >= LEASE_REPEAT_MS * NS_PER_MS)
        *errand = (struct errand){0};
    if (lease->is_degraded)
        return !errand->is_in_doubt && !lease->was_used && lease->held <= 0 &&
               bucket->balance == rate_full(&bucket->meter->rate);
    return !lease->wants.any && lease->held == 0 &&
           !(lease->was_used && lease->is_busy && !engine->leases->is_closing);
}

size_t lease_take_orders(struct engine *engine, int64_t now_ns, struct lease_order *orders,
                         size_t most, int64_t *next_ns)
{
    struct leases *leases = engine->leases;
    struct deadlines *deadlines = &leases->deadlines;
    size_t count = 0;

    state_lock(engine, now_ns);
    for (int step = 0;
         step < STEPS_PER_LOCK && count < most && deadlines_due(deadlines, engine->now_ns);
         step++) {
        struct lease *lease = OWNER_OF(deadlines->heap[0].place, struct lease, deadline_place);
        if (lease_due_ns(leases, lease) <= engine->now_ns) {
            if (is_spent(engine, lease)) {
                lease_drop(engine, lease);
                continue;
            }
            write_order(engine, lease, &orders[count++]);
        }
        deadlines_move(deadlines, lease->deadline_place, lease_due_ns(leases, lease));
    }
    *next_ns = leases->alarm_ns = deadlines->count > 0 ? deadlines->heap[0].at_ns : INT64_MAX;
    leases->should_ring = false;
    state_unlock(engine);
    return count;
}

static void strand(struct engine *engine, struct lease *lease, enum lease_outcome outcome)
{
    struct errand *errand = &lease->errand;
    errand->is_out = false;
    errand->is_in_doubt |= outcome == LEASE_UNANSWERED;
    if (!errand->is_in_doubt) {
        lease->held = bounded_sum(lease->held, -errand->pay);
        *errand = (struct errand){0};
    }
    lease->is_degraded = true;
    list_move_last(&engine->leases->stranded, &lease->stranded);
    engine->metrics.lease_failures_total++;
}

/* Of what it used on its own, a node owes only what its share has not refilled since. */
static void end_degradation(struct engine *engine, struct lease *lease)
{
    const struct bucket *bucket = lease->bucket;
    const struct rate *rate = &bucket->meter->rate;
    wide missing = (bucket->balance - rate_full(rate)) / engine->nodes;
    int64_t refilled = greater(lease->used_alone + rate_tokens(rate, missing), 0);
    if (lease->held < 0)
        lease->held = lesser(lease->held + refilled, 0);
    lease->used_alone = 0;
    lease->is_degraded = false;
}

/* A lease ends with the window that it was bought in, which the store's clock decides. */
static void follow_window(struct engine *engine, struct lease *lease,
                          const struct lease_reply *reply, wide *counter)
{
    const struct rate *rate = &lease->bucket->meter->rate;
    int64_t at_ns = reply->at_us * NS_PER_US;
    int64_t window = rate_window_at(rate, at_ns);

    if (window != lease->window)
        lease->held = lesser(lease->held, 0);
    lease->window = window;
    lease->window_ends_ns = engine->now_ns + (window + 1) * limit_period_ns[rate->period] - at_ns;
    lease->fresh_until_ns = lesser(lease->fresh_until_ns, lease->window_ends_ns);

    /* If our clock is in the next window already, the view would quote the wait for a third. */
    if (reply->granted == 0 && lease->errand.most > 0 &&
        rate_window_at(rate, engine->now_ns) > window) {
        *counter = rate_refill(rate, *counter, at_ns, engine->now_ns);
        lease->paused_until_ns = lease->window_ends_ns;
    }
}

static void take_answer(struct engine *engine, struct lease *lease, const struct lease_reply *reply)
{
    struct bucket *bucket = lease->bucket;
    const struct rate *rate = &bucket->meter->rate;
    wide counter = rate_scale(rate, reply->tokens) + (wide)reply->fraction * NS_PER_US;

    bucket_advance(engine, bucket);
    if (lease->is_degraded)
        end_degradation(engine, lease);
    lease->answered_serial = reply->serial;
    lease->answered_ns = lease->paused_until_ns = engine->now_ns;
    lease->fresh_until_ns = engine->now_ns + LEASE_FRESH_NS;
    lease->edition = lease->errand.edition;
    if (lease->size > 0 && reply->granted < lease->errand.most)
        lease->paused_until_ns +=
            demand_pause_ns(rate, table_mix(engine->names.seed, (uint64_t)reply->serial));
    if (rate->window == WINDOW_FIXED)
        follow_window(engine, lease, reply, &counter);

    bucket_set(engine, bucket, rate_spend(rate, counter, -lease->held));
    lease->held = bounded_sum(lease->held, reply->granted);
    lease->errand = (struct errand){0};
}

void lease_deliver(struct engine *engine, const struct lease_reply *reply, int64_t now_ns)
{
    state_lock(engine, now_ns);
    struct lease *lease = lease_find(engine, reply->lease);
    if (lease != NULL && lease->errand.is_out && lease->errand.serial == reply->serial) {
        if (reply->outcome == LEASE_ANSWERED)
            take_answer(engine, lease, reply);
        else
            strand(engine, lease, reply->outcome);
        /* Every check that waits is now tried again, and says anew what it lacks. */
        lease->wants = (struct wants){0};
        lease_schedule(engine->leases, lease);
    }
    state_unlock(engine);
}
