/* How large a lease a caller may safely take, which the one quoted limit cannot tell it. */
#ifndef QUOTA_CLAIMS_LEASABLE_H
#define QUOTA_CLAIMS_LEASABLE_H

#include "quota/claims/claim.h"

/* How many operations like those of the work just charged, or -1 if its ticket holds a slot. */
int64_t leasable_operations(const struct settings *settings, const struct claimer *claimer,
                            const struct work *work);

#endif
