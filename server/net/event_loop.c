#include "server/net/event_loop.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "quota/base/bounds.h"
#include "server/os/system.h"
#include "server/os/wakeup.h"

#define EVENTS_AT_ONCE 256
#define LAST_WORD_MS 1000

struct arrival {
    struct event_task task;
    struct frontend *frontend;
    int fd;
    bool is_unix;
};

static void count_connection(struct event_loop *loop, int64_t change)
{
    atomic_fetch_add(&loop->connection_count, change);
    metrics_add(loop->server_context->host.metrics, METRIC_connections, change);
}

void event_loop_count_closed(struct event_loop *loop)
{
    count_connection(loop, -1);
}

static void hand_over(struct event_task *task)
{
    struct arrival *arrival = OWNER_OF(task, struct arrival, task);
    arrival->frontend->type->adopt(arrival->frontend, arrival->fd, arrival->is_unix);
    free(arrival);
}

void event_loop_adopt(struct event_loop *loop, int fd, const struct address *address)
{
    struct arrival *arrival = malloc(sizeof *arrival);
    if (arrival == NULL) {
        system_close(fd);
        return;
    }
    *arrival = (struct arrival){
        {.run = hand_over}, loop->frontends[address->protocol], fd, address->is_unix};
    count_connection(loop, 1);
    event_loop_post(loop, &arrival->task);
}

/* The wakeup is signalled under the mutex, since the loop may end once it has the task. */
void event_loop_post(struct event_loop *loop, struct event_task *task)
{
    pthread_mutex_lock(&loop->mutex);
    task->next = loop->inbox;
    loop->inbox = task;
    if (task->next == NULL)
        wakeup_signal(loop->wakeup);
    pthread_mutex_unlock(&loop->mutex);
}

static void empty_inbox(struct event_loop *loop)
{
    pthread_mutex_lock(&loop->mutex);
    struct event_task *next = loop->inbox;
    loop->inbox = NULL;
    if (loop->is_asked_to_stop && loop->gives_up_at_ms == 0)
        loop->gives_up_at_ms = clock_steady_ms() + EVENT_LOOP_GRACE_MS;
    pthread_mutex_unlock(&loop->mutex);

    /* A write that outlasted the grace period still gets to say that it is done. */
    if (next != NULL && loop->gives_up_at_ms != 0)
        loop->gives_up_at_ms = greater(loop->gives_up_at_ms, clock_steady_ms() + LAST_WORD_MS);
    while (next != NULL) {
        struct event_task *task = next;
        next = task->next;
        task->run(task);
    }
}

bool event_loop_watch(struct event_loop *loop, int operation, int fd, uint32_t events,
                      struct event_source *source)
{
    struct epoll_event event = {.events = events, .data.ptr = source};
    return epoll_ctl(loop->epoll, operation, fd, &event) == 0;
}

static bool is_due_by(const struct tree_node *node, const void *at_ms)
{
    return OWNER_OF(node, const struct event_timer, node)->at_ms <= *(const int64_t *)at_ms;
}

void event_loop_set_timer(struct event_loop *loop, struct event_timer *timer, int64_t at_ms)
{
    assert(thread_is_current(&loop->thread) && timer->at_ms == 0 && at_ms > 0);
    timer->at_ms = at_ms;
    tree_insert(&loop->timers, &timer->node, is_due_by, &at_ms);
}

void event_loop_cancel_timer(struct event_loop *loop, struct event_timer *timer)
{
    if (timer->at_ms != 0)
        tree_remove(&loop->timers, &timer->node);
    timer->at_ms = 0;
}

/* There always is one, since the review sets its timer again. */
static struct event_timer *first_timer(const struct event_loop *loop)
{
    return OWNER_OF(tree_seek(&loop->timers, is_due_by, &(int64_t){0}), struct event_timer, node);
}

static void run_timers(struct event_loop *loop, int64_t now_ms)
{
    for (struct event_timer *timer; (timer = first_timer(loop))->at_ms <= now_ms;) {
        event_loop_cancel_timer(loop, timer);
        timer->run(timer);
    }
}

static void review(struct event_timer *timer)
{
    struct event_loop *loop = OWNER_OF(timer, struct event_loop, review);
    int64_t now_ms = clock_steady_ms();

    event_loop_set_timer(loop, timer, now_ms + EVENT_LOOP_REVIEW_MS);
    for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
        if (loop->frontends[i] != NULL)
            loop->frontends[i]->type->review(loop->frontends[i], now_ms);
    }
}

void event_loop_await_lease(struct event_loop *loop, struct check_progress *progress,
                            int64_t started_ns, check_retry_fn *retry)
{
    check_waits_add(&loop->lease_waits, progress,
                    started_ns / NS_PER_MS + loop->server_context->options->redis_timeout_ms,
                    retry);
}

bool event_loop_is_overdue(const struct event_loop *loop, int64_t waited_ms, size_t bytes)
{
    int64_t earned_ms = (int64_t)bytes * 1000 / EVENT_LOOP_BYTES_PER_SEC;
    return waited_ms >= loop->server_context->options->request_timeout_ms + earned_ms;
}

static bool is_finished(const struct event_loop *loop, int64_t now_ms)
{
    if (loop->gives_up_at_ms == 0)
        return false;
    for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
        const struct frontend *frontend = loop->frontends[i];
        if (frontend != NULL && frontend->type->is_busy(frontend, now_ms < loop->gives_up_at_ms))
            return false;
    }
    return true;
}

static void wake(void *context)
{
    const struct event_loop *loop = context;
    wakeup_signal(loop->wakeup);
}

static void note_wakeup(struct event_source *source)
{
    OWNER_OF(source, struct event_loop, wakeup_source)->is_woken = true;
}

static void serve_events(struct event_loop *loop, int patience_ms)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(loop->epoll, events, EVENTS_AT_ONCE, patience_ms);

    loop->has_more_events = count == EVENTS_AT_ONCE;
    for (int i = 0; i < count; i++) {
        struct event_source *source = events[i].data.ptr;
        source->on_ready(source);
    }
}

/* Returns whether any has work left. */
static bool run_frontends(struct event_loop *loop)
{
    bool has_work = false;
    for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
        struct frontend *frontend = loop->frontends[i];
        if (frontend == NULL || !frontend->has_work)
            continue;
        frontend->has_work = false;
        frontend->type->run(frontend);
        has_work |= frontend->has_work;
    }
    return has_work;
}

static void close_frontends(struct event_loop *loop)
{
    for (size_t i = 0; i < PROTOCOL_COUNT; i++) {
        if (loop->frontends[i] != NULL)
            loop->frontends[i]->type->close(loop->frontends[i]);
        free(loop->frontends[i]);
        loop->frontends[i] = NULL;
    }
}

static void run(void *context)
{
    struct event_loop *loop = context;
    struct check_waits *waits = &loop->lease_waits;
    int64_t now_ms = clock_steady_ms();
    bool has_work = false;

    *waits = (struct check_waits){loop->server_context->host.checks, wake, .context = loop};
    check_waits_init(waits);
    event_loop_set_timer(loop, &loop->review, now_ms + EVENT_LOOP_REVIEW_MS);
    while (!is_finished(loop, now_ms)) {
        int64_t due_ms = lesser(waits->due_ms, first_timer(loop)->at_ms);
        serve_events(loop, has_work ? 0 : (int)greater(due_ms - now_ms, 0));

        now_ms = clock_steady_ms();
        if (loop->is_woken || waits->due_ms <= now_ms) {
            /* Cleared first, so that news which comes during the review leads to another. */
            loop->is_woken = false;
            wakeup_clear(loop->wakeup);
            check_waits_review(waits, now_ms);
            empty_inbox(loop);
        }
        run_timers(loop, now_ms);
        has_work = run_frontends(loop);
    }
    close_frontends(loop);
}

static enum quota_status open_parts(struct event_loop *loop,
                                    const struct frontend_type *const *types,
                                    struct quota_error *err)
{
    const struct addresses *listen = &loop->server_context->options->listen;

    TRY(wakeup_open(&loop->wakeup, err));
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (loop->epoll < 0 ||
        !event_loop_watch(loop, EPOLL_CTL_ADD, loop->wakeup, EPOLLIN, &loop->wakeup_source))
        return system_fail(err, errno, "cannot make an epoll set");
    for (size_t i = 0; i < listen->count; i++) {
        enum protocol protocol = listen->items[i].protocol;
        if (loop->frontends[protocol] != NULL)
            continue;
        struct frontend *frontend = loop->frontends[protocol] = calloc(1, types[protocol]->size);
        if (frontend == NULL)
            return quota_fail(err, QUOTA_NOMEM, "no memory to start");
        *frontend = (struct frontend){.type = types[protocol], .loop = loop};
        TRY(frontend->type->open(frontend, err));
    }
    return QUOTA_OK;
}

enum quota_status event_loop_start(struct server_context *server_context,
                                   const struct frontend_type *const *types,
                                   struct event_loop **out, struct quota_error *err)
{
    *out = NULL;
    struct event_loop *loop = malloc(sizeof *loop);
    if (loop == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *loop = (struct event_loop){.server_context = server_context,
                                .thread = {"network", PRIORITY_NETWORK, run, .context = loop},
                                .epoll = -1,
                                .review.run = review,
                                .wakeup = -1,
                                .wakeup_source = {note_wakeup},
                                .mutex = PTHREAD_MUTEX_INITIALIZER};

    enum quota_status status = open_parts(loop, types, err);
    if (status == QUOTA_OK)
        status = thread_start(&loop->thread, err);
    if (status == QUOTA_OK)
        *out = loop;
    else
        event_loop_destroy(loop);
    return status;
}

void event_loop_ask_to_stop(struct event_loop *loop)
{
    if (loop == NULL)
        return;
    pthread_mutex_lock(&loop->mutex);
    loop->is_asked_to_stop = true;
    wakeup_signal(loop->wakeup);
    pthread_mutex_unlock(&loop->mutex);
}

void event_loop_destroy(struct event_loop *loop)
{
    if (loop == NULL)
        return;
    thread_join(&loop->thread);
    close_frontends(loop); /* for a thread that never ran */
    system_close(loop->epoll);
    system_close(loop->wakeup);
    shared_ref_release(loop->tokens);
    free(loop);
}
