/* A value that one thread replaces while others use it. Each user holds an edition, which lives
 * until its last holder lets go. Checking for a newer one costs one load. */
#ifndef SERVER_OS_SHELF_H
#define SERVER_OS_SHELF_H

#include <pthread.h>
#include <stdatomic.h>

#include "quota/base/status.h"

struct edition {
    void *value;
    void (*destroy)(void *value);
    atomic_int holders;
};

struct shelf {
    pthread_mutex_t mutex;
    struct edition *_Atomic current;
};

#define SHELF_EMPTY ((struct shelf){.mutex = PTHREAD_MUTEX_INITIALIZER})

/* Takes over value. After a failure it has been destroyed, and the last edition is still current.
 */
enum quota_status shelf_publish(struct shelf *shelf, void *value, void (*destroy)(void *value),
                                struct quota_error *err);

/* Makes *held, which starts as NULL, the current edition of a shelf that has one. Gives its value.
 */
void *shelf_take(struct shelf *shelf, struct edition **held);

/* Lets go of an edition. Accepts NULL. */
void shelf_release(struct edition *edition);

/* Lets go of the current edition, once no thread will take it again. */
void shelf_clear(struct shelf *shelf);

#endif
