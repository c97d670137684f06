/* Saving balances to usage.db, on a thread that nothing else waits for. */
#ifndef SERVER_JOBS_SAVER_H
#define SERVER_JOBS_SAVER_H

#include "server/jobs/chore.h"
#include "server/jobs/reload.h"

/* It must stay where it is until it is stopped. A zeroed one is not running. */
struct saver {
    const struct server_context *server_context;
    struct reload *reload;
    struct balances *balances;
    struct chore chore;
    int64_t set_aside; /* damaged files, as of the last save */
    bool is_failing;
};

/* Gives the engine, whose quotas must be loaded, the balances that were saved last, less those
 * that writes have refilled since. Borrows the reload, and must be on its writer's thread. */
enum quota_status saver_start(struct saver *saver, const struct server_context *server_context,
                              struct reload *reload, struct quota_error *err);

/* Saves once more. Accepts one that is not running. */
void saver_stop(struct saver *saver);

/* The writer lane calls this after each catch-up, since balances may be waiting for the quotas. */
void saver_note_catch_up(struct saver *saver);

#endif
