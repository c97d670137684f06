/* Taking an engine through past writes one at a time.
 *
 * What a holder has used depends on the way that their limits went, and not only on where they are
 * now: a limit that was removed and added again starts full, but not if a default stood in for it
 * meanwhile. So a node that has missed several writes, while it was down or behind, is shown each.
 * Only storage/ includes this. */
#ifndef STORAGE_RELOAD_REPLAY_H
#define STORAGE_RELOAD_REPLAY_H

#include "quota/engine/engine.h"
#include "storage/sqlite/db.h"

struct replay {
    struct db *db;
    struct engine *engine;
    int64_t now_ns;
    struct quota_error *err;
};

/* Puts back each quota that has changed since an entry, as it was then. */
enum quota_status replay_rewind(const struct replay *replay, int64_t to_id);

/* Takes an engine that is at the entry *id through every write but the last, with their usage
 * resets, and moves *id on. The caller takes the last from the quota table, which is the authority.
 */
enum quota_status replay_all_but_last(const struct replay *replay, int64_t *id);

/* Carries out the usage resets after one entry, up to another. */
enum quota_status replay_resets(const struct replay *replay, int64_t after_id, int64_t last_id);

#endif
