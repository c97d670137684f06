/* The stored periods that a read looks at, in the order in which it does.
 *
 * Each day is followed by its hours and each hour by its minutes, but only where the step or an end
 * of the range needs them. A name that has no row in a day or an hour skips what lies within it, so
 * a read costs about what it shows. Only storage/history/ includes this. */
#ifndef STORAGE_HISTORY_OUTLINE_H
#define STORAGE_HISTORY_OUTLINE_H

#include "storage/history/periods.h"

struct outline_entry {
    int64_t period_id;
    struct span span;
    enum step step;
    bool is_shown;     /* its row counts whole, and nothing within it follows */
    int64_t step_sec;  /* if so, the start of the step that it counts for */
    size_t next_after; /* the index of the first entry that is not within it */
};

struct outline {
    struct outline_entry *entries; /* the caller frees it, even after a failure */
    size_t count, capacity;
};

/* The range's ends are whole minutes. *out starts zeroed. */
enum quota_status outline_read(struct periods *periods, enum step step, struct span range,
                               struct outline *out, struct quota_error *err);

#endif
