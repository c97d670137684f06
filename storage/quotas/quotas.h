/* The quota table, as whole documents. Writes need an open change. */
#ifndef STORAGE_QUOTAS_QUOTAS_H
#define STORAGE_QUOTAS_QUOTAS_H

#include "quota/model/document.h"
#include "storage/quotas/store.h"

/* Gives a subject's document, which is empty if it has no usable rows. Its revision is that of the
 * last change to it, or 0 if there never was one. An override that has ended is included until
 * expiry_sweep removes it. The caller clears *out, which is zeroed after a failure. */
enum quota_status quotas_get(struct store *store, const struct subject *subject,
                             struct document *out, struct quota_error *err);

/* Validates a document and makes it all that its subject has, unusable rows included; an empty one
 * deletes. Only rows that differ are written. */
enum quota_status quotas_write(struct store *store, const struct document *document,
                               struct quota_error *err);

/* Like quotas_write for a document that has no override, but a running override stays stored. */
enum quota_status quotas_write_beside_override(struct store *store, const struct document *document,
                                               struct quota_error *err);

/* As quotas_write, and sets document->revision. */
enum quota_status quotas_put(struct store *store, struct document *document,
                             struct quota_error *err);

/* Deletes a subject's rows, usable or not, and counts them. With cascade, also those of every
 * subject that names the same user, table or namespace (a table names its namespace). */
enum quota_status quotas_delete(struct store *store, const struct subject *subject, bool cascade,
                                int64_t *deleted, struct quota_error *err);

/* Deletes the rows under a path that subject_parse refuses, as a refresh report spells it. */
enum quota_status quotas_delete_unusable(struct store *store, struct text path, int64_t *deleted,
                                         struct quota_error *err);

typedef bool quotas_keep_fn(void *context, const char *path);

/* Counts the subjects, usable or not. With spare_overrides, not those that have only a running
 * override. */
enum quota_status quotas_count(struct store *store, bool spare_overrides, int64_t *out,
                               struct quota_error *err);

/* Deletes every subject, usable or not, that `keep` does not want. With spare_overrides, a running
 * override stays and the rest of its quota goes. */
enum quota_status quotas_prune(struct store *store, bool spare_overrides, quotas_keep_fn *keep,
                               void *context, struct quota_error *err);

struct quota_filter {
    /* Each is empty, or a plain name that a subject must have. A table may be short. */
    struct text names[LEVEL_COUNT];
    const char *plan;  /* only the holders of this plan; or NULL */
    const char *after; /* only paths that sort after this one; or NULL */
};

/* The visitor may change the document, for instance with document_expire. */
typedef enum quota_status quotas_visit_fn(void *context, struct document *document);

/* Shows the documents that are not empty, by path in byte order. See STORE_STOP. */
enum quota_status quotas_list(struct store *store, const struct quota_filter *filter,
                              quotas_visit_fn *visit, void *context, struct quota_error *err);

/* Whether any `servers/` subject has a rate limit in LAYER_LIMITS. */
enum quota_status quotas_have_server_rate(struct store *store, bool *out, struct quota_error *err);

#endif
