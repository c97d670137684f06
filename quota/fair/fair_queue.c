#include "quota/fair/fair_queue.h"

#include <stdlib.h>

#include "quota/base/instant.h"

/* Parts of the burst. */
#define FLOOR 0.125
#define RAMP 0.5
#define PLENTY 0.5

/* `Retry-After` is rounded up to whole seconds, so a caller may be that late for its booking. */
#define BOOKING_GRACE_MS 1100
#define LEAST_GRACE_MS 20
/* Nodes divide the head start between them, but each must still absorb a modest tenant's bursts. */
#define MOST_SLACK_PARTS 4
#define PACE_SPAN_MS 1000
#define SIZE_FADE (1.0 / 256)
/* Times, as so many refills of the burst: until a flood has earned all of its head start, and until
 * one that is no longer refused stops being the elder. */
#define SENIOR_BURSTS 10
#define ELDER_BURSTS 2
/* Virtual time is counted afresh after so many bursts, which leaves 42 bits for a part of one. */
#define REBASE_BURSTS 1024

struct fair_queue fair_queue_start(struct debtors *debtors, const struct fair_bucket *bucket)
{
    return (struct fair_queue){.debts.debtors = debtors, .bucket = *bucket, .pace = 1};
}

void fair_queue_destroy(struct fair_queue *queue)
{
    debts_destroy(&queue->debts);
    free(queue->bookings.items);
}

/* Among several tenants it also holds two requests, so that those who come together find room. */
static double floor_of(const struct fair_queue *queue)
{
    return FLOOR * queue->bucket.burst + (queue->debts.tags.count > 1 ? 2 * queue->size : 0);
}

static double shared_balance(const struct fair_queue *queue)
{
    return queue->bucket.balance + queue->debts.overdraft;
}

/* What refill must restore before it pays debts, if so much is booked. */
static double arrears(const struct fair_queue *queue, double need)
{
    double level = fair_least(floor_of(queue) + need, queue->bucket.burst);
    return fair_most(level - shared_balance(queue), 0);
}

static double booked(const struct fair_queue *queue)
{
    return bookings_first_need(&queue->bookings);
}

static void end_booking(struct fair_queue *queue, const struct booking *booking)
{
    bookings_remove(&queue->bookings, booking);
    debts_pay(&queue->debts, queue->withheld);
    queue->withheld = 0;
}

/* A booking that keeps the bucket full wastes refill, so it is given less time. */
static bool has_lapsed(const struct fair_queue *queue, const struct booking *booking)
{
    const struct fair_bucket *bucket = &queue->bucket;
    double late_ms = ((double)bucket->now_ns - booking->due_ns) / NS_PER_MS;
    double grace_ms = fair_most(booking->need / bucket->refill_per_ms / 2, LEAST_GRACE_MS);
    if (shared_balance(queue) < bucket->burst)
        grace_ms = fair_most(grace_ms, BOOKING_GRACE_MS);
    return late_ms > grace_ms;
}

void fair_queue_forgive(struct fair_queue *queue)
{
    /* Enough, whatever the rounding. */
    debts_pay(&queue->debts, 2 * fair_most(queue->debts.owed, 0) + 1 - queue->debts.undivided);
}

/* Debts can add up to more than the bucket lacks: after the floor has held payments back, or after
 * a reset. That surplus is forgiven as the balance rises from PLENTY to full, so that no refill is
 * wasted while tenants wait. A lone debtor has nobody to take turns with, and is forgiven at once.
 */
static void forgive_surplus(struct fair_queue *queue, double before)
{
    struct debts *debts = &queue->debts;
    const struct fair_bucket *bucket = &queue->bucket;
    double surplus = debts->owed - debts->undivided - (bucket->burst - bucket->balance);
    double from = fair_most(before, PLENTY * bucket->burst);
    double balance = shared_balance(queue);

    if (bucket->balance >= bucket->burst)
        fair_queue_forgive(queue);
    else if (balance >= bucket->burst || (debts->tags.count == 1 && bucket->sharers == 0))
        debts_pay(debts, surplus);
    else if (balance > from)
        debts_pay(debts, surplus * (balance - from) / (bucket->burst - from));
}

/* The part of the refill that a node pays out, at this balance of a counter that others draw on
 * too. Every node goes by the same balance, so it settles where their parts add up to the whole. A
 * ramp does that more steadily than a threshold, as each node learns the balance late. */
static double throttle(const struct fair_queue *queue, double balance)
{
    double above = balance - floor_of(queue) - booked(queue);
    return fair_least(fair_most(above, 0) / (RAMP * queue->bucket.burst), 1);
}

void fair_queue_follow(struct fair_queue *queue, const struct fair_bucket *bucket)
{
    struct debts *debts = &queue->debts;
    double before = shared_balance(queue);
    double elapsed_ms = (double)(bucket->now_ns - queue->bucket.now_ns) / NS_PER_MS;
    double refill = elapsed_ms * queue->bucket.refill_per_ms;
    double payment = fair_most(refill - arrears(queue, booked(queue)), 0);

    if (queue->bookings.count > 0)
        queue->withheld += fair_most(refill - arrears(queue, 0), 0) - payment;
    if (bucket->sharers > 0 && refill > 0) {
        payment *= throttle(queue, before + refill / 2);
        queue->pace += (payment / refill - queue->pace) * fair_least(elapsed_ms / PACE_SPAN_MS, 1);
    }
    queue->size = fair_most(queue->size - refill * SIZE_FADE, 0);
    queue->bucket = *bucket;
    debts_pay(debts, payment);
    while (queue->bookings.count > 0 && has_lapsed(queue, queue->bookings.items))
        end_booking(queue, queue->bookings.items);
    if (queue->bookings.count == 0 && debts->tags.count > 0)
        forgive_surplus(queue, before);
    /* After a cut of the limit, overdrafts must not lift the balance past the new burst. */
    debts->overdraft = fair_least(debts->overdraft, fair_most(bucket->burst - bucket->balance, 0));
    debts_rebase(debts, REBASE_BURSTS * bucket->burst);
}

/* How many times refill could have filled the bucket since then. */
static double bursts_since(const struct fair_bucket *bucket, int64_t then_ns)
{
    return (double)(bucket->now_ns - then_ns) / NS_PER_MS * bucket->refill_per_ms / bucket->burst;
}

static bool has_elder(const struct fair_queue *queue)
{
    const struct elder *elder = &queue->elder;
    if (bursts_since(&queue->bucket, elder->refused_ns) >= ELDER_BURSTS)
        return false;
    struct debt debt = debts_get(&queue->debts, elder->key);
    return debt.was_refused && debt.since_ns == elder->since_ns;
}

static double seniority(const struct fair_queue *queue, const struct debt *debt)
{
    if (debt->owed == 0 || debt->since_ns <= queue->elder.since_ns || !has_elder(queue))
        return 1;
    double elder = fair_least(bursts_since(&queue->bucket, queue->elder.since_ns), SENIOR_BURSTS);
    return fair_least(bursts_since(&queue->bucket, debt->since_ns) / elder, 1);
}

struct fair_share fair_queue_share(struct fair_queue *queue, struct fair_tenant tenant)
{
    const struct fair_bucket *bucket = &queue->bucket;
    struct debt debt = debts_get(&queue->debts, tenant.key);
    int64_t others = queue->debts.weight - debt.weight;
    bool is_reweighed = debt.weight != 0 && debt.weight != tenant.weight;
    debt.weight = tenant.weight;
    if (is_reweighed)
        debts_set(&queue->debts, tenant.key, debt);

    return (struct fair_share){
        .key = tenant.key,
        .now_ns = bucket->now_ns,
        .debt = debt,
        .burst = bucket->burst,
        .refill_per_ms = bucket->refill_per_ms,
        .part = (double)tenant.weight / (double)(others + tenant.weight),
        .pace = bucket->sharers > 0 ? fair_most(queue->pace, 1 / (double)bucket->sharers) : 1,
        .slack = 1 / fair_least(fair_most((double)bucket->sharers, 1), MOST_SLACK_PARTS),
        .arrears = arrears(queue, booked(queue)),
        .seniority = seniority(queue, &debt),
        .bookings = queue->bookings,
    };
}

static void owe(struct fair_queue *queue, struct fair_tenant tenant, struct debt debt,
                double tokens, double overdraft)
{
    if (debt.weight == 0)
        debt.since_ns = queue->bucket.now_ns;
    debt.owed += tokens;
    debt.overdraft += overdraft;
    debt.weight = tenant.weight;
    debts_set(&queue->debts, tenant.key, debt);
}

double fair_queue_charge(struct fair_queue *queue, struct fair_tenant tenant, struct fair_ask ask,
                         bool within_share)
{
    const double burst = queue->bucket.burst;
    const struct booking *booking = bookings_find(&queue->bookings, tenant.key);
    if (booking != NULL && fair_is_large(ask, burst))
        end_booking(queue, booking);

    double spare = ask.balance - (within_share ? 0 : FAIR_RESERVE * burst);
    bool fits = within_share && ask.cost <= burst;
    double overdraft = fits ? 0 : fair_most(ask.cost - fair_most(spare, 0), 0);
    struct debt debt = debts_get(&queue->debts, tenant.key);
    debt.size = fair_most(debt.size, ask.unit);
    owe(queue, tenant, debt, ask.cost, overdraft);
    queue->size = fair_most(queue->size, fair_least(ask.unit, FAIR_LARGE * burst));
    queue->bucket.balance -= ask.cost;
    return overdraft;
}

void fair_queue_refund(struct fair_queue *queue, struct fair_tenant tenant, double tokens)
{
    struct debt debt = debts_get(&queue->debts, tenant.key);
    debt.owed -= tokens;
    debt.overdraft = fair_most(debt.overdraft - tokens, 0);
    debts_set(&queue->debts, tenant.key, debt);
    queue->bucket.balance = fair_least(queue->bucket.balance + tokens, queue->bucket.burst);
}

void fair_queue_adopt(struct fair_queue *queue, struct fair_tenant tenant)
{
    double unowned = -shared_balance(queue);
    if (unowned >= 1)
        owe(queue, tenant, debts_get(&queue->debts, tenant.key), unowned, unowned);
}

void fair_queue_refuse(struct fair_queue *queue, struct fair_tenant tenant, struct fair_ask ask)
{
    struct fair_share share = fair_queue_share(queue, tenant);
    if (!fair_share_is_exceeded(&share, ask)) {
        if (fair_is_large(ask, share.burst)) {
            struct booking booking = fair_share_booking(&share, ask);
            bookings_put(&queue->bookings, &booking);
        }
        return;
    }
    if (share.debt.since_ns <= queue->elder.since_ns || !has_elder(queue))
        queue->elder = (struct elder){tenant.key, share.debt.since_ns, share.now_ns};
    if (!share.debt.was_refused) {
        share.debt.was_refused = true;
        debts_set(&queue->debts, tenant.key, share.debt);
    }
}

bool fair_queue_is_idle(const struct fair_queue *queue)
{
    return queue->debts.tags.count == 0 && queue->bookings.count == 0;
}
