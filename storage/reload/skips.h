/* The subjects that have unusable rows, kept up to date one subject at a time. */
#ifndef STORAGE_RELOAD_SKIPS_H
#define STORAGE_RELOAD_SKIPS_H

#include "storage/reload/refresh.h"

/* Zeroed, it is empty. */
struct skips {
    void *tree; /* for tsearch */
    int64_t rows;
    bool changed; /* since the last skips_report */
};

/* Replaces what is known of a subject. With no rows, it is forgotten and reason is not read. */
enum quota_status skips_set(struct skips *skips, const char *subject, int64_t rows,
                            const char *reason, struct quota_error *err);

void skips_clear(struct skips *skips);

/* Brings the report's skipped_rows and shown up to date. */
void skips_report(struct skips *skips, struct refresh_report *report);

#endif
