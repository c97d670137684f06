/* Clearing away overrides that have ended. The engine stops applying them without this. */
#ifndef STORAGE_QUOTAS_EXPIRY_H
#define STORAGE_QUOTAS_EXPIRY_H

#include "storage/quotas/store.h"

#define EXPIRY_ACTOR "expiry"

/* Deletes the override rows that are over at now_ms, as a change of its own, and counts them. When
 * there are none it costs one index probe and takes no lock. Follow it with refresh_catch_up. */
enum quota_status expiry_sweep(struct store *writer, int64_t now_ms, int64_t *deleted,
                               struct quota_error *err);

#endif
