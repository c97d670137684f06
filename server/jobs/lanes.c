#include "server/jobs/lanes.h"

#include <assert.h>
#include <stdlib.h>

#include "server/os/clock.h"
#include "server/os/thread.h"
#include "storage/quotas/store.h"

#define IDLE_WAIT_MS 3600000

struct queue {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct job *first, *last;
    size_t length;
    bool is_stopping;
    _Atomic int64_t closes_at_ms;
};

/* One thread of a lane. */
struct runner {
    struct thread thread;
    struct queue *queue;
    struct store *store;
    struct writer_chore chore; /* zeroed on a reader */
    bool last_job_failed;
};

struct lanes {
    struct queue queues[LANE_COUNT];
    struct runner writer, readers[LANES_READERS + LANES_MONITORS];
};

/* Gives the next job, or NULL once the time is up. Returns false when the runner should end. */
static bool take(struct queue *queue, int64_t timeout_ms, struct job **out)
{
    pthread_mutex_lock(&queue->mutex);
    if (queue->first == NULL && !queue->is_stopping && timeout_ms > 0)
        (void)thread_wait(&queue->changed, &queue->mutex, timeout_ms);
    *out = queue->first;
    if (*out != NULL) {
        queue->first = (*out)->next;
        queue->length--;
    }
    bool goes_on = *out != NULL || !queue->is_stopping;
    pthread_mutex_unlock(&queue->mutex);
    return goes_on;
}

/* Against a locked database each write would wait its own two seconds, and the last in a full queue
 * minutes. So a job that has waited about that long behind a failure shares the failure. */
static void perform(struct runner *runner, struct job *job)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= atomic_load(&runner->queue->closes_at_ms))
        job->abandon(job->context, "the server is stopping");
    else if (runner->last_job_failed && now_ms - job->queued_ms >= STORE_DEFAULT_BUSY_MS / 2)
        job->abandon(job->context, "the database was locked or failing for the request before it");
    else
        runner->last_job_failed = !job->run(job->context, runner->store);
}

static void run(void *context)
{
    struct runner *runner = context;
    const struct writer_chore *chore = &runner->chore;
    int64_t every_ms = chore->run == NULL ? IDLE_WAIT_MS : chore->every_ms;
    int64_t due_ms = clock_steady_ms() + every_ms;
    struct job *job = NULL;

    while (take(runner->queue, due_ms - clock_steady_ms(), &job)) {
        if (job != NULL)
            perform(runner, job);
        if (clock_steady_ms() < due_ms)
            continue;
        if (chore->run != NULL)
            chore->run(chore->context);
        due_ms = clock_steady_ms() + every_ms;
    }
}

static enum quota_status start_runner(struct runner *runner, const char *name, struct queue *queue,
                                      struct quota_error *err)
{
    runner->queue = queue;
    runner->thread = (struct thread){name, PRIORITY_BACKGROUND, run, .context = runner};
    return thread_start(&runner->thread, err);
}

enum quota_status lanes_start(struct store *writer, struct writer_chore chore, struct lanes **out,
                              struct quota_error *err)
{
    *out = NULL;
    struct lanes *lanes = calloc(1, sizeof *lanes);
    if (lanes == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    for (size_t i = 0; i < LANE_COUNT; i++)
        lanes->queues[i] = (struct queue){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                          .changed = PTHREAD_COND_INITIALIZER,
                                          .closes_at_ms = INT64_MAX};
    lanes->writer = (struct runner){.store = writer, .chore = chore};

    enum quota_status status = QUOTA_OK;
    for (size_t i = 0; status == QUOTA_OK && i < COUNT_OF(lanes->readers); i++) {
        struct queue *queue = &lanes->queues[i < LANES_READERS ? LANE_READER : LANE_MONITOR];
        status = store_open_reader(writer, &lanes->readers[i].store, err);
        if (status == QUOTA_OK)
            status = start_runner(&lanes->readers[i], "reader", queue, err);
    }
    if (status == QUOTA_OK)
        status = start_runner(&lanes->writer, "writer", &lanes->queues[LANE_WRITER], err);
    if (status == QUOTA_OK)
        *out = lanes;
    else
        lanes_stop(lanes);
    return status;
}

bool lanes_submit(struct lanes *lanes, enum lane lane, struct job *job)
{
    assert(lane != LANE_INLINE);
    struct queue *queue = &lanes->queues[lane];
    job->next = NULL;
    job->queued_ms = clock_steady_ms();

    pthread_mutex_lock(&queue->mutex);
    bool has_room = queue->length < LANES_QUEUE_LENGTH;
    if (has_room) {
        *(queue->first == NULL ? &queue->first : &queue->last->next) = job;
        queue->last = job;
        queue->length++;
    }
    pthread_mutex_unlock(&queue->mutex);
    pthread_cond_signal(&queue->changed);
    return has_room;
}

void lanes_close_at(struct lanes *lanes, int64_t steady_ms)
{
    for (size_t i = 0; i < LANE_COUNT; i++)
        atomic_store(&lanes->queues[i].closes_at_ms, steady_ms);
}

static void stop_queue(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    queue->is_stopping = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->mutex);
}

void lanes_stop(struct lanes *lanes)
{
    if (lanes == NULL)
        return;
    for (size_t i = 0; i < LANE_COUNT; i++)
        stop_queue(&lanes->queues[i]);
    thread_join(&lanes->writer.thread);
    for (size_t i = 0; i < COUNT_OF(lanes->readers); i++) {
        thread_join(&lanes->readers[i].thread);
        store_close(lanes->readers[i].store);
    }
    free(lanes);
}
