/* Work that is done again and again, on a thread of its own. */
#ifndef SERVER_JOBS_CHORE_H
#define SERVER_JOBS_CHORE_H

#include <stdatomic.h>

#include "server/os/thread.h"

/* It must stay where it is until it is stopped. A zeroed one is not running. */
struct chore {
    const char *name;
    enum priority priority;
    /* From the end of one run to the start of the next. With 0, `run` does the waiting itself, and
     * must return when `wakeup` polls as readable. */
    int64_t every_ms;
    void (*run)(void *context);
    void *context;

    struct thread thread;
    int wakeup;
    atomic_bool is_stopping;
};

/* Starts a chore whose first five fields are set. */
enum quota_status chore_start(struct chore *chore, struct quota_error *err);

/* Has the next run start now. Any thread may call it while the chore is running. */
void chore_hasten(void *chore);

/* Waits for a run that has begun. Accepts one that is not running. */
void chore_stop(struct chore *chore);

#endif
