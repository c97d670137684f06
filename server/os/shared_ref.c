#include "server/os/shared_ref.h"

#include <stdlib.h>

enum quota_status shared_ref_publish(struct shared_ref *shared_ref, void *value,
                                     void (*destroy)(void *value), struct quota_error *err)
{
    struct edition *edition = malloc(sizeof *edition);
    if (edition == NULL) {
        destroy(value);
        return quota_fail(err, QUOTA_NOMEM, "no memory");
    }
    *edition = (struct edition){value, destroy, 1};
    pthread_mutex_lock(&shared_ref->mutex);
    struct edition *last = atomic_exchange(&shared_ref->current, edition);
    pthread_mutex_unlock(&shared_ref->mutex);
    shared_ref_release(last);
    return QUOTA_OK;
}

void *shared_ref_take(struct shared_ref *shared_ref, struct edition **held)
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

void shared_ref_release(struct edition *edition)
{
    if (edition != NULL && atomic_fetch_sub(&edition->holders, 1) == 1) {
        edition->destroy(edition->value);
        free(edition);
    }
}

void shared_ref_clear(struct shared_ref *shared_ref)
{
    shared_ref_release(atomic_exchange(&shared_ref->current, NULL));
}
