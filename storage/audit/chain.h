/* The hash chain over the audit trail's entries. Only storage/ includes this. */
#ifndef STORAGE_AUDIT_CHAIN_H
#define STORAGE_AUDIT_CHAIN_H

#include "storage/audit/seal.h"
#include "storage/sqlite/db.h"

struct chain_link {
    struct chain_head head;
    /* It follows the entry before it as one that a trigger writes for another program would. No
     * other entry can be found unsealed, since quotad seals its own at once. */
    bool is_sql_edit;
};

typedef enum quota_status chain_visit_fn(void *context, const struct chain_link *link,
                                         struct quota_error *err);

/* Hashes each entry after *head, shows it, and then moves *head to it. See STORE_STOP. */
enum quota_status chain_walk(struct db *db, struct chain_head *head, chain_visit_fn *visit,
                             void *context, struct quota_error *err);

/* The last seal whose entry is still there. */
enum quota_status chain_read_head(struct db *db, struct chain_head *out, struct quota_error *err);

/* Reads the columns id, revision, stamp and seal. */
struct chain_head chain_head_at(struct cursor *cursor);

/* The id up to which entries are older than sealing, and are taken as they are. */
enum quota_status chain_read_inherited_id(struct db *db, int64_t *out, struct quota_error *err);

#define CHAIN_FORGED "an entry was added that neither quotad nor its triggers wrote"
#define CHAIN_CUT "entries were removed from the end of the trail"

#endif
