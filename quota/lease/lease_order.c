#include "quota/lease/lease_order.h"

#include "quota/base/bounds.h"
#include "quota/lease/lease_mark.h"

/* Brings what is held to what the waiting checks and the lease call for, by buying or returning. */
static void choose_amounts(struct leases *leases, struct lease *lease, struct lease_order *order)
{
    const struct rate *rate = &order->rate;
    const struct wants *wants = &lease->wants;
    bool looks_ahead = (lease->was_used || wants->firm > 0) && !leases->is_closing;

    lease->is_busy = demand_is_busy(&lease->demand, leases->ledger->time.now.ns);
    lease->size = !looks_ahead ? 0
                               : demand_lease_size(&lease->demand, rate, lease->bucket->balance,
                                                   leases->nodes, leases->ledger->time.now.ns);
    if (rate->window == WINDOW_FIXED && leases->ledger->time.now.ns >= lease->window_ends_ns)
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
static void write_order(struct leases *leases, struct lease *lease, struct lease_order *order)
{
    struct pending_order *pending = &lease->pending;
    const struct meter *meter =
        supply_meter(ledger_supply(leases->ledger, lease->bucket->holder), lease->bucket->kind);

    order->lease = lease_id(lease->bucket);
    bucket_key(lease->bucket, &order->key);
    order->rate = meter->rate;
    order->queue_ms = meter->queue_ms;
    order->window = lease->window;
    lease_marks_read(leases, lease->bucket, order);
    if (pending->is_in_doubt) {
        order->pay = pending->pay;
        order->room = order->least = order->firm = order->most = 0;
    } else {
        choose_amounts(leases, lease, order);
        *pending = (struct pending_order){.serial = leases->next_serial++,
                                          .first_sent_ns = leases->ledger->time.now.ns,
                                          .pay = order->pay};
    }
    order->serial = pending->serial;
    pending->most = order->most;
    pending->edition = lease_edition(leases, lease);
    pending->is_out = true;
    lease->wants = (struct wants){0};
    lease->was_used = false;
    leases->metrics->lease_orders_total++;
}

/* For a lease that is due. */
static bool is_spent(struct leases *leases, struct lease *lease)
{
    struct bucket *bucket = lease->bucket;
    struct pending_order *pending = &lease->pending;
    if (!lease_is_current(leases, lease))
        return true;

    struct rate rate = bucket_rate(bucket);
    /* The store will soon forget it, and a payment is better lost than made twice. */
    if (pending->is_in_doubt &&
        leases->ledger->time.now.ns - pending->first_sent_ns >= LEASE_REPEAT_MS * NS_PER_MS)
        *pending = (struct pending_order){0};
    if (lease->is_degraded)
        return !pending->is_in_doubt && !lease->was_used && lease->held <= 0 &&
               bucket->balance == rate_full(&rate);
    return !lease->wants.any && lease->held == 0 &&
           !(lease->was_used && lease->is_busy && !leases->is_closing);
}

size_t lease_orders_take(struct leases *leases, struct lease_order *orders, size_t most, int steps)
{
    struct deadlines *deadlines = &leases->deadlines;
    size_t count = 0;

    for (int step = 0;
         step < steps && count < most && deadlines_due(deadlines, leases->ledger->time.now.ns);
         step++) {
        struct lease *lease = OWNER_OF(deadlines->heap[0].place, struct lease, deadline_place);
        if (lease_due_ns(leases, lease) <= leases->ledger->time.now.ns) {
            if (is_spent(leases, lease)) {
                lease_drop(leases, lease);
                continue;
            }
            write_order(leases, lease, &orders[count++]);
        }
        deadlines_move(deadlines, lease->deadline_place, lease_due_ns(leases, lease));
    }
    leases->alarm_ns = deadlines->count > 0 ? deadlines->heap[0].at_ns : INT64_MAX;
    leases->should_wake = false;
    return count;
}

static void strand(struct leases *leases, struct lease *lease, enum lease_outcome outcome)
{
    struct pending_order *pending = &lease->pending;
    pending->is_out = false;
    pending->is_in_doubt |= outcome == LEASE_UNANSWERED;
    if (!pending->is_in_doubt) {
        lease->held = bounded_sum(lease->held, -pending->pay);
        *pending = (struct pending_order){0};
    }
    lease->is_degraded = true;
    list_move_last(&leases->stranded, &lease->stranded);
    leases->metrics->lease_failures_total++;
}

/* Of what it used on its own, a node owes only what its share has not refilled since. */
static void end_degradation(struct leases *leases, struct lease *lease)
{
    const struct bucket *bucket = lease->bucket;
    const struct rate rate = bucket_rate(bucket);
    wide missing = (bucket->balance - rate_full(&rate)) / leases->nodes;
    int64_t refilled = greater(lease->used_alone + rate_tokens(&rate, missing), 0);
    if (lease->held < 0)
        lease->held = lesser(lease->held + refilled, 0);
    lease->used_alone = 0;
    lease->is_degraded = false;
}

/* A lease ends with the window that it was bought in, which the store's clock decides. */
static void follow_window(struct leases *leases, struct lease *lease,
                          const struct lease_reply *reply, wide *counter)
{
    const struct rate rate = bucket_rate(lease->bucket);
    int64_t at_ns = reply->at_us * NS_PER_US;
    int64_t window = period_window_at(rate.period, leases->ledger->time.zone, at_ns);

    if (window != lease->window)
        lease->held = lesser(lease->held, 0);
    lease->window = window;
    lease->window_ends_ns = leases->ledger->time.now.ns +
                            timeline_boundary_after(&leases->ledger->time, rate.period, at_ns) -
                            at_ns;
    lease->fresh_until_ns = lesser(lease->fresh_until_ns, lease->window_ends_ns);

    /* If our clock is in the next window already, the view would quote the wait for a third. */
    int64_t ahead = period_window_at(rate.period, leases->ledger->time.zone,
                                     timeline_wall_ns(&leases->ledger->time)) -
                    window;
    if (reply->granted == 0 && lease->pending.most > 0 && ahead > 0) {
        *counter = rate_refill(&rate, *counter, ahead);
        lease->paused_until_ns = lease->window_ends_ns;
    }
}

static void take_answer(struct leases *leases, struct lease *lease, const struct lease_reply *reply)
{
    struct bucket *bucket = lease->bucket;
    const struct rate rate = bucket_rate(bucket);
    wide counter = rate_scale(&rate, reply->tokens) + (wide)reply->fraction * NS_PER_US;

    if (lease->is_degraded)
        end_degradation(leases, lease);
    lease->answered_serial = reply->serial;
    lease->answered_ns = lease->paused_until_ns = leases->ledger->time.now.ns;
    lease->fresh_until_ns = leases->ledger->time.now.ns + LEASE_FRESH_NS;
    lease->edition = lease->pending.edition;
    if (lease->size > 0 && reply->granted < lease->pending.most)
        lease->paused_until_ns += demand_pause_ns(
            &rate, table_mix(leases->ledger->holders.seed, (uint64_t)reply->serial));
    if (rate.window == WINDOW_FIXED)
        follow_window(leases, lease, reply, &counter);

    bucket_set(bucket, rate_spend(&rate, counter, -lease->held));
    lease->held = bounded_sum(lease->held, reply->granted);
    lease->pending = (struct pending_order){0};
}

void lease_orders_deliver(struct leases *leases, const struct lease_reply *reply)
{
    struct lease *lease = lease_find(leases, reply->lease);
    if (lease != NULL && lease->pending.is_out && lease->pending.serial == reply->serial) {
        if (!lease_is_current(leases, lease)) {
            lease_drop(leases, lease);
            return;
        }
        if (reply->outcome == LEASE_ANSWERED)
            take_answer(leases, lease, reply);
        else
            strand(leases, lease, reply->outcome);
        /* Every check that waits is now tried again, and says anew what it lacks. */
        lease->wants = (struct wants){0};
        lease_schedule(leases, lease);
    }
}
