/* How large a lease a caller may safely take, which the one quoted limit cannot tell it. */
#ifndef QUOTA_CLAIMS_CLIENT_LEASE_H
#define QUOTA_CLAIMS_CLIENT_LEASE_H

#include "quota/claims/claim.h"

/* How many operations like those of the work just charged, or -1 if its ticket holds a slot. */
int64_t client_lease_size(const struct settings *settings, const struct claimer *claimer,
                          const struct work *work);

#endif
