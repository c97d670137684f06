#include "server/redis/lease_waits.h"

#define IDLE_MS 3600000

static struct parked *parked_at(struct list *at)
{
    return OWNER_OF(at, struct parked, queue);
}

void lease_waits_add(struct lease_waits *waits, struct parked *parked)
{
    pthread_mutex_lock(&waits->mutex);
    struct list *later = &waits->all;
    if (!list_is_empty(later) && parked->deadline_ms < parked_at(later->next)->deadline_ms)
        later = later->next;
    while (later->previous != &waits->all &&
           parked->deadline_ms < parked_at(later->previous)->deadline_ms)
        later = later->previous;
    list_init(&parked->queue);
    list_move_last(later, &parked->queue);
    if (parked->deadline_ms < waits->alarm_ms)
        pthread_cond_signal(&waits->stirred);
    pthread_mutex_unlock(&waits->mutex);
}

static void go_on(struct lease_waits *waits, struct parked *parked)
{
    parked->request->now_ns = clock_now_ns(&waits->server_context->clock);
    routes_resume(parked->route, parked->request, parked->reply);
    if (parked->continuation.checks.lacks_lease)
        lease_waits_add(waits, parked);
    else
        parked->resume(parked->context);
}

/* The requests are looked at outside the mutex, which network threads need in order to add one. */
void lease_waits_review(struct lease_waits *waits)
{
    struct list taken;

    list_init(&taken);
    pthread_mutex_lock(&waits->mutex);
    while (!list_is_empty(&waits->all))
        list_move_last(&taken, waits->all.next);
    pthread_mutex_unlock(&waits->mutex);

    while (!list_is_empty(&taken)) {
        struct parked *parked = parked_at(taken.next);
        list_remove(&parked->queue);
        if (lease_is_awaited(waits->server_context->host.engine, &parked->continuation.checks.wait))
            lease_waits_add(waits, parked);
        else
            go_on(waits, parked);
    }
}

static void run_timer(void *context)
{
    struct lease_waits *waits = context;

    pthread_mutex_lock(&waits->mutex);
    while (!waits->is_stopping) {
        struct parked *first = list_is_empty(&waits->all) ? NULL : parked_at(waits->all.next);
        int64_t now_ms = clock_steady_ms();

        waits->alarm_ms = first != NULL ? first->deadline_ms : now_ms + IDLE_MS;
        if (first == NULL || now_ms < first->deadline_ms) {
            (void)thread_wait(&waits->stirred, &waits->mutex, waits->alarm_ms - now_ms);
            continue;
        }
        list_remove(&first->queue);
        pthread_mutex_unlock(&waits->mutex);
        first->continuation.checks.wait.is_out_of_time = true;
        go_on(waits, first);
        pthread_mutex_lock(&waits->mutex);
    }
    pthread_mutex_unlock(&waits->mutex);
}

void lease_waits_init(struct lease_waits *waits, const struct server_context *server_context)
{
    *waits = (struct lease_waits){
        .server_context = server_context,
        .timer = {"lease-waits", PRIORITY_NETWORK, run_timer, .context = waits},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .stirred = PTHREAD_COND_INITIALIZER};
    list_init(&waits->all);
}

enum quota_status lease_waits_start(struct lease_waits *waits, struct quota_error *err)
{
    return thread_start(&waits->timer, err);
}

void lease_waits_stop(struct lease_waits *waits)
{
    pthread_mutex_lock(&waits->mutex);
    waits->is_stopping = true;
    pthread_cond_signal(&waits->stirred);
    pthread_mutex_unlock(&waits->mutex);
    thread_join(&waits->timer);
}
