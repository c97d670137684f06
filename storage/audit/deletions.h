/* The writes in the audit trail that left a subject with nothing. */
#ifndef STORAGE_AUDIT_DELETIONS_H
#define STORAGE_AUDIT_DELETIONS_H

#include "storage/quotas/store.h"

struct deletion {
    int64_t id; /* of the entry that took the subject's last row */
    int64_t revision, time_ms;
    const char *subject; /* valid UTF-8 */
};

typedef enum quota_status deletions_visit_fn(void *context, const struct deletion *deletion);

/* Shows those after an entry, oldest first, even if the subject has been given quotas again since.
 * Needs a snapshot. See STORE_STOP. */
enum quota_status deletions_list(struct store *store, int64_t after_id, deletions_visit_fn *visit,
                                 void *context, struct quota_error *err);

/* Counts the same, up to `most`. */
enum quota_status deletions_count_after(struct store *store, int64_t after_id, int64_t most,
                                        int64_t *out, struct quota_error *err);

#endif
