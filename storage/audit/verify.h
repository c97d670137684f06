/* Checking the audit trail against its seals, and the quotas against the trail. It writes nothing.
 */
#ifndef STORAGE_AUDIT_VERIFY_H
#define STORAGE_AUDIT_VERIFY_H

#include "storage/audit/seal.h"

/* Seals from earlier, to look for on the chain. Either may be NULL. */
struct noted_heads {
    const char *required;  /* it is a fault if this is not there */
    const char *witnessed; /* this may have been lost by a restore, which is no fault */
};

struct verification {
    char head[SEAL_SIZE]; /* as the entries hash now */
    int64_t entries;
    struct quota_error fault; /* "" if all is well */
    int64_t revision;         /* the first that the fault concerns, or 0 if it concerns none */
    bool has_witnessed;
    bool needs_repair; /* whatever the first fault is, there is work for seal_repair */
};

static inline bool verification_is_ok(const struct verification *verification)
{
    return verification->fault.message[0] == '\0';
}

/* Verifies the open snapshot. Finding a fault is no failure. */
enum quota_status verify_store(struct store *store, struct noted_heads noted,
                               struct verification *out, struct quota_error *err);

/* The same for a quota.db of this or an earlier format. Unless a server has it open, that takes no
 * lock and leaves no file behind. */
enum quota_status verify_file(const char *path, bool is_in_use, struct noted_heads noted,
                              struct verification *out, struct quota_error *err);

#endif
