#include "server/cluster/fanout_pool.h"

#include <stdlib.h>

#include "api/core/metrics.h"
#include "api/core/problem.h"
#include "server/cluster/fanout.h"

struct slot {
    struct fanout_pool *pool;
    struct thread thread;
    CURLM *set;
};

struct fanout_pool {
    struct primary *primary;
    atomic_bool is_closed;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct list queue;
    int64_t open_count; /* requests in the queue or in a slot */
    int64_t started_count;
    struct slot all[OPTIONS_MAX_POLL_SLOTS];
};

enum quota_status fanout_pool_create(struct primary *primary, struct fanout_pool **out,
                                     struct quota_error *err)
{
    struct fanout_pool *pool = *out = malloc(sizeof *pool);
    if (pool == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *pool = (struct fanout_pool){.primary = primary,
                                 .mutex = PTHREAD_MUTEX_INITIALIZER,
                                 .changed = PTHREAD_COND_INITIALIZER};
    list_init(&pool->queue);
    return QUOTA_OK;
}

/* Gives NULL once the pool is closed and no request is left. */
static struct parked *take(struct fanout_pool *pool)
{
    struct parked *parked = NULL;

    pthread_mutex_lock(&pool->mutex);
    while (list_is_empty(&pool->queue) && !pool->is_closed)
        pthread_cond_wait(&pool->changed, &pool->mutex);
    if (!list_is_empty(&pool->queue))
        parked = OWNER_OF(list_pop_first(&pool->queue), struct parked, queue);
    pthread_mutex_unlock(&pool->mutex);
    return parked;
}

static void run(void *context)
{
    const struct slot *slot = context;
    struct fanout_pool *pool = slot->pool;
    struct metrics *metrics = pool->primary->server_context->host.metrics;

    for (struct parked *parked = take(pool); parked != NULL; parked = take(pool)) {
        metrics_add(metrics, METRIC_poll_slots_in_use, 1);
        fanout_run(pool->primary, slot->set, &pool->is_closed, parked);
        metrics_add(metrics, METRIC_poll_slots_in_use, -1);
        pthread_mutex_lock(&pool->mutex);
        pool->open_count--;
        pthread_mutex_unlock(&pool->mutex);
        parked->resume(parked->context);
    }
}

static enum quota_status start_slot(struct fanout_pool *pool, struct quota_error *err)
{
    struct slot *slot = &pool->all[pool->started_count];

    *slot = (struct slot){.pool = pool,
                          .thread = {"poll", PRIORITY_BACKGROUND, run, .context = slot},
                          .set = call_create_set()};
    if (slot->set == NULL)
        return quota_fail(err, QUOTA_SYSTEM, "cannot start libcurl");
    (void)curl_multi_setopt(slot->set, CURLMOPT_MAXCONNECTS, (long)NODE_MAX_FOLLOWERS);
    enum quota_status status = thread_start(&slot->thread, err);
    if (status == QUOTA_OK)
        pool->started_count++;
    else
        (void)curl_multi_cleanup(slot->set);
    return status;
}

static enum quota_status enqueue(struct fanout_pool *pool, struct parked *parked,
                                 struct quota_error *err)
{
    ASSERT_LOCKED(&pool->mutex);
    int64_t slot_count = pool->primary->server_context->options->poll_slots;

    if (pool->is_closed)
        return quota_fail(err, QUOTA_FULL, "the server is stopping");
    if (pool->open_count >= slot_count + FANOUT_POOL_QUEUE_LENGTH)
        return quota_fail(err, QUOTA_FULL, "too many others are waiting for the --poll-slots");
    if (pool->open_count >= pool->started_count && pool->started_count < slot_count)
        TRY(start_slot(pool, err));
    pool->open_count++;
    list_init(&parked->queue);
    list_move_last(&pool->queue, &parked->queue);
    pthread_cond_signal(&pool->changed);
    return QUOTA_OK;
}

void fanout_pool_submit(struct fanout_pool *pool, struct parked *parked)
{
    struct quota_error err;

    pthread_mutex_lock(&pool->mutex);
    enum quota_status status = enqueue(pool, parked, &err);
    pthread_mutex_unlock(&pool->mutex);
    if (status == QUOTA_OK)
        return;
    problem_reply(parked->reply, PROBLEM_BUSY, "the other nodes were not asked: %s", err.message);
    metrics_add(pool->primary->server_context->host.metrics, METRIC_refused_requests_total, 1);
    parked->resume(parked->context);
}

void fanout_pool_close(struct fanout_pool *pool)
{
    if (pool == NULL)
        return;
    pthread_mutex_lock(&pool->mutex);
    pool->is_closed = true;
    for (int64_t i = 0; i < pool->started_count; i++)
        (void)curl_multi_wakeup(pool->all[i].set);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->mutex);
}

void fanout_pool_destroy(struct fanout_pool *pool)
{
    fanout_pool_close(pool);
    for (int64_t i = 0; pool != NULL && i < pool->started_count; i++) {
        thread_join(&pool->all[i].thread);
        (void)curl_multi_cleanup(pool->all[i].set);
    }
    free(pool);
}
