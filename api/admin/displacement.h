/* One subject supplies all of a level's limits, so a narrow quota displaces a broader one's. */
#ifndef API_ADMIN_DISPLACEMENT_H
#define API_ADMIN_DISPLACEMENT_H

#include "storage/quotas/quotas.h"

/* Gives the quota whose limits apply where the document's subject does, if that has none of its
 * own. The caller clears *out, which is zeroed if there is no such quota, and after a failure. */
enum quota_status displacement_find(struct store *store, const struct document *document,
                                    struct document *out, struct quota_error *err);

#endif
