/* quota.db: the quotas, the settings and their audit trail.
 *
 * One thread at a time may use a store. A process has one writer, and any number of readers that
 * never wait for it. Everything that reads a store does so between store_read_begin and
 * store_read_end, or inside a change (change.h), where it sees what the change has written.
 *
 * A locked, full, unwritable, damaged or missing file gives QUOTA_STORAGE. The store stays usable,
 * and works again once the cause has gone. */
#ifndef STORAGE_QUOTAS_STORE_H
#define STORAGE_QUOTAS_STORE_H

#include "quota/base/status.h"
#include "quota/base/text.h"

#define STORE_DEFAULT_BUSY_MS 2000

/* A visitor returns this to end a walk early, and the walk then returns QUOTA_OK. Any other failure
 * ends it too, and is returned with err as the visitor left it. What a visitor is shown lasts only
 * for the call. It may call the functions that get one thing, but must not write or start a walk.
 */
#define STORE_STOP QUOTA_FULL

struct store;

/* Opens or creates path as the writer, which waits up to busy_ms for a lock. A damaged file, or one
 * from a newer release, is refused untouched. The caller owns *out, which is NULL after a failure.
 */
enum quota_status store_open(const char *path, int busy_ms, struct store **out,
                             struct quota_error *err);

/* Makes a read-only store on the writer's file, from any thread. Close it before the writer. */
enum quota_status store_open_reader(const struct store *writer, struct store **out,
                                    struct quota_error *err);

/* Accepts NULL. An open change is rolled back. */
void store_close(struct store *store);

/* Has a reader ask `is_abandoned` every few microseconds of a query, which fails with
 * QUOTA_CONFLICT if it says yes. NULL ends that. */
void store_stop_when(struct store *reader, bool (*is_abandoned)(void *context), void *context);

/* Starts a snapshot: reads see the database as it is now, whatever is written meanwhile. */
enum quota_status store_read_begin(struct store *store, struct quota_error *err);

/* Does nothing if no snapshot is open. */
void store_read_end(struct store *store);

#endif
