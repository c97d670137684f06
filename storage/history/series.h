/* Reading totals by name and time. Any thread may. */
#ifndef STORAGE_HISTORY_SERIES_H
#define STORAGE_HISTORY_SERIES_H

#include "storage/history/reading.h"

enum step { STEP_MINUTE, STEP_HOUR, STEP_DAY, STEP_MONTH, STEP_COUNT };

extern const char *const step_names[STEP_COUNT];
extern const char *const figure_names[FIGURE_COUNT];

struct series_row {
    const char *name;
    int64_t start_sec; /* of the step, even where the range starts later */
    struct figures figures;
};

struct series_query {
    struct reading reading;
    enum level level;
    enum step step;
    const char *name; /* in its long form; NULL for everyone */
    /* Only rows that sort after this one are shown, unless after_name is NULL. */
    const char *after_name;
    int64_t after_sec;

    /* Optional. Whether a name is wanted. */
    bool (*wants_name)(void *context, const char *name);
    /* Optional. Whether a day or an hour of a wanted name is worth reading at the finer step. */
    bool (*wants_detail)(void *context, enum step step, const struct figures *figures);
    /* See STORE_STOP. */
    enum quota_status (*visit)(void *context, const struct series_row *row);
    void *context;
};

/* Shows the rows that are not empty, by name in byte order and then by time. The extent is set
 * before the first. */
enum quota_status series_read(const struct series_query *query, struct extent *extent,
                              struct quota_error *err);

/* For a read of one name, adds to its extent the days on which `*` has use, since some of that may
 * be this name's. It does nothing if the name is NULL. */
enum quota_status series_add_folded(const struct reading *reading, enum level level,
                                    const char *name, struct extent *extent,
                                    struct quota_error *err);

#endif
