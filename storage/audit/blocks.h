/* The audit trail in blocks of 1,024 ids, with what is known of each, so that a search can pass
 * over a block without reading it. It serves in place of indexes on time and actor, which every
 * write would pay for. Times are not in order, since clocks step and edits in SQL use their own.
 *
 * A full block never changes, and the random stamp of its last entry tells it from the same block
 * of any other trail. So what one reader has learned is kept in memory for all. */
#ifndef STORAGE_AUDIT_BLOCKS_H
#define STORAGE_AUDIT_BLOCKS_H

#include "storage/sqlite/db.h"

#define BLOCK_ENTRIES 1024
#define BLOCK_ACTOR_BITS 512

struct block {
    int64_t after_id, last_id; /* its entries have ids above the first, up to the second */
    int64_t stamp;             /* 0 unless it is full, and then nothing about it is kept */

    bool has_summary; /* the next three are filled in */
    int64_t earliest_ms, latest_ms;
    uint8_t actors[BLOCK_ACTOR_BITS / 8]; /* a bit for the hash of each */

    bool has_deletion_count;
    int64_t deletion_count;
};

/* What it adds to the block is kept, if it succeeds. */
typedef enum quota_status blocks_visit_fn(void *context, struct block *block,
                                          struct quota_error *err);

/* Shows each block that has an entry past from_id in that direction; with a subject, an entry of
 * that subject. Needs a snapshot. See STORE_STOP. */
enum quota_status blocks_walk(struct db *db, const char *subject, int64_t from_id, bool descending,
                              blocks_visit_fn *visit, void *context, struct quota_error *err);

#endif
