/* How long each part of history is kept, and what goes first when the file is too large. Only
 * storage/ includes this. */
#ifndef STORAGE_HISTORY_RETENTION_H
#define STORAGE_HISTORY_RETENTION_H

#include "storage/history/rollup.h"

/* The first three are the steps that are stored. */
enum part { PART_MINUTES, PART_HOURS, PART_DAYS, PART_REFUSALS, PART_NAMES, PART_ALL, PART_COUNT };

/* Where each part starts. Older rows may still be in the file, and must not be shown. */
enum quota_status retention_since(struct periods *periods, int64_t now_sec, int64_t out[PART_COUNT],
                                  struct quota_error *err);

/* Notes when history began, unless the file has that. */
enum quota_status retention_begin(struct db *db, int64_t now_sec, struct quota_error *err);

struct retention {
    int64_t max_bytes;
    census_has_quota_fn *has_quota;
    void *context;
    struct name_ids *ids;
    int64_t day_expired_sec; /* when a day last was */
};

/* Deletes what has expired, and then what does not fit, in the open transaction. One call does a
 * bounded amount of work. */
enum quota_status retention_apply(struct retention *retention, struct periods *periods,
                                  int64_t now_sec, struct quota_error *err);

#endif
