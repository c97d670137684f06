/* The tenants of one bucket of a fair limit: their debts, kept in step with the bucket's balance.
 *
 * The queue holds no allowance. Every charge is in the bucket too, so losing the queue, as at a
 * restart, changes who goes first and not the total. Nothing here needs a timer.
 *
 * Refill first restores a floor under the balance, and only then pays debts. So when floods are too
 * many or too large for the burst to hold a request of each, their debts grow until they take
 * turns. */
#ifndef QUOTA_FAIR_FAIR_QUEUE_H
#define QUOTA_FAIR_FAIR_QUEUE_H

#include "quota/fair/fair_share.h"

/* A bucket as it is now, in tokens. */
struct fair_bucket {
    int64_t now_ns;
    double balance, burst, refill_per_ms;
    int64_t sharers; /* the nodes that draw on this same balance, or 0 if it is this node's own */
};

struct fair_tenant {
    uint64_t key;
    int weight;
};

/* The oldest of the debtors that are being refused. */
struct elder {
    uint64_t key;
    int64_t since_ns, refused_ns;
};

struct fair_queue {
    struct debts debts;
    struct bookings bookings;
    double withheld;           /* refill that went to a booking, and pays debts when that ends */
    struct fair_bucket bucket; /* as last seen, less what was charged since */
    double pace;               /* as in a share: a moving mean */
    double size;               /* of the largest recent request that was not large; it fades */
    struct elder elder;
};

/* It holds no memory until it records something. */
struct fair_queue fair_queue_start(struct debtors *debtors, const struct fair_bucket *bucket);

void fair_queue_destroy(struct fair_queue *queue);

/* Pays debts for the time that has passed. The calls below take a queue that is up to date. */
void fair_queue_follow(struct fair_queue *queue, const struct fair_bucket *bucket);

/* Also applies the tenant's weight to its debt, if that has changed. */
struct fair_share fair_queue_share(struct fair_queue *queue, struct fair_tenant tenant);

/* Records a charge. One that is `within_share` takes what there is of the balance, and any other
 * leaves the reserve. The rest becomes an overdraft, which is returned. */
double fair_queue_charge(struct fair_queue *queue, struct fair_tenant tenant, struct fair_ask ask,
                         bool within_share);

void fair_queue_refund(struct fair_queue *queue, struct fair_tenant tenant, double tokens);

/* Makes a debt in the shared balance, which nobody is known to owe, this tenant's overdraft. */
void fair_queue_adopt(struct fair_queue *queue, struct fair_tenant tenant);

/* Clears every debt. */
void fair_queue_forgive(struct fair_queue *queue);

/* Records a refusal. A large request that is within its share books the bucket. */
void fair_queue_refuse(struct fair_queue *queue, struct fair_tenant tenant, struct fair_ask ask);

/* Whether a new queue would decide the same. */
bool fair_queue_is_idle(const struct fair_queue *queue);

#endif
