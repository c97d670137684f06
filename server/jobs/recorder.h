/* Writing history.db, on a thread that no check waits for. */
#ifndef SERVER_JOBS_RECORDER_H
#define SERVER_JOBS_RECORDER_H

#include "server/jobs/chore.h"
#include "server/server_context.h"

/* It must stay where it is until it is closed. A zeroed one does nothing, as under --history off.
 */
struct recorder {
    struct server_context *server_context;
    struct archive *archive;
    struct chore chore;
    int64_t set_aside; /* damaged files, as of the last save */
    bool is_failing;
};

/* Sets the host's archive, once the host has its engine. It touches no file. */
enum quota_status recorder_open(struct recorder *recorder, struct server_context *server_context,
                                struct quota_error *err);

/* Opens the file, whose failure is only logged, and starts saving. */
enum quota_status recorder_start(struct recorder *recorder, struct quota_error *err);

/* Saves once more. Call it when no more checks come. */
void recorder_stop(struct recorder *recorder);

/* Call it once nothing counts any more. */
void recorder_close(struct recorder *recorder);

#endif
