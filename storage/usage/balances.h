/* usage.db: the balances of slow buckets, kept across a restart. It is apart from quota.db, so
 * saving delays no write and losing it loses no quota. One thread at a time may use it. */
#ifndef STORAGE_USAGE_BALANCES_H
#define STORAGE_USAGE_BALANCES_H

#include "storage/reload/refresh.h"

#define BALANCES_SAVE_MS 5000

struct balances_report {
    int64_t restored, saved; /* rows since the start, superseded ones included */
    int64_t failures;        /* saves that failed */
    int64_t set_aside;       /* damaged files that were renamed to PATH.damaged-N */
    struct quota_error note; /* about the last of those, or why nothing could be restored; or "" */
};

struct balances;

/* Opens or creates path and gives its balances to the engine, whose quotas must be loaded. With
 * the engine's refresh, which may be NULL, they also go through the writes made since. A file
 * that is damaged or cannot be opened is no failure: see the report's note, and the first save that
 * can read it restores them. One from a newer release is refused untouched. Borrows the engine. The
 * caller owns *out, which is NULL after a failure. */
enum quota_status balances_open(const char *path, struct engine *engine, struct refresh *refresh,
                                int64_t now_ns, struct balances **out, struct quota_error *err);

/* Balances that find quota.db empty, as on a follower that must fetch it again, wait for its trail,
 * and nothing is saved meanwhile. Call this after each catch-up, from the refresh's thread, to give
 * them to the engine once there is one. After a failure the next save restores them. */
void balances_resume(struct balances *balances, struct refresh *refresh, int64_t now_ns);

/* Accepts NULL. It does not save. */
void balances_close(struct balances *balances);

/* Stores the balances that have changed, all or none. What a failed save missed, the next one
 * stores. */
enum quota_status balances_save(struct balances *balances, int64_t now_ns, struct quota_error *err);

const struct balances_report *balances_report(const struct balances *balances);

#endif
