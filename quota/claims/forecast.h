/* The wait of a refused check, when the end of an override will change its limits meanwhile. */
#ifndef QUOTA_CLAIMS_FORECAST_H
#define QUOTA_CLAIMS_FORECAST_H

#include "quota/claims/claim.h"

/* Until the rule's override ends, in whole milliseconds rounded up. */
int64_t forecast_override_ms(const struct timeline *time, const struct rule *rule);

/* The least wait after which the claimer's check has room under the limits that are then in force,
 * or `wait_ms` if it never has. That is the wait under today's limits, and 0 for a block.
 * Cluster-scope costs count `nodes` times. */
int64_t forecast_wait_ms(const struct claimer *claimer, const struct work *work, int64_t wait_ms,
                         int64_t nodes);

#endif
