/* One write: a transaction on the writer that becomes one revision, or none if it changes nothing.
 *
 *     change_begin; quotas_put and the like; change_commit; refresh_catch_up
 *
 * After any failure in between, and for a dry run, call change_rollback instead of committing. */
#ifndef STORAGE_QUOTAS_CHANGE_H
#define STORAGE_QUOTAS_CHANGE_H

#include "quota/model/document.h"
#include "storage/audit/audit.h"

struct author {
    const char *actor;
    const char *comment; /* or NULL */
    int64_t now_ms;      /* by the quota clock */
};

enum quota_status change_begin(struct store *store, const struct author *author,
                               struct quota_error *err);

/* Shows the audit entries that the open change has made so far, oldest first. */
enum quota_status change_list(struct store *store, audit_visit_fn *visit, void *context,
                              struct quota_error *err);

/* Either document may be empty. The visitor may change both. */
typedef enum quota_status change_compare_fn(void *context, struct document *before,
                                            struct document *after);

/* Shows each usable subject that the open change has touched, once, as it was and as it is now. */
enum quota_status change_compare(struct store *store, change_compare_fn *visit, void *context,
                                 struct quota_error *err);

/* Records that a subject's buckets are to be refilled, which refresh_catch_up then does. */
enum quota_status change_reset_usage(struct store *store, const struct subject *subject,
                                     struct quota_error *err);

/* Makes the change durable, and gives the latest revision: this change's, unless it changed
 * nothing. `revision` may be NULL. After a failure the change is rolled back. */
enum quota_status change_commit(struct store *store, int64_t *revision, struct quota_error *err);

/* Does nothing if no change is open. */
void change_rollback(struct store *store);

#endif
