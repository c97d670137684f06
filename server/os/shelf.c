#include "server/os/shelf.h"

#include <stdlib.h>

enum quota_status shelf_publish(struct shelf *shelf, void *value, void (*destroy)(void *value),
                                struct quota_error *err)
{
    struct edition *edition = malloc(sizeof *edition);
    if (edition == NULL) {
        destroy(value);
        return quota_fail(err, QUOTA_NOMEM, "no memory");
    }
    *edition = (struct edition){value, destroy, 1};
    pthread_mutex_lock(&shelf->mutex);
    struct edition *last = atomic_exchange(&shelf->current, edition);
    pthread_mutex_unlock(&shelf->mutex);
    shelf_release(last);
    return QUOTA_OK;
}

void *shelf_take(struct shelf *shelf, struct edition **held)
{
    if (*held == NULL || *held != atomic_load(&shelf->current)) {
        shelf_release(*held);
        pthread_mutex_lock(&shelf->mutex);
        *held = atomic_load(&shelf->current);
        atomic_fetch_add(&(*held)->holders, 1);
        pthread_mutex_unlock(&shelf->mutex);
    }
    return (*held)->value;
}

void shelf_release(struct edition *edition)
{
    if (edition != NULL && atomic_fetch_sub(&edition->holders, 1) == 1) {
        edition->destroy(edition->value);
        free(edition);
    }
}

void shelf_clear(struct shelf *shelf)
{
    shelf_release(atomic_exchange(&shelf->current, NULL));
}
