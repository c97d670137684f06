/* Finding the overrides that are running, without reading the rest of the quota table. */
#ifndef STORAGE_QUOTAS_OVERRIDES_H
#define STORAGE_QUOTAS_OVERRIDES_H

#include "quota/model/subject.h"
#include "storage/quotas/store.h"

typedef void overrides_visit_fn(void *context, const struct subject *subject);

/* Shows each valid subject that has an override which ends after now_ms, once. */
enum quota_status overrides_list(struct store *store, int64_t now_ms, overrides_visit_fn *visit,
                                 void *context, struct quota_error *err);

/* Shows each valid subject that has a bypass, and so skips the overrides of other subjects. No
 * index has these, so it reads the whole table. */
enum quota_status overrides_list_bypasses(struct store *store, overrides_visit_fn *visit,
                                          void *context, struct quota_error *err);

#endif
