/* Plans and their holders in quota.db. */
#ifndef STORAGE_QUOTAS_PLANS_H
#define STORAGE_QUOTAS_PLANS_H

#include "quota/model/document.h"
#include "quota/model/token_scope.h"
#include "storage/quotas/store.h"

/* Gives the plan that the document holds, which is empty if there is none. The caller clears *out.
 */
enum quota_status plans_get(struct store *store, const struct document *holder,
                            struct document *out, struct quota_error *err);

/* Adds to a document what it gets from its plan: see document_fill. */
enum quota_status plans_fill(struct store *store, struct document *document,
                             struct quota_error *err);

/* Refuses an open change that gives a subject an unknown plan, with QUOTA_INVALID, or that deletes
 * a plan in use, with QUOTA_CONFLICT. Asking at the end lets a change write in any order.
 *
 * With a scope, a plan that the token could not read before the change gets QUOTA_FORBIDDEN,
 * whether or not it exists. Without one, a message also lists the plans that there are. */
enum quota_status plans_check_change(struct store *store, const struct token_scope *scope,
                                     struct quota_error *err);

/* Edits in SQL can leave a subject with a plan that is missing. This looks for one among what the
 * audit entries after `after_id` changed, or with 0 among everything. It describes the first in
 * *fault, which otherwise stays as it is. */
enum quota_status plans_find_missing(struct store *store, int64_t after_id,
                                     struct quota_error *fault, struct quota_error *err);

#endif
