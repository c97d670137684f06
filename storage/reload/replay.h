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

/* The last entry of the write that follows an entry, or TRAIL_END if no write comes after that. */
enum quota_status replay_end_of_write(const struct replay *replay, int64_t after_id,
                                      int64_t *last_id);

typedef enum quota_status replay_visit_fn(const struct replay *replay,
                                          const struct document *document, void *context);

/* Shows each quota that a range of entries changed, as it was after the entry `id`. */
enum quota_status replay_each_changed(const struct replay *replay, int64_t after_id,
                                      int64_t last_id, int64_t id, replay_visit_fn *visit,
                                      void *context);

/* Carries out the usage resets after one entry, up to another. */
enum quota_status replay_resets(const struct replay *replay, int64_t after_id, int64_t last_id);

#endif
