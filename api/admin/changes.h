/* What a write changed, as the audit trail and the replies to an import and a revert show it. */
#ifndef API_ADMIN_CHANGES_H
#define API_ADMIN_CHANGES_H

#include "api/admin/transaction.h"
#include "storage/audit/audit.h"

/* Changes beyond this many are only counted, which bounds the reply to a huge import. */
#define CHANGES_MAX_SHOWN 100000

/* Appends `subject`, `layer`, `type`, `per`, `before` and `after` to an object that is open. */
void changes_write_entry(struct buffer *out, const struct audit_entry *entry);

/* Writes the whole reply for an open change, with the warnings that its review has found. */
enum quota_status changes_reply(const struct transaction *transaction, struct reply *reply,
                                struct quota_error *err);

#endif
