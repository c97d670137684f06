/* The minutes, hours, days and months of history.
 *
 * A day follows the calendar when it is first stored, and never moves. So after a change of time
 * zone the present day ends as it would have, and the next is shorter. Hours count from the start
 * of their day. Only storage/ includes this. */
#ifndef STORAGE_HISTORY_PERIODS_H
#define STORAGE_HISTORY_PERIODS_H

#include "storage/history/series.h"
#include "storage/sqlite/db.h"

/* A row of `use` has its period's id above so many bits of its name's. history.sql repeats it. */
#define NAME_ID_BITS 28
#define NAME_ID_MAX ((INT64_C(1) << NAME_ID_BITS) - 1)

static inline int64_t use_key(int64_t period_id, int64_t name_id)
{
    return (int64_t)((uint64_t)period_id << NAME_ID_BITS) | name_id;
}

/* Reads the figures of a row of `use`, which stand in their order from a column on. */
static inline void use_read_figures(const struct cursor *cursor, int column, struct figures *out)
{
    for (int i = 0; i < FIGURE_COUNT; i++)
        out->of[i] = greater(lesser(cursor_int(cursor, column + i), QUOTA_MAX), 0);
}

/* Set the first two fields, and zero the rest. It lasts for one transaction. */
struct periods {
    struct db *db;
    const struct totals *totals;
    struct span day; /* the one that was found last */
};

/* The period of a step that has this second, whether or not it is stored. */
enum quota_status periods_find(struct periods *periods, enum step step, int64_t sec,
                               struct span *out, struct quota_error *err);

/* The same for any step but a month. It is stored if it is new, and this gives its id. */
enum quota_status periods_store(struct periods *periods, enum step step, int64_t sec, int64_t *id,
                                struct quota_error *err);

#endif
