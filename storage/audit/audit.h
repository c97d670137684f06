/* Reading the audit trail, which the schema's triggers write. */
#ifndef STORAGE_AUDIT_AUDIT_H
#define STORAGE_AUDIT_AUDIT_H

#include "quota/model/subject.h"
#include "storage/audit/position.h"
#include "storage/quotas/store.h"

/* Every string is valid UTF-8: a byte that an edit in SQL left invalid is spelled %XX. */
struct audit_entry {
    int64_t id; /* rises with each entry; the key for paging */
    int64_t revision, stamp, time_ms;
    const char *actor;
    const char *comment; /* or NULL */
    const char *subject, *layer, *type;
    const char *per; /* "" unless the entry is for a rate limit */
    /* Valid JSON, or NULL for "did not exist". A limit is in the API's long form, an override's
     * with `until` and `replace` added. A bypass (type "bypass") is `true`; a setting, its value.
     */
    const char *before, *after;
};

/* Zeroed, it shows everything, oldest first. */
struct audit_filter {
    const char *subject;  /* a canonical path or AUDIT_SETTINGS; or NULL */
    const char *actor;    /* or NULL */
    const char *fragment; /* that the subject's path must contain; or NULL */
    int64_t since_ms;     /* at or after this */
    int64_t until_ms;     /* before this, if has_until */
    bool has_until;
    bool descending;
    int64_t after_id; /* the last id of the previous page, in either order; or 0 */
};

typedef enum quota_status audit_visit_fn(void *context, const struct audit_entry *entry);

/* See STORE_STOP. */
enum quota_status audit_list(struct store *store, const struct audit_filter *filter,
                             audit_visit_fn *visit, void *context, struct quota_error *err);

/* The end of the trail. */
enum quota_status audit_position(struct store *store, struct position *out,
                                 struct quota_error *err);

/* A cluster's identity is the stamp of its trail's first revision, which every copy and backup
 * shares. An empty trail has the identity 0. */
enum quota_status audit_identity(struct store *store, int64_t *out, struct quota_error *err);

/* Whether the trail passes through a position. */
enum quota_status audit_passes(struct store *store, struct position position, bool *out,
                               struct quota_error *err);

#endif
