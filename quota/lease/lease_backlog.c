#include "quota/lease/lease_backlog.h"

/* A check's order may have to wait behind so many. */
#define MAX_ORDERS_OUT 64
/* Enough that the keys of one dead server of a Cluster do not hold up all others. */
#define FAILURES_PER_RETRY 256

void lease_backlog_add(struct leases *leases, struct lease *lease)
{
    lease->is_degraded = true;
    lease->failed_in = leases->retries;
    list_move_last(&leases->stranded, &lease->stranded);
}

void lease_backlog_retry(struct leases *leases)
{
    leases->retries++;
    leases->failures_left = FAILURES_PER_RETRY;
}

bool lease_backlog_doubts(const struct leases *leases)
{
    return leases->walk_doubts && leases->untold.node != NULL;
}

void lease_backlog_add_buckets(struct leases *leases, bool doubts_counters)
{
    leases->walk_doubts = doubts_counters || lease_backlog_doubts(leases);
    leases->untold.node = buckets_seek(&leases->ledger->buckets, "");
}

static struct lease *first_stranded(const struct leases *leases)
{
    return OWNER_OF(leases->stranded.next, struct lease, stranded);
}

static bool has_lease_due(const struct leases *leases)
{
    return !list_is_empty(&leases->stranded) &&
           first_stranded(leases)->failed_in != leases->retries;
}

static bool has_bucket_due(const struct leases *leases)
{
    return leases->untold.node != NULL && !leases->is_closing;
}

bool lease_backlog_is_due(const struct leases *leases)
{
    if (leases->failures_left <= 0 || leases->orders_out >= MAX_ORDERS_OUT)
        return false;
    return has_lease_due(leases) || has_bucket_due(leases);
}

/* Returns whether that takes an order. A stranded lease will tell its counter in its own turn. */
static bool tell_next_bucket(struct leases *leases)
{
    struct ledger *ledger = leases->ledger;
    struct bucket *bucket = bucket_of_node(tree_cursor_take(&leases->untold));
    ledger_catch_up_bucket(ledger, bucket);
    if (bucket->state != BUCKET_LIVE || !bucket->is_cluster)
        return false;
    struct use use = bucket_use(&ledger->buckets, bucket, &ledger->time.now);
    struct lease *lease = use_total(&use) > 0 ? lease_obtain(leases, bucket) : NULL;
    if (lease == NULL)
        return false;
    lease->doubts_counter |= leases->walk_doubts;
    if (!list_is_empty(&lease->stranded))
        return false;
    lease->wants.any = true;
    lease_schedule(leases, lease);
    return true;
}

/* The walk over the buckets goes first, since after the debts it would visit each of their counters
 * again. For each order that it makes, a debt gets a turn too. */
void lease_backlog_release(struct leases *leases)
{
    if (has_bucket_due(leases) && !tell_next_bucket(leases))
        return;
    if (!has_lease_due(leases))
        return;
    struct lease *lease = first_stranded(leases);
    list_remove(&lease->stranded);
    lease_schedule(leases, lease);
}
