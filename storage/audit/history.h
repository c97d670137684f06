/* The past, rebuilt from the audit trail. Revision 0 is the state before any write. */
#ifndef STORAGE_AUDIT_HISTORY_H
#define STORAGE_AUDIT_HISTORY_H

#include "quota/model/settings.h"
#include "storage/audit/audit.h"
#include "storage/quotas/quotas.h"

/* The latest revision made at or before time_ms, or 0. */
enum quota_status history_revision_at(struct store *store, int64_t time_ms, int64_t *revision,
                                      struct quota_error *err);

/* When a revision was made, or 0 for revision 0. QUOTA_NOT_FOUND if it is yet to come. */
enum quota_status history_time_of(struct store *store, int64_t revision, int64_t *time_ms,
                                  struct quota_error *err);

/* As quotas_list with no filter, just after a revision. QUOTA_NOT_FOUND if it is yet to come. */
enum quota_status history_quotas(struct store *store, int64_t revision, quotas_visit_fn *visit,
                                 void *context, struct quota_error *err);

enum quota_status history_settings(struct store *store, int64_t revision, struct settings *out,
                                   struct quota_error *err);

/* Shows the audit entries of a revision and of all later ones, oldest first. See STORE_STOP. */
enum quota_status history_entries_from(struct store *store, int64_t revision, audit_visit_fn *visit,
                                       void *context, struct quota_error *err);

struct revision_fate {
    int64_t change_count;
    /* Unless one of these is set, undoing it would still change something. */
    int64_t undone_in; /* the revision that put back the last of what it changed, or 0 */
    bool has_ended;    /* it set only an override, which has run its course */
};

/* What has become of a revision. QUOTA_NOT_FOUND if there is none such. */
enum quota_status history_fate(struct store *store, int64_t revision, int64_t now_ms,
                               struct revision_fate *out, struct quota_error *err);

/* Undoes a revision inside an open change. An override that has ended meanwhile stays away.
 * QUOTA_NOT_FOUND: there is no such revision. QUOTA_CONFLICT: something that it wrote has another
 * value now, it would mix two overrides, or it holds nothing that can be undone. */
enum quota_status history_revert(struct store *store, int64_t revision, struct quota_error *err);

#endif
