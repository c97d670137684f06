#include "server/os/shared_ref.h"

#include <stdlib.h>

enum quota_status shared_ref_publish(struct shared_ref *shared_ref, void *value,
                                     void (*destroy)(void *value), struct quota_error *err)
{
    struct shared_version *version = malloc(sizeof *version);
    if (version == NULL) {
        destroy(value);
        return quota_fail(err, QUOTA_NOMEM, "no memory");
    }
    *version = (struct shared_version){value, destroy, 1};
    pthread_mutex_lock(&shared_ref->mutex);
    struct shared_version *last = atomic_exchange(&shared_ref->current, version);
    pthread_mutex_unlock(&shared_ref->mutex);
    shared_ref_release(last);
    return QUOTA_OK;
}

void *shared_ref_take(struct shared_ref *shared_ref, struct shared_version **held)
{
    if (*held == NULL || *held != atomic_load(&shared_ref->current)) {
        shared_ref_release(*held);
        pthread_mutex_lock(&shared_ref->mutex);
        *held = atomic_load(&shared_ref->current);
        atomic_fetch_add(&(*held)->holders, 1);
        pthread_mutex_unlock(&shared_ref->mutex);
    }
    return (*held)->value;
}

struct shared_version *shared_ref_hold(struct shared_version *version)
{
    atomic_fetch_add(&version->holders, 1);
    return version;
}

void shared_ref_release(struct shared_version *version)
{
    if (version != NULL && atomic_fetch_sub(&version->holders, 1) == 1) {
        version->destroy(version->value);
        free(version);
    }
}

void shared_ref_clear(struct shared_ref *shared_ref)
{
    shared_ref_release(atomic_exchange(&shared_ref->current, NULL));
}
