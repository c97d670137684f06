/* Whether the quotas and settings are what the audit trail says. Only storage/ includes this. */
#ifndef STORAGE_AUDIT_BACKING_H
#define STORAGE_AUDIT_BACKING_H

#include "storage/audit/trail.h"

/* A limit, field or setting whose last entry is not what the tables hold. */
struct mismatch {
    struct db_value subject, layer, type, per;
    struct db_value told, held; /* by the trail and by the tables: JSON, or NULL for nothing */
    int64_t revision;           /* of that entry, or 0 if there is none */
    struct quota_error reason;
};

typedef enum quota_status backing_visit_fn(void *context, const struct mismatch *mismatch,
                                           struct quota_error *err);

struct id_range {
    int64_t after_id, last_id;
};

#define WHOLE_TRAIL ((struct id_range){0, TRAIL_END})

/* Shows the mismatches whose last entry is in a range, in order of their keys. WHOLE_TRAIL also
 * takes in the rows that have no entry. The visitor may add entries. See STORE_STOP. */
enum quota_status backing_compare(struct db *db, struct id_range range, backing_visit_fn *visit,
                                  void *context, struct quota_error *err);

/* The same for all keys of a file in format 1, which is only read. */
enum quota_status backing_compare_format_1(struct db *db, backing_visit_fn *visit, void *context,
                                           struct quota_error *err);

#endif
