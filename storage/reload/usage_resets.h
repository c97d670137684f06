/* The audit entries that refill buckets, which the quota table alone does not show: a usage reset,
 * and a limit that was removed and is back. Only storage/ includes this. */
#ifndef STORAGE_RELOAD_USAGE_RESETS_H
#define STORAGE_RELOAD_USAGE_RESETS_H

#include "quota/engine/engine.h"
#include "storage/sqlite/db.h"

/* Gives those after an entry to an engine that has the table as it is now. */
enum quota_status usage_resets_take(struct db *db, int64_t after_id, struct engine *engine,
                                    int64_t now_ns, struct quota_error *err);

#endif
