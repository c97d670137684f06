/* One consistent view of the file and the backlog. Only storage/history/ includes this. */
#ifndef STORAGE_HISTORY_SNAPSHOT_H
#define STORAGE_HISTORY_SNAPSHOT_H

#include "storage/history/retention.h"

struct snapshot {
    struct db db;
    struct periods periods;
    int64_t since[PART_COUNT];
    struct span lost; /* and not yet in the file's gaps */
};

/* Copies what it needs of the backlog, and says whether there was memory for that. */
typedef bool snapshot_copy_fn(void *context, const struct backlog *backlog);

/* `copy` may be NULL. The snapshot must stay where it is, and be ended even after a failure. */
enum quota_status snapshot_begin(struct snapshot *snapshot, const struct reading *reading,
                                 snapshot_copy_fn *copy, void *context, struct quota_error *err);

void snapshot_end(struct snapshot *snapshot);

/* Adds the part of a span that is in the extent's range. */
void extent_add_gap(struct extent *extent, struct span span, enum gap_reason reason);

/* Fills in an extent whose range is set, for a read of one part. */
enum quota_status snapshot_find_gaps(struct snapshot *snapshot, enum part part,
                                     struct extent *extent, struct quota_error *err);

#endif
