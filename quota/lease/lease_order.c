#include "quota/lease/lease_order.h"

#include "quota/base/bounds.h"
#include "quota/lease/lease_backlog.h"
#include "quota/lease/lease_debt.h"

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
    /* A payment that a failing store leaves in doubt may be lost, so a debt waits for an answer. */
    bool defers = leases->is_failing && lease->held < 0;
    order->pay = defers ? 0 : kept - lease->held;
    lease->held += order->pay;
    order->moved = lease->moved;
    lease->moved = 0;

    order->most = target - kept;
    order->firm = greater(wants->firm - kept, 0);
    order->least = greater(wants->smallest - kept, 0);
    order->room = lesser(wants->smallest, rate->burst) - kept;
}

static void write_boundaries(const struct timeline *time, struct lease_order *order)
{
    const enum period period = order->rate.period;
    int64_t previous = period_window_at(period, time->zone, timeline_wall_ns(time)) - 1;
    for (int i = 0; i < LEASE_BOUNDARIES; i++)
        order->boundaries_us[i] =
            period_window_start_sec(period, time->zone, previous + i) * (NS_PER_SEC / NS_PER_US);
}

/* Says which counter is meant, and what this node takes its limit to be. */
static void write_limit(const struct leases *leases, const struct bucket *bucket,
                        struct lease_order *order)
{
    struct supply supply = ledger_supply(leases->ledger, bucket->holder);
    const struct meter *meter = supply_meter(supply, bucket->kind);

    bucket_key(bucket, &order->key);
    order->role = bucket->kind.role;
    order->rate = meter->rate;
    order->queue_ms = meter->queue_ms;
    order->wall_us = timeline_wall_ns(&leases->ledger->time) / NS_PER_US;
    write_boundaries(&leases->ledger->time, order);
    order->version = leases->version.own;
    order->furthest = leases->version.furthest;
    order->overrides =
        rule_has(supply.own.rule, LAYER_OVERRIDE) + rule_has(supply.fallback.rule, LAYER_OVERRIDE);
    lease_history_read(&leases->history, bucket, order);
}

/* A repeat asks for nothing new. If the first went through, the store says what it granted. */
static void write_order(struct leases *leases, struct lease *lease, struct lease_order *order)
{
    struct pending_order *pending = &lease->pending;

    order->lease = lease_id(lease->bucket);
    order->window_us = lease->window_us;
    write_limit(leases, lease->bucket, order);
    lease_debt_forgive(leases, lease);
    if (pending->is_in_doubt) {
        order->pay = pending->pay;
        order->moved = pending->moved;
        order->room = order->least = order->firm = order->most = 0;
    } else {
        choose_amounts(leases, lease, order);
        *pending = (struct pending_order){.serial = leases->next_serial++,
                                          .first_sent_ns = leases->ledger->time.now.ns,
                                          .pay = order->pay,
                                          .moved = order->moved};
    }
    order->serial = pending->serial;
    order->known = lease_debt_known_use(leases, lease);
    order->doubts_counter = lease->doubts_counter || lease->is_degraded || leases->is_store_down ||
                            lease_backlog_doubts(leases);
    uint64_t chance = table_mix(~leases->ledger->holders.seed, (uint64_t)order->serial);
    order->new_tag = (int64_t)(chance % UINT16_MAX) + 1;
    leases->orders_out++;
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
               bucket->balance == rate_full(&rate) && !bucket->has_excess;
    return !lease->wants.any && lease->held == 0 && lease->moved == 0 &&
           !(lease->was_used && lease->is_busy && !leases->is_closing);
}

size_t lease_orders_take(struct leases *leases, struct lease_order *orders, size_t most, int steps)
{
    struct deadlines *deadlines = &leases->deadlines;
    size_t count = 0;

    for (int step = 0; step < steps && count < most; step++) {
        if (!deadlines_due(deadlines, leases->ledger->time.now.ns)) {
            if (!lease_backlog_is_due(leases))
                break;
            lease_backlog_release(leases);
            continue;
        }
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
    if (lease_backlog_is_due(leases))
        leases->alarm_ns = 0;
    leases->should_wake = false;
    return count;
}

static void strand(struct leases *leases, struct lease *lease, enum lease_outcome outcome)
{
    struct pending_order *pending = &lease->pending;
    pending->is_in_doubt |= outcome == LEASE_UNANSWERED;
    if (!pending->is_in_doubt) {
        lease->held = bounded_sum(lease->held, -pending->pay);
        lease->moved = bounded_sum(lease->moved, pending->moved);
        *pending = (struct pending_order){0};
    }
    lease->bucket->has_changed |= lease->held < 0 || lease->moved > 0; /* to save the debt */
    lease_backlog_add(leases, lease);
    leases->failures_left--;
    leases->metrics->lease_failures_total++;
}

/* A lease ends with the window that it was bought in, which the store's clock decides. */
static void follow_window(struct leases *leases, struct lease *lease,
                          const struct lease_reply *reply, wide *counter)
{
    const struct timeline *time = &leases->ledger->time;
    const struct rate rate = bucket_rate(lease->bucket);

    if (reply->window_us != lease->window_us)
        lease->held = lesser(lease->held, 0);
    lease->window_ends_ns = time->now.ns + (reply->window_us - reply->at_us) * NS_PER_US;
    lease->fresh_until_ns = lesser(lease->fresh_until_ns, lease->window_ends_ns);

    /* If our clock is in the next window already, the view would quote the wait for a third. */
    if (reply->granted == 0 && lease->pending.most > 0 &&
        timeline_wall_ns(time) / NS_PER_US >= reply->window_us) {
        *counter = rate_refill(&rate, *counter, 1);
        lease->paused_until_ns = lease->window_ends_ns;
    }
}

static void set_view(struct leases *leases, const struct lease *lease,
                     const struct lease_reply *reply, wide counter)
{
    struct bucket *bucket = lease->bucket;
    const struct rate rate = bucket_rate(bucket);
    wide balance = rate_spend(&rate, counter, -lease->held);
    if (reply->fade_amount == 0 && !bucket->has_excess) {
        bucket_set(bucket, balance);
        return;
    }
    struct use use = {
        .rate = rate,
        .balance = balance,
        .has_excess = reply->fade_amount > 0,
        .excess = {rate_scale(&rate, reply->excess),
                   .fade = {reply->fade_amount, 0, rate.period,
                            reply->fade_is_fixed ? WINDOW_FIXED : WINDOW_SMOOTH}},
    };
    use_set_date(&use, &leases->ledger->time.now);
    bucket_put_use(&leases->ledger->buckets, bucket, &use);
}

static void take_answer(struct leases *leases, struct lease *lease, const struct lease_reply *reply)
{
    struct bucket *bucket = lease->bucket;
    const struct rate rate = bucket_rate(bucket);
    wide counter = rate_scale(&rate, reply->tokens) + (wide)reply->fraction * NS_PER_US;

    lease_debt_forgive(leases, lease);
    /* A saved balance may carry a debt that has now been paid. */
    bucket->saved_too_low |= lease->alone.used != 0 && bucket->is_saved;
    lease->alone = (struct alone){0};
    lease->is_degraded = lease->doubts_counter = false;
    lease->answered_serial = reply->serial;
    lease->answered_ns = lease->paused_until_ns = leases->ledger->time.now.ns;
    lease->fresh_until_ns = leases->ledger->time.now.ns + LEASE_FRESH_NS;
    lease->edition = lease->pending.edition;
    /* A counter that is ahead may have less than the view shows, so checks would ask on and on. */
    if ((lease->size > 0 || reply->is_ahead) && reply->granted < lease->pending.most)
        lease->paused_until_ns += demand_pause_ns(
            &rate, table_mix(leases->ledger->holders.seed, (uint64_t)reply->serial));
    lease->is_behind = reply->is_ahead;
    if (reply->is_ahead)
        lease_version_note(&leases->version, &reply->version);
    if (rate.window == WINDOW_FIXED)
        follow_window(leases, lease, reply, &counter);
    lease->window_us = reply->window_us;

    /* After an edit or a reset that the order did not carry, the bucket knows better. */
    if (lease->edition == lease_edition(leases, lease))
        set_view(leases, lease, reply, counter);
    bucket->counter = (uint16_t)reply->tag;
    bucket->has_changed = true;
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
        lease->pending.is_out = false;
        leases->orders_out--;
        leases->is_failing = reply->outcome != LEASE_ANSWERED;
        if (reply->outcome == LEASE_ANSWERED)
            take_answer(leases, lease, reply);
        else
            strand(leases, lease, reply->outcome);
        /* Every check that waits is now tried again, and says anew what it lacks. */
        lease->wants = (struct wants){0};
        lease_schedule(leases, lease);
    }
}
