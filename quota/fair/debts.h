/* What each tenant owes one shared bucket, and how payments are divided among them by weight.
 *
 * This is fair queueing's virtual time. `paid` is what each unit of weight has been paid so far,
 * and a debtor's finish tag is the value of `paid` at which it will owe nothing. Say that a, of
 * weight 1, owes 10, and b, of weight 3, owes 60. Their tags are 10 and 20. A payment of 40 moves
 * `paid` to 10, where a leaves, and the next 30 all go to b. So a payment touches only those whom
 * it clears, and a heap of tags says who they are.
 *
 * Amounts are tokens, in floating point. They only decide who goes first, and the bucket keeps the
 * exact total. */
#ifndef QUOTA_FAIR_DEBTS_H
#define QUOTA_FAIR_DEBTS_H

#include "quota/base/deadline.h"
#include "quota/base/pool.h"
#include "quota/base/table.h"

struct debt {
    double owed;
    double overdraft; /* the part of that which the other tenants were spared; it is paid last */
    double size;      /* of the largest request since the tenant last owed nothing */
    int64_t since_ns; /* when it last did */
    bool was_refused; /* since then */
    int weight;       /* 0 in the debt of a tenant who is no debtor */
};

/* The debtors of all buckets. A key is a hash of a bucket and a tenant's name. */
struct debtors {
    struct table all;
    struct pool cells;
};

/* Zeroed but for `debtors`, nobody owes anything. */
struct debts {
    struct debtors *debtors;
    struct deadlines tags;
    double paid;
    double undivided;        /* of a payment that clears more debtors than one call may visit */
    double owed, overdraft;  /* by all */
    int64_t weight;          /* of all debtors */
    int64_t repaying_weight; /* of those who have only their overdraft left to pay */
};

bool debtors_init(struct debtors *debtors);

/* Every set of debts must have been destroyed. Accepts one that failed to start. */
void debtors_destroy(struct debtors *debtors);

void debts_destroy(struct debts *debts);

struct debt debts_get(const struct debts *debts, uint64_t key);

/* A debt of 0 or less removes the debtor. Without memory a new debtor is not recorded. */
void debts_set(struct debts *debts, uint64_t key, struct debt debt);

/* Divides the tokens among the debtors. What is left when all are clear is dropped. */
void debts_pay(struct debts *debts, double tokens);

/* Counts virtual time from 0 again if it has passed `most`, so that small costs are not lost to
 * rounding. That visits every debtor. */
void debts_rebase(struct debts *debts, double most);

#endif
