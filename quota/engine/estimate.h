/* Bytes an operation, learned from settles for each user, table and kind. */
#ifndef QUOTA_ENGINE_ESTIMATE_H
#define QUOTA_ENGINE_ESTIMATE_H

#include "quota/base/list.h"
#include "quota/base/table.h"
#include "quota/ledger/names.h"
#include "quota/ledger/timeline.h"
#include "quota/model/check.h"
#include "quota/model/engine_metrics.h"

struct estimates {
    const struct moment *now;
    struct engine_metrics *metrics;
    int64_t max_count;

    struct table all;
    struct table by_user; /* one of each user's, which leads to the others */
    struct list by_use;   /* at the cap the least recently used is forgotten */
};

/* Seeded 64-bit hashes stand for the names: the worst that a collision could do is share a size. */
struct estimate_key {
    uint64_t user, table;
};

static inline struct estimate_key estimate_key(const struct names *names)
{
    return (struct estimate_key){names->hashes[LEVEL_USER], names->hashes[LEVEL_TABLE]};
}

/* For one whose first fields are set, and whose others are zero. */
bool estimates_init(struct estimates *estimates);

void estimates_destroy(struct estimates *estimates);

/* Fills in the bytes that the work leaves out. `is_use` is false for a check that changes nothing.
 */
void estimate_fill(struct estimates *estimates, struct estimate_key key, bool is_use,
                   struct work *work);

/* Learns from the bytes that a final settle gave, for the operations of `actual`. */
void estimate_learn(struct estimates *estimates, struct estimate_key key,
                    const struct settle *settle, const struct work *actual);

/* Forgets the user's sizes for that table or, if the key has no table, for all. */
void estimates_forget(struct estimates *estimates, struct estimate_key key);

#endif
