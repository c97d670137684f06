/* The subjects that have unusable rows, kept up to date one subject at a time. */
#ifndef STORAGE_RELOAD_INVALID_ROWS_H
#define STORAGE_RELOAD_INVALID_ROWS_H

#include "storage/reload/refresh.h"

/* Zeroed, it is empty. */
struct invalid_rows {
    void *tree; /* for tsearch */
    int64_t rows;
    bool changed; /* since the last skips_report */
};

/* Replaces what is known of a subject. With no rows, it is forgotten and reason is not read. */
enum quota_status invalid_rows_set(struct invalid_rows *invalid_rows, const char *subject,
                                   int64_t rows, const char *reason, struct quota_error *err);

void invalid_rows_clear(struct invalid_rows *invalid_rows);

/* Brings the report's skipped_rows and shown up to date. */
void invalid_rows_report(struct invalid_rows *invalid_rows, struct refresh_report *report);

#endif
