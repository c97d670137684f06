/* A value that one thread replaces while others use it. Each user holds a version, which lives
 * until its last holder lets go. Checking for a newer one costs one load. */
#ifndef SERVER_OS_SHARED_REF_H
#define SERVER_OS_SHARED_REF_H

#include <pthread.h>
#include <stdatomic.h>

#include "quota/base/status.h"

struct shared_version {
    void *value;
    void (*destroy)(void *value);
    atomic_int holders;
};

struct shared_ref {
    pthread_mutex_t mutex;
    struct shared_version *_Atomic current;
};

#define SHARED_REF_EMPTY ((struct shared_ref){.mutex = PTHREAD_MUTEX_INITIALIZER})

/* Takes over value. After a failure it has been destroyed, and the last version is still current.
 */
enum quota_status shared_ref_publish(struct shared_ref *shared_ref, void *value,
                                     void (*destroy)(void *value), struct quota_error *err);

/* Makes *held, which starts as NULL, the current version of a reference that has one, and
 * gives its value. */
void *shared_ref_take(struct shared_ref *shared_ref, struct shared_version **held);

/* Takes one more hold on a version that the caller holds, and returns it. */
struct shared_version *shared_ref_hold(struct shared_version *version);

/* Lets go of a version. Accepts NULL. */
void shared_ref_release(struct shared_version *version);

/* Lets go of the current version, once no thread will take it again. */
void shared_ref_clear(struct shared_ref *shared_ref);

#endif
