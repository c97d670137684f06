/* Sealing the audit trail into a hash chain, whose method is in docs/guide/audit.md.
 *
 * quotad seals its own writes in their transaction. Triggers cannot hash, so entries made in SQL
 * are sealed when it next looks. Whatever it then finds amiss is noted in the table
 * quota_tampering. It never takes an entry back: where the trail and the quotas disagree, it adds
 * entries until the trail says what the quotas are. */
#ifndef STORAGE_AUDIT_SEAL_H
#define STORAGE_AUDIT_SEAL_H

#include "storage/audit/position.h"
#include "storage/quotas/store.h"

/* A SHA-256 hash in lower-case hexadecimal. */
#define SEAL_LENGTH 64
#define SEAL_SIZE (SEAL_LENGTH + 1)

/* An entry, and the hash of the trail up to it. */
struct chain_head {
    struct position position;
    char seal[SEAL_SIZE];
};

#define CHAIN_START              \
    ((struct chain_head){.seal = \
                             "0000000000000000000000000000000000000000000000000000000000000000"})

/* Reads a seal as a person may have pasted it, in either case and with blanks around it. */
enum quota_status seal_parse(struct text text, char out[SEAL_SIZE], struct quota_error *err);

/* What the writer sees of the trail. */
struct seal_sight {
    struct chain_head head; /* the last entry that is sealed */
    bool has_unsealed;
    /* These differ between two sights if another program may have written to the file. */
    int64_t connection, data_version;
};

/* The next three are for the writer, with no change or snapshot open. None waits for a lock. */

/* Seals the entries that were made in SQL, and looks at the trail. If they cannot be sealed now, as
 * on a full disk, that is no failure: the sight says so, and a later call does it. */
enum quota_status seal_catch_up(struct store *writer, struct seal_sight *out,
                                struct quota_error *err);

/* Whether the seals still pass through a head. */
enum quota_status seal_passes(struct store *writer, const struct chain_head *head, bool *out,
                              struct quota_error *err);

/* Compares every quota and setting with the trail, and records how they differ. */
enum quota_status seal_repair(struct store *writer, struct quota_error *err);

/* For sending a follower a range of entries, in the open snapshot. It fails if one of them is the
 * last word on a quota or setting, and is not what this file has. */
enum quota_status seal_require_backing(struct store *store, int64_t after_id, int64_t last_id,
                                       struct quota_error *err);

#endif
