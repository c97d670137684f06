/* Keeping the engine in step with quota.db, and telling the log, the metrics and /v1/status how
 * that goes. Only the thread that has the writer may call these, but for reload_read_state. */
#ifndef SERVER_JOBS_RELOAD_H
#define SERVER_JOBS_RELOAD_H

#include "server/server_context.h"
#include "storage/reload/refresh.h"

struct reload;

/* Loads every quota. Borrows the context and the writer. The caller owns *out, which is NULL after
 * a failure. */
enum quota_status reload_open(const struct server_context *server_context, struct store *writer,
                              struct reload **out, struct quota_error *err);

/* Starts verifying the audit trail in the background. Call it once the balances are restored. */
enum quota_status reload_start(struct reload *reload, struct quota_error *err);

/* Accepts NULL. */
void reload_close(struct reload *reload);

/* Puts in force whatever has been committed. */
enum quota_status reload_catch_up(struct reload *reload, struct quota_error *err);

/* For use at the start, before the writer's lane runs. */
struct refresh *reload_refresh(const struct reload *reload);

/* Picks up edits made in SQL, and clears away overrides that have ended. */
void reload_run_chore(struct reload *reload);

/* Lasts until the next catch-up. */
const struct refresh_report *reload_report(const struct reload *reload);

void reload_read_state(struct reload *reload, struct reload_state *out);

#endif
