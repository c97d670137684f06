#include "server/cluster/slots.h"

#include <stdlib.h>

#include "api/core/metrics.h"
#include "api/core/problem.h"
#include "server/cluster/round.h"

struct slot {
    struct slots *slots;
    struct thread thread;
    CURLM *set;
};

struct slots {
    struct primary *primary;
    atomic_bool is_closed;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct list queue;
    int64_t open_count; /* requests in the queue or in a slot */
    int64_t started_count;
    struct slot all[OPTIONS_MAX_POLL_SLOTS];
};

enum quota_status slots_create(struct primary *primary, struct slots **out, struct quota_error *err)
{
    struct slots *slots = *out = malloc(sizeof *slots);
    if (slots == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *slots = (struct slots){.primary = primary,
                            .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    list_init(&slots->queue);
    return QUOTA_OK;
}

/* Gives NULL once the slots are closed and no request is left. */
static struct parked *take(struct slots *slots)
{
    struct parked *parked = NULL;

    pthread_mutex_lock(&slots->mutex);
    while (list_is_empty(&slots->queue) && !slots->is_closed)
        pthread_cond_wait(&slots->changed, &slots->mutex);
    if (!list_is_empty(&slots->queue)) {
        parked = OWNER_OF(slots->queue.next, struct parked, queue);
        list_remove(&parked->queue);
    }
    pthread_mutex_unlock(&slots->mutex);
    return parked;
}

static void run(void *context)
{
    const struct slot *slot = context;
    struct slots *slots = slot->slots;
    struct metrics *metrics = slots->primary->site->host.metrics;

    for (struct parked *parked = take(slots); parked != NULL; parked = take(slots)) {
        metrics_add(metrics, METRIC_poll_slots_in_use, 1);
        round_run(slots->primary, slot->set, &slots->is_closed, parked);
        metrics_add(metrics, METRIC_poll_slots_in_use, -1);
        pthread_mutex_lock(&slots->mutex);
        slots->open_count--;
        pthread_mutex_unlock(&slots->mutex);
        parked->resume(parked->context);
    }
}

static enum quota_status start_slot(struct slots *slots, struct quota_error *err)
{
    struct slot *slot = &slots->all[slots->started_count];

    *slot = (struct slot){.slots = slots,
                          .thread = {"poll", PRIORITY_BACKGROUND, run, .context = slot},
                          .set = call_create_set()};
    if (slot->set == NULL)
        return quota_fail(err, QUOTA_SYSTEM, "cannot start libcurl");
    (void)curl_multi_setopt(slot->set, CURLMOPT_MAXCONNECTS, (long)NODE_MAX_FOLLOWERS);
    enum quota_status status = thread_start(&slot->thread, err);
    if (status == QUOTA_OK)
        slots->started_count++;
    else
        (void)curl_multi_cleanup(slot->set);
    return status;
}

static enum quota_status enqueue(struct slots *slots, struct parked *parked,
                                 struct quota_error *err)
{
    int64_t slot_count = slots->primary->site->options->poll_slots;

    if (slots->is_closed)
        return quota_fail(err, QUOTA_FULL, "the server is stopping");
    if (slots->open_count >= slot_count + SLOTS_QUEUE_LENGTH)
        return quota_fail(err, QUOTA_FULL, "too many others are waiting for the --poll-slots");
    if (slots->open_count >= slots->started_count && slots->started_count < slot_count)
        TRY(start_slot(slots, err));
    slots->open_count++;
    list_init(&parked->queue);
    list_move_last(&slots->queue, &parked->queue);
    pthread_cond_signal(&slots->changed);
    return QUOTA_OK;
}

void slots_submit(struct slots *slots, struct parked *parked)
{
    struct quota_error err;

    pthread_mutex_lock(&slots->mutex);
    enum quota_status status = enqueue(slots, parked, &err);
    pthread_mutex_unlock(&slots->mutex);
    if (status == QUOTA_OK)
        return;
    problem_reply(parked->reply, PROBLEM_BUSY, "the other nodes were not asked: %s", err.message);
    metrics_add(slots->primary->site->host.metrics, METRIC_refused_requests_total, 1);
    parked->resume(parked->context);
}

void slots_close(struct slots *slots)
{
    if (slots == NULL)
        return;
    pthread_mutex_lock(&slots->mutex);
    slots->is_closed = true;
    for (int64_t i = 0; i < slots->started_count; i++)
        (void)curl_multi_wakeup(slots->all[i].set);
    pthread_cond_broadcast(&slots->changed);
    pthread_mutex_unlock(&slots->mutex);
}

void slots_destroy(struct slots *slots)
{
    slots_close(slots);
    for (int64_t i = 0; slots != NULL && i < slots->started_count; i++) {
        thread_join(&slots->all[i].thread);
        (void)curl_multi_cleanup(slots->all[i].set);
    }
    free(slots);
}
