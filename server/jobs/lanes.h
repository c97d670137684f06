/* The threads that may touch a disk: one writer and a few readers, each with a store of its own.
 * Network threads hand them jobs and never wait for them. */
#ifndef SERVER_JOBS_LANES_H
#define SERVER_JOBS_LANES_H

#include "api/core/routes.h"

#define LANES_READERS 4
#define LANES_MONITORS 2
#define LANES_QUEUE_LENGTH 256

/* The submitter owns a job, and must keep it until one of its two functions has been called. */
struct job {
    /* Returns false if the database failed it. */
    bool (*run)(void *context, struct store *store);
    /* Called in place of `run`, with the reason, for a job that is given up on. */
    void (*abandon)(void *context, const char *why);
    void *context;

    struct job *next;
    int64_t queued_ms;
};

/* Work that the writer does between jobs. */
struct writer_chore {
    void (*run)(void *context);
    void *context;
    int64_t every_ms;
};

struct lanes;

/* Borrows the writer. The caller owns *out, which is NULL after a failure. */
enum quota_status lanes_start(struct store *writer, struct writer_chore chore, struct lanes **out,
                              struct quota_error *err);

/* Queues a job on any lane but the inline one, or returns false if that is full. */
bool lanes_submit(struct lanes *lanes, enum lane lane, struct job *job);

/* Abandons the jobs that have not begun by this reading of the steady clock. */
void lanes_close_at(struct lanes *lanes, int64_t steady_ms);

/* Waits for the jobs that were submitted, and frees the lanes. Accepts NULL. */
void lanes_stop(struct lanes *lanes);

#endif
