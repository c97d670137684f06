/* Adds a backlog to the rows of its minutes, hours and days. Only storage/ includes this. */
#ifndef STORAGE_HISTORY_ROLLUP_H
#define STORAGE_HISTORY_ROLLUP_H

#include "storage/history/backlog.h"
#include "storage/history/periods.h"

/* Names remember their ids in the file. */
struct name_ids {
    int64_t generation; /* add 1 whenever they may have become wrong; it starts at 1 */
    int64_t last;       /* the one that was given out last */
};

/* Stores all but one minute, which may be NO_MINUTE, in the open transaction. */
enum quota_status rollup_write(struct periods *periods, struct name_ids *ids,
                               const struct backlog *backlog, int64_t open_minute,
                               struct quota_error *err);

/* Finds or adds a name that has use on the day that starts at this second. */
enum quota_status rollup_name_id(struct db *db, struct name_ids *ids, enum level level,
                                 const char *name, int64_t day, int64_t *out,
                                 struct quota_error *err);

/* Adds to one row of `use`. */
enum quota_status rollup_add(struct db *db, int64_t key, const struct figures *figures,
                             struct quota_error *err);

#endif
