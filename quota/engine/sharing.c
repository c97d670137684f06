#include "quota/engine/sharing.h"

#include <stdlib.h>

#include "quota/base/bounds.h"

/* In place of a name's hash, for tenants that have no name. Checks that give none have 0. */
enum { NAME_OF_OVERFLOW = 1, NAME_OF_UNKNOWN_DEBTOR };

struct shared_bucket {
    struct entry entry;
    struct list visit;
    struct bucket *bucket; /* pinned */
    uint8_t life, resets;  /* the bucket's, when it was last followed */
    int64_t unbilled;      /* of the overdrafts */
    struct fair_queue queue;
};

bool sharing_init(struct sharing *sharing, struct claimer *claimer, struct leases *leases)
{
    sharing->claimer = claimer;
    sharing->leases = leases;
    list_init(&sharing->by_visit);
    return table_init(&sharing->by_bucket) && debtors_init(&sharing->debtors);
}

static void dispose(void *item)
{
    struct shared_bucket *shared = item;
    fair_queue_destroy(&shared->queue);
    free(shared);
}

void sharing_destroy(struct sharing *sharing)
{
    table_destroy(&sharing->by_bucket, dispose);
    debtors_destroy(&sharing->debtors);
}

static uint64_t hash_of(const struct sharing *sharing, const struct bucket *bucket)
{
    return table_mix(sharing->claimer->ledger->holders.seed, (uintptr_t)bucket);
}

static uint64_t key_of(const struct shared_bucket *shared, uint64_t name)
{
    return table_mix(shared->entry.hash, name);
}

static struct shared_bucket *find(const struct sharing *sharing, const struct bucket *bucket)
{
    struct entry *at = *table_chain(&sharing->by_bucket, hash_of(sharing, bucket));
    while (at != NULL && ((struct shared_bucket *)at)->bucket != bucket)
        at = at->next;
    return (struct shared_bucket *)at;
}

static struct fair_bucket view_of(const struct sharing *sharing, const struct rate *rate,
                                  wide balance)
{
    return (struct fair_bucket){
        .now_ns = sharing->claimer->ledger->time.now.ns,
        .balance = rate_real_tokens(rate, balance),
        .burst = (double)rate->burst,
        .refill_per_ms = rate_real_tokens(rate, (wide)rate->amount * NS_PER_MS),
    };
}

static const struct lease *lease_of(const struct sharing *sharing, const struct bucket *bucket)
{
    return bucket->is_cluster && leases_are_shared(sharing->leases)
               ? lease_find(sharing->leases, lease_id(bucket))
               : NULL;
}

/* Of a bucket that is up to date. What the node holds of a counter is left out, since the floor
 * must be kept where every node can get at it. */
static struct fair_bucket view_of_bucket(const struct sharing *sharing, const struct bucket *bucket)
{
    const struct lease *lease = lease_of(sharing, bucket);
    struct rate rate = bucket_rate(bucket);
    struct fair_bucket view = view_of(sharing, &rate, bucket->balance);
    if (lease != NULL && !lease->is_degraded) {
        view.balance -= (double)greater(lease->held, 0);
        view.sharers = sharing->leases->nodes;
    }
    return view;
}

/* NULL without memory. */
static struct shared_bucket *obtain(struct sharing *sharing, struct bucket *bucket)
{
    struct shared_bucket *shared = find(sharing, bucket);
    if (shared != NULL || (shared = malloc(sizeof *shared)) == NULL)
        return shared;
    struct fair_bucket view = view_of_bucket(sharing, bucket);
    *shared = (struct shared_bucket){.bucket = bucket,
                                     .life = bucket->life,
                                     .resets = bucket->resets,
                                     .queue = fair_queue_start(&sharing->debtors, &view)};
    bucket->pins++;
    list_init(&shared->visit);
    list_move_last(&sharing->by_visit, &shared->visit);
    table_insert(&sharing->by_bucket, &shared->entry, hash_of(sharing, bucket));
    return shared;
}

/* Leaves `overdraft` more unbilled if the bucket is a counter's, and returns how much less is
 * unbilled than before. */
static int64_t defer(struct shared_bucket *shared, double overdraft)
{
    int64_t before = shared->unbilled;
    int64_t added = shared->queue.bucket.sharers > 0 ? fair_whole(overdraft) : 0;
    shared->unbilled = lesser(before + added, fair_whole(shared->queue.debts.overdraft));
    return before - shared->unbilled;
}

void sharing_bill(struct sharing *sharing, struct bucket *bucket, int64_t tokens)
{
    struct ledger *ledger = sharing->claimer->ledger;
    if (tokens == 0)
        return;
    if (bucket->state == BUCKET_LIVE && bucket->is_cluster)
        tokens = lease_settle(sharing->leases, bucket, tokens);
    bucket_spend(&ledger->buckets, bucket, tokens, &ledger->time.now);
}

/* For a live bucket that is up to date, and whose limit is not 0. */
static void follow(struct sharing *sharing, struct shared_bucket *shared)
{
    struct bucket *bucket = shared->bucket;
    struct fair_queue *queue = &shared->queue;
    if (shared->resets != bucket->resets || shared->life != bucket->life) {
        fair_queue_forgive(queue);
        shared->unbilled = 0;
        shared->resets = bucket->resets;
        shared->life = bucket->life;
    }
    struct fair_bucket view = view_of_bucket(sharing, bucket);
    view.balance -= (double)shared->unbilled;
    fair_queue_follow(queue, &view);
    if (shared->unbilled > 0)
        sharing_bill(sharing, bucket, defer(shared, 0));
    /* A debt from before a restart, or before the limit was fair, must not stop everyone. */
    if (view.sharers == 0 && view.balance < 0)
        fair_queue_adopt(queue, (struct fair_tenant){key_of(shared, NAME_OF_UNKNOWN_DEBTOR), 1});
}

static enum level level_of(enum fair fair)
{
    return (enum level)(fair - FAIR_USER);
}

static int weight_of(const struct sharing *sharing, const struct resolved_names *resolved,
                     enum level level)
{
    const struct holder *holder = resolved->holders[level];
    int weight = holder != NULL ? rule_weight(holder->rule) : 0;
    if (weight == 0)
        weight = rule_weight(sharing->claimer->ledger->holders.defaults[level]->rule);
    return weight > 0 ? weight : 1;
}

/* Returns false for a newcomer who is past the cap, and gets the seat of all such. */
static bool identify(const struct sharing *sharing, const struct shared_bucket *shared,
                     enum fair fair, const struct resolved_names *resolved, struct fair_tenant *out)
{
    const struct table *debtors = &sharing->debtors.all;
    enum level level = level_of(fair);
    *out = (struct fair_tenant){key_of(shared, resolved->names->hashes[level]),
                                weight_of(sharing, resolved, level)};
    if ((int64_t)debtors->count < sharing->claimer->max_buckets ||
        table_find(debtors, out->key) != NULL)
        return true;
    *out = (struct fair_tenant){key_of(shared, NAME_OF_OVERFLOW), 1};
    return false;
}

bool sharing_seat(struct sharing *sharing, struct claim *claim,
                  const struct resolved_names *resolved, enum mode mode)
{
    const struct meter *meter = claim->meter;
    struct seat *seat = &claim->seat;
    if (meter->fair == FAIR_NONE || claim_is_blocked(claim))
        return true;
    claim->is_seated = true;
    seat->is_partial = mode == MODE_PARTIAL;

    /* A full bucket needs no queue until it is charged. One that is missing but has been used, by
     * way of its seed, needs a queue for its debt and for bookings. */
    if (claim->balance < rate_full(&meter->rate))
        (void)claim_obtain_bucket(claim, sharing->claimer->ledger, resolved->names);
    struct shared_bucket *shared = claim->bucket != NULL ? obtain(sharing, claim->bucket) : NULL;
    seat->shared = shared;
    if (shared == NULL) {
        struct fair_bucket view = view_of(sharing, &meter->rate, claim->balance);
        struct fair_queue empty = fair_queue_start(&sharing->debtors, &view);
        seat->tenant = (struct fair_tenant){0, weight_of(sharing, resolved, level_of(meter->fair))};
        seat->share = fair_queue_share(&empty, seat->tenant);
        seat->overdrafts = seat->lift = 0;
        return true;
    }
    follow(sharing, shared);
    claim->balance = claim->bucket->balance;
    bool has_own_seat = identify(sharing, shared, meter->fair, resolved, &seat->tenant);
    seat->share = fair_queue_share(&shared->queue, seat->tenant);
    seat->overdrafts = fair_whole(shared->queue.debts.overdraft);
    seat->lift = seat->overdrafts - shared->unbilled;
    return has_own_seat;
}

/* The queue of a claim whose bucket may have been added since it was seated, or NULL. */
static struct shared_bucket *queue_of(struct sharing *sharing, struct claim *claim)
{
    struct seat *seat = &claim->seat;
    if (seat->shared == NULL && claim->bucket != NULL) {
        seat->shared = obtain(sharing, claim->bucket);
        if (seat->shared != NULL)
            (void)identify(sharing, seat->shared, claim->meter->fair, &sharing->claimer->resolved,
                           &seat->tenant);
    }
    return seat->shared;
}

__attribute__((noinline)) int64_t sharing_charge(struct sharing *sharing, struct claim *claim,
                                                 const struct work *work)
{
    struct shared_bucket *shared = queue_of(sharing, claim);
    if (shared == NULL)
        return claim->cost;
    /* The lease may have been added or lost since the claim was seated. */
    shared->queue.bucket.sharers =
        claim->lease != NULL && !claim->lease->is_degraded ? sharing->leases->nodes : 0;
    double overdraft = fair_queue_charge(&shared->queue, claim->seat.tenant,
                                         seat_ask(claim, work, claim->cost), claim->wait_ms == 0);
    int64_t billed = overdraft > 0 ? defer(shared, overdraft) : 0;
    claim->seat.lift += billed;
    return claim->cost + billed;
}

void sharing_refuse(struct sharing *sharing, struct claim *claim, const struct work *work)
{
    struct shared_bucket *shared = queue_of(sharing, claim);
    if (shared != NULL)
        fair_queue_refuse(&shared->queue, claim->seat.tenant, seat_ask(claim, work, claim->cost));
}

static double shared_balance(const struct shared_bucket *shared)
{
    struct rate rate = bucket_rate(shared->bucket);
    return rate_real_tokens(&rate, shared->bucket->balance) + shared->queue.debts.overdraft -
           (double)shared->unbilled;
}

int64_t sharing_settle(struct sharing *sharing, struct bucket *bucket, enum fair fair,
                       const struct resolved_names *resolved, int64_t difference)
{
    struct ledger *ledger = sharing->claimer->ledger;
    (void)bucket_advance(&ledger->buckets, bucket, &ledger->time.now);
    struct shared_bucket *shared = obtain(sharing, bucket);
    if (shared == NULL) {
        sharing_bill(sharing, bucket, difference);
        return 0;
    }
    struct fair_tenant tenant;
    follow(sharing, shared);
    (void)identify(sharing, shared, fair, resolved, &tenant);

    int64_t nodes = bucket->is_cluster ? lease_shares(sharing->leases, bucket) : 1;
    double tokens = (double)bounded_product(difference, nodes);
    double overdraft = 0;
    if (difference < 0)
        fair_queue_refund(&shared->queue, tenant, -tokens);
    else if (difference > 0)
        overdraft = fair_queue_charge(&shared->queue, tenant,
                                      (struct fair_ask){shared_balance(shared), tokens, 0}, false);
    sharing_bill(sharing, bucket, bounded_sum(difference, defer(shared, overdraft)));

    struct fair_share share = fair_queue_share(&shared->queue, tenant);
    return fair_share_wait_ms(&share, (struct fair_ask){.balance = shared_balance(shared)});
}

/* Whether the queue can go. One whose limit is 0 or suspended stays as it is, as its bucket does.
 */
static bool visit(struct sharing *sharing, struct shared_bucket *shared)
{
    struct ledger *ledger = sharing->claimer->ledger;
    struct bucket *bucket = shared->bucket;
    ledger_catch_up_bucket(ledger, bucket);
    if (bucket->state == BUCKET_VOID)
        return true;
    (void)bucket_advance(&ledger->buckets, bucket, &ledger->time.now);
    if (bucket->state != BUCKET_LIVE || bucket->amount == 0)
        return bucket->balance >= 0 && shared->unbilled == 0;
    if (bucket->window == WINDOW_FIXED) {
        sharing_bill(sharing, bucket, shared->unbilled);
        return true;
    }
    follow(sharing, shared);
    return fair_queue_is_idle(&shared->queue);
}

void sharing_sweep(struct sharing *sharing, size_t count)
{
    for (; count > 0 && !list_is_empty(&sharing->by_visit); count--) {
        struct shared_bucket *shared =
            OWNER_OF(sharing->by_visit.next, struct shared_bucket, visit);
        list_move_last(&sharing->by_visit, &shared->visit);
        if (!visit(sharing, shared))
            continue;
        shared->bucket->pins--;
        list_remove(&shared->visit);
        table_remove(&sharing->by_bucket, &shared->entry);
        dispose(shared);
    }
}
