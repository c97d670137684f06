/* The marks that leases carry, taken from the audit trail, which is the same on every node. */
#ifndef STORAGE_RELOAD_COUNTER_VERSIONS_H
#define STORAGE_RELOAD_COUNTER_VERSIONS_H

#include "quota/engine/engine.h"
#include "storage/sqlite/db.h"

/* Gives the engine a mark for each usage reset, and each edit or removal of a cluster-scope limit,
 * after an entry. It does nothing for an engine without leases. */
enum quota_status counter_versions_load(struct db *db, int64_t after_id, struct engine *engine,
                                        struct quota_error *err);

#endif
