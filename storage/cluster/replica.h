/* A follower's quota.db, which is a copy of the primary's audit trail and what that adds up to.
 *
 * Entries come in batches and are set aside in the file, where nothing else reads them. The batch
 * that reaches the end of the primary's trail applies them all in one transaction. So the copy only
 * ever moves from one state that the primary had to another, however much lies between. */
#ifndef STORAGE_CLUSTER_REPLICA_H
#define STORAGE_CLUSTER_REPLICA_H

#include <limits.h>

#include "storage/audit/audit.h"

struct copy {
    struct position applied; /* the end of its trail */
    struct position staged;  /* the last entry set aside; zeroed if there are none to build on */
    int64_t identity;        /* of the applied trail; see audit_identity */
};

struct replica_batch {
    struct position after; /* what the first entry follows */
    const struct audit_entry *entries;
    size_t count;
    bool is_last; /* it reaches the end of the primary's trail */
};

/* Reads the state of the copy. The caller has a snapshot or a transaction open. */
enum quota_status replica_read(struct store *store, struct copy *out, struct quota_error *err);

/* Whether a batch follows the staged entries, the applied ones, or the start of the trail. One that
 * does the last begins a rebuild. */
bool replica_fits(const struct copy *copy, const struct replica_batch *batch);

/* Call it before replica_take. If the batch would replace the trail by one of another identity,
 * this copies the database durably to a file beside it, and gives that file's path. Otherwise it
 * gives
 * "". The name has the trail's last revision and stamp, so no trail's file replaces another's. */
enum quota_status replica_keep_foreign(struct store *writer, const struct copy *copy,
                                       const struct replica_batch *batch, char path[PATH_MAX],
                                       struct quota_error *err);

/* Takes a batch durably, on the writer and outside any transaction. QUOTA_STALE means that it does
 * not fit. `is_rebuilt` says whether the copy had entries, and all were replaced. */
enum quota_status replica_take(struct store *writer, const struct replica_batch *batch,
                               bool *is_rebuilt, struct quota_error *err);

#endif
