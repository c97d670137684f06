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

void lease_backlog_add_buckets(struct leases *leases)
{
    leases->untold.node = buckets_seek(&leases->ledger->buckets, "");
}

static struct lease *first_stranded(const struct leases *leases)
{
    return OWNER_OF(leases->stranded.next, struct lease, stranded);
}

bool lease_backlog_is_due(const struct leases *leases)
{
    if (leases->failures_left <= 0 || leases->orders_out >= MAX_ORDERS_OUT)
        return false;
    if (!list_is_empty(&leases->stranded) && first_stranded(leases)->failed_in != leases->retries)
        return true;
    return leases->untold.node != NULL && !leases->is_closing;
}

static void tell_next_bucket(struct leases *leases)
{
    struct ledger *ledger = leases->ledger;
    struct bucket *bucket = bucket_of_node(tree_cursor_take(&leases->untold));
    ledger_catch_up_bucket(ledger, bucket);
    if (bucket->state != BUCKET_LIVE || !bucket->is_cluster)
        return;
    struct use use = bucket_use(&ledger->buckets, bucket, &ledger->time.now);
    struct lease *lease = use_total(&use) > 0 ? lease_obtain(leases, bucket) : NULL;
    if (lease != NULL) {
        lease->wants.any = true;
        lease_schedule(leases, lease);
    }
}

void lease_backlog_release(struct leases *leases)
{
    if (list_is_empty(&leases->stranded) || first_stranded(leases)->failed_in == leases->retries) {
        tell_next_bucket(leases);
        return;
    }
    struct lease *lease = first_stranded(leases);
    list_remove(&lease->stranded);
    lease_schedule(leases, lease);
}
