#include "quota/lease/lease_book.h"

#include <stdlib.h>

/* How long tokens that were bought for a waiting check are kept for it. */
#define LINGER_NS (50 * NS_PER_MS)
/* A lease in use is renewed before its view goes stale, and an idle one goes back. */
#define RENEW_NS (300 * NS_PER_MS)
#define FORGET_NS NS_PER_SEC

bool leases_init(struct leases *leases, struct rules *rules, struct engine_metrics *metrics)
{
    struct ledger *ledger = rules->ledger;
    *leases = (struct leases){
        .ledger = ledger, .metrics = metrics, .nodes = 1, .next_serial = 1, .alarm_ns = INT64_MAX};
    list_init(&leases->stranded);
    tree_cursor_open(&ledger->buckets.by_sort_key, &leases->untold, NULL);
    return table_init(&leases->all) && lease_history_init(&leases->history, rules);
}

void leases_destroy(struct leases *leases)
{
    table_destroy(&leases->all, free);
    lease_history_destroy(&leases->history);
    free(leases->deadlines.heap);
}

/* What was bought or owed before a usage reset has come back with it. */
static void follow_reset(struct lease *lease)
{
    if (lease->resets == lease->bucket->resets)
        return;
    lease->resets = lease->bucket->resets;
    lease->held = lease->moved = lease->pending.pay = lease->pending.moved = 0;
    lease->alone = (struct alone){0};
}

bool lease_is_current(struct leases *leases, struct lease *lease)
{
    struct bucket *bucket = lease->bucket;
    ledger_catch_up_bucket(leases->ledger, bucket);
    if (bucket->state != BUCKET_LIVE || !bucket->is_cluster || bucket->life != lease->life)
        return false;
    follow_reset(lease);
    (void)bucket_advance(&leases->ledger->buckets, bucket, &leases->ledger->time.now);
    return true;
}

struct lease *lease_find(struct leases *leases, uint64_t id)
{
    uint64_t hash = table_mix(leases->ledger->holders.seed, id);
    for (struct entry *at = *table_chain(&leases->all, hash); at; at = at->next) {
        if (lease_id(((struct lease *)at)->bucket) == id)
            return (struct lease *)at;
    }
    return NULL;
}

struct lease *lease_obtain(struct leases *leases, struct bucket *bucket)
{
    if (leases->wake == NULL)
        return NULL;
    struct lease *lease = lease_find(leases, lease_id(bucket));
    if (lease != NULL && lease->life == bucket->life) {
        follow_reset(lease);
        return lease;
    }
    if (lease != NULL)
        lease_drop(leases, lease);
    lease = deadlines_reserve(&leases->deadlines) ? malloc(sizeof *lease) : NULL;
    if (lease == NULL)
        return NULL;

    const struct timeline *time = &leases->ledger->time;
    *lease = (struct lease){
        .bucket = bucket,
        .life = bucket->life,
        .resets = bucket->resets,
        .answered_ns = leases->ledger->time.now.ns,
        .window_us =
            timeline_boundary_after(time, bucket->kind.period, timeline_wall_ns(time)) / NS_PER_US,
        .window_ends_ns = INT64_MAX,
    };
    list_init(&lease->stranded);
    bucket->pins++;
    leases->metrics->leases++;
    table_insert(&leases->all, &lease->entry,
                 table_mix(leases->ledger->holders.seed, lease_id(bucket)));
    deadlines_add(&leases->deadlines, (struct deadline){INT64_MAX, &lease->deadline_place});
    lease_schedule(leases, lease);
    return lease;
}

int64_t lease_shares(struct leases *leases, const struct bucket *bucket)
{
    const struct lease *lease = bucket != NULL ? lease_find(leases, lease_id(bucket)) : NULL;
    bool is_degraded =
        lease != NULL ? lease->is_degraded : leases->wake == NULL || leases->is_store_down;
    return is_degraded ? leases->nodes : 1;
}

void lease_drop(struct leases *leases, struct lease *lease)
{
    leases->orders_out -= lease->pending.is_out;
    list_remove(&lease->stranded);
    deadlines_remove(&leases->deadlines, lease->deadline_place);
    table_remove(&leases->all, &lease->entry);
    lease->bucket->pins--;
    leases->metrics->leases--;
    free(lease);
}

int64_t lease_due_ns(const struct leases *leases, const struct lease *lease)
{
    if (lease->pending.is_out || !list_is_empty(&lease->stranded))
        return INT64_MAX;
    if (lease->wants.any || lease->moved != 0 || lease->is_degraded || leases->is_closing)
        return 0;
    if (lease->held < 0 || (lease->was_used && lease->held < lease->size / 4))
        return lease->paused_until_ns;
    if (lease->held > 2 * lease->size)
        return lease->answered_ns + LINGER_NS;
    if (lease->held > 0 || (lease->was_used && lease->is_busy))
        return lease->answered_ns + RENEW_NS;
    return lease->answered_ns + FORGET_NS;
}

void lease_schedule(struct leases *leases, struct lease *lease)
{
    int64_t due_ns = lease_due_ns(leases, lease);
    if (due_ns >= leases->deadlines.heap[lease->deadline_place].at_ns)
        return;
    deadlines_move(&leases->deadlines, lease->deadline_place, due_ns);
    if (due_ns < leases->alarm_ns) {
        leases->alarm_ns = due_ns;
        leases->should_wake = true;
    }
}
