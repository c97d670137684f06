/* The writes that shared counters are taken through, read from the audit trail, which is the same
 * on every node. */
#ifndef STORAGE_RELOAD_COUNTER_VERSIONS_H
#define STORAGE_RELOAD_COUNTER_VERSIONS_H

#include "storage/reload/replay.h"

/* Tells the engine of the latest edits and usage resets after an entry, up to the end of the trail.
 * After the entry 0 they replace those that it had. It does nothing for an engine without leases.
 */
enum quota_status counter_versions_load(const struct replay *replay, int64_t after_id,
                                        int64_t end_id);

#endif
