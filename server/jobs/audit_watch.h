/* Keeping the audit trail sealed, and noticing when it has been tampered with or has gone back.
 *
 * A thread of its own verifies the whole trail at the start, after another program has written to
 * quota.db, and once an hour. Only the thread that has the writer may call these, but for
 * audit_watch_read_state. */
#ifndef SERVER_JOBS_AUDIT_WATCH_H
#define SERVER_JOBS_AUDIT_WATCH_H

#include "server/server_context.h"

struct audit_watch;

/* Borrows the context and the writer. The caller owns *out, also after a failure. */
enum quota_status audit_watch_open(const struct server_context *server_context,
                                   struct store *writer, struct audit_watch **out,
                                   struct quota_error *err);

enum quota_status audit_watch_start(struct audit_watch *watch, struct quota_error *err);

/* Accepts NULL. */
void audit_watch_close(struct audit_watch *watch);

/* Seals the edits made in SQL, and logs a new head. Call it before each reload, which will
 * report a file that cannot be read. Returns whether it saw the whole trail sealed. */
bool audit_watch_seal(struct audit_watch *watch);

/* The head that was last seen, if it is at this position, and otherwise "". */
const char *audit_watch_seal_at(const struct audit_watch *watch, struct position position);

/* Corrects the trail if the last verification found that the quotas differ from it. Call it after a
 * reload: on a follower the correction is then undone by the primary before it can be in force. */
void audit_watch_repair(struct audit_watch *watch);

void audit_watch_read_state(struct audit_watch *watch, struct audit_state *out);

#endif
