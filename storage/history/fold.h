/* Makes a past day smaller while its totals stay true. Only storage/ includes this. */
#ifndef STORAGE_HISTORY_FOLD_H
#define STORAGE_HISTORY_FOLD_H

#include "storage/history/rollup.h"

struct fold {
    struct db *db;
    struct name_ids *ids;
    census_has_quota_fn *has_quota;
    void *context;
    int64_t period_id, start_sec; /* of a day whose hours and minutes have gone */
};

/* At each level, adds the lighter half of the names to `*`, but none with a quota of its own. */
enum quota_status fold_lighter_half(const struct fold *fold, struct quota_error *err);

#endif
