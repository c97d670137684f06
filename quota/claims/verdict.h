/* What a check's claims come to, before anything is charged. */
#ifndef QUOTA_CLAIMS_VERDICT_H
#define QUOTA_CLAIMS_VERDICT_H

#include "quota/claims/claim.h"

struct verdict {
    enum reason reason;
    const struct claim *culprit; /* the limit to quote for a refusal, if there is one */
    int64_t wait_ms;             /* of a refusal, or the delay of an admission */
    bool borrows;                /* the claims that lack room go uncharged */
};

/* Judges claims that have been weighed. settings is NULL where nobody may borrow. */
struct verdict verdict_reach(const struct claims *claims, const struct settings *settings);

/* Cuts the work of a partial check down to the operations that every balance covers, or to one if
 * none is covered. */
void verdict_cut(const struct claims *claims, struct work *work);

/* The rate limit with the smallest share of its burst left, or NULL. */
const struct claim *verdict_tightest(const struct claims *claims);

#endif
