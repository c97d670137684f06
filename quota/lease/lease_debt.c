#include "quota/lease/lease_debt.h"

#include "quota/base/bounds.h"
#include "quota/lease/lease_backlog.h"

void lease_debt_draw(const struct leases *leases, struct lease *lease, int64_t tokens)
{
    lease->held = bounded_sum(lease->held, -tokens);
    if (!lease->is_degraded)
        return;
    /* If the count changes meanwhile, the least errs on the side of paying. */
    struct alone *alone = &lease->alone;
    alone->nodes = alone->used == 0 ? leases->nodes : lesser(alone->nodes, leases->nodes);
    alone->used = bounded_sum(alone->used, tokens);
}

static struct use use_of(const struct leases *leases, const struct lease *lease)
{
    return bucket_use(&leases->ledger->buckets, lease->bucket, &leases->ledger->time.now);
}

static int64_t tokens_rounded_up(const struct rate *rate, wide amount)
{
    return -rate_tokens(rate, -amount);
}

void lease_debt_forgive(const struct leases *leases, struct lease *lease)
{
    struct alone *alone = &lease->alone;
    if (alone->used <= 0)
        return;
    struct use use = use_of(leases, lease);
    int64_t missing = tokens_rounded_up(&use.rate, use_total(&use) / alone->nodes);
    int64_t refilled = greater(alone->used - missing, 0);
    if (lease->held < 0)
        lease->held = lesser(lease->held + refilled, 0);
    alone->used -= refilled;
}

struct known_use lease_debt_known_use(const struct leases *leases, const struct lease *lease)
{
    const struct alone *alone = &lease->alone;
    struct use use = use_of(leases, lease);
    wide untold = (wide)lease->pending.pay + lease->pending.moved + lease->moved - lease->held +
                  (wide)alone->used * (alone->nodes - 1);
    wide tokens = tokens_rounded_up(&use.rate, use_total(&use)) - untold;
    wide balance = rate_tokens(&use.rate, use.balance) + untold;
    bool has_excess = use.has_excess && use.excess.amount > 0;

    struct known_use known = {.counter = lease->bucket->counter};
    if (tokens > 0)
        known.tokens = tokens < QUOTA_MAX ? (int64_t)tokens : QUOTA_MAX;
    if (balance < 0)
        known.lowest = balance > -QUOTA_MAX ? (int64_t)balance : -QUOTA_MAX;
    else if (has_excess)
        known.lowest = balance < QUOTA_MAX ? (int64_t)balance : QUOTA_MAX;
    return known;
}

struct lease_debt lease_debt_of(struct leases *leases, const struct bucket *bucket)
{
    struct lease *lease = leases->all.count > 0 ? lease_find(leases, lease_id(bucket)) : NULL;
    if (lease == NULL || !lease_is_current(leases, lease) ||
        (!lease->is_degraded && lease->alone.used == 0))
        return (struct lease_debt){0};
    lease_debt_forgive(leases, lease);
    /* An order that is out and not in doubt will most likely fail like the one before. */
    int64_t unsent = lease->pending.is_in_doubt ? 0 : lease->pending.pay;
    int64_t tokens = bounded_sum(bounded_sum(lease->moved, unsent), -lease->held);
    return tokens > 0 ? (struct lease_debt){tokens, greater(lease->alone.nodes, 1)}
                      : (struct lease_debt){0};
}

bool lease_debt_restore(struct leases *leases, struct bucket *bucket, struct lease_debt debt)
{
    if (debt.tokens == 0 || leases->wake == NULL || bucket->state != BUCKET_LIVE ||
        !bucket->is_cluster)
        return true;
    struct lease *lease = lease_obtain(leases, bucket);
    if (lease == NULL)
        return false;
    lease->held = bounded_sum(lease->held, -debt.tokens);
    lease->alone = (struct alone){bounded_sum(lease->alone.used, debt.tokens), debt.nodes};
    if (!lease->pending.is_out)
        lease_backlog_add(leases, lease);
    return true;
}
