#include "server/http/worker.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "api/core/metrics.h"
#include "quota/base/bounds.h"
#include "server/http/dispatch.h"
#include "server/http/http.h"
#include "server/http/response.h"
#include "server/http/timeout.h"
#include "server/os/system.h"
#include "server/os/thread.h"
#include "server/os/wakeup.h"

/* What the loop polls. */
enum source { SOURCE_PLAIN, SOURCE_TLS, SOURCE_INBOX, SOURCE_WATCH, SOURCE_TIMER, SOURCE_COUNT };
#define DAEMON_COUNT (SOURCE_TLS + 1)

struct worker {
    struct server_context *server_context;
    struct event_loop loop;
    struct MHD_Daemon *daemons[DAEMON_COUNT]; /* the second is NULL without TLS */
    struct pollfd polled[SOURCE_COUNT];
    struct list connections;
    struct list unannounced; /* given to libmicrohttpd, which has yet to say that they started */
    int64_t gives_up_at_ms;  /* 0 until it is stopping */
    _Atomic int64_t connection_count;
};

static void count_connection(struct worker *worker, int64_t change)
{
    atomic_fetch_add(&worker->connection_count, change);
    metrics_add(worker->server_context->host.metrics, METRIC_connections, change);
}

static void free_connection(struct worker *worker, struct connection *connection)
{
    list_remove(&connection->siblings);
    count_connection(worker, -1);
    response_clear(connection);
    shared_ref_release(connection->certificate);
    free(connection);
}

/* libmicrohttpd 0.9 announces a connection within MHD_add_connection, and 1.0 in the next MHD_run,
 * so ours is found by its socket. They come in order, which makes the search short. */
static struct connection *find_unannounced(struct worker *worker, struct MHD_Connection *http)
{
    int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    for (struct list *at = worker->unannounced.next;; at = at->next) {
        assert(at != &worker->unannounced);
        struct connection *connection = OWNER_OF(at, struct connection, siblings);
        if (connection->fd == fd)
            return connection;
    }
}

static void on_connection(void *context, struct MHD_Connection *http, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    struct worker *worker = context;
    struct connection *connection = *state;

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = connection = find_unannounced(worker, http);
        connection->http = http;
        http_present_certificate(connection);
        list_move_last(&worker->connections, &connection->siblings);
        return;
    }
    timeout_forget(connection, worker->polled[SOURCE_WATCH].fd);
    /* libmicrohttpd is about to close its descriptor, and a copy keeps the socket open. */
    int copy = connection->should_linger ? fcntl(connection->fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy >= 0)
        linger_close(&worker->server_context->linger, copy);
    free_connection(worker, connection);
}

void worker_adopt(struct worker *worker, int fd, bool is_unix)
{
    struct connection *connection = malloc(sizeof *connection);
    if (connection == NULL) {
        system_close(fd);
        return;
    }
    *connection = (struct connection){.server_context = worker->server_context,
                                      .loop = &worker->loop,
                                      .fd = fd,
                                      .is_unix = is_unix,
                                      .owes_request = true,
                                      .has_new_wait = true};
    count_connection(worker, 1);
    connection_post(connection);
}

int64_t worker_connection_count(const struct worker *worker)
{
    return atomic_load(&worker->connection_count);
}

static void start_connection(struct worker *worker, struct connection *connection)
{
    bool has_tls = worker->daemons[SOURCE_TLS] != NULL && !connection->is_unix;
    /* Nothing here uses the peer's address. */
    struct sockaddr peer = {.sa_family = AF_UNSPEC};
    list_init(&connection->siblings);
    list_move_last(&worker->unannounced, &connection->siblings);
    (void)MHD_add_connection(worker->daemons[has_tls ? SOURCE_TLS : SOURCE_PLAIN], connection->fd,
                             &peer, sizeof peer);
}

/* One that is still unannounced after MHD_run has failed, and the library has closed its socket. */
static void free_failed_unannounced(struct worker *worker)
{
    for (struct list *at = worker->unannounced.next, *next; at != &worker->unannounced; at = next) {
        next = at->next;
        free_connection(worker, OWNER_OF(at, struct connection, siblings));
    }
}

static void resume(struct worker *worker, struct connection *connection)
{
    connection_enter(connection, PHASE_COMPLETE);
    MHD_resume_connection(connection->http);
    /* A write that outlasted the grace period still gets to say that it is done. */
    if (worker->gives_up_at_ms != 0 && worker->gives_up_at_ms < clock_steady_ms() + 1000)
        worker->gives_up_at_ms = clock_steady_ms() + 1000;
}

static void empty_inbox(struct worker *worker)
{
    pthread_mutex_lock(&worker->loop.mutex);
    struct connection *next = worker->loop.inbox;
    worker->loop.inbox = NULL;
    if (worker->loop.is_asked_to_stop && worker->gives_up_at_ms == 0)
        worker->gives_up_at_ms = clock_steady_ms() + WORKER_GRACE_MS;
    pthread_mutex_unlock(&worker->loop.mutex);

    while (next != NULL) {
        struct connection *connection = next;
        next = connection->next_in_inbox;
        if (connection->http == NULL)
            start_connection(worker, connection);
        else
            resume(worker, connection);
    }
}

static void review_connections(struct worker *worker)
{
    int64_t now_ms = clock_steady_ms();
    wakeup_clear(worker->polled[SOURCE_TIMER].fd);
    for (struct list *at = worker->connections.next; at != &worker->connections; at = at->next)
        timeout_review(OWNER_OF(at, struct connection, siblings), worker->polled[SOURCE_WATCH].fd,
                       now_ms);
}

/* Stopping the library with a suspended connection aborts the process, so those are always waited
 * for. A client that has only just connected is about to ask something. */
static bool is_finished(const struct worker *worker)
{
    if (worker->gives_up_at_ms == 0)
        return false;
    bool is_patient = clock_steady_ms() < worker->gives_up_at_ms;
    for (struct list *at = worker->connections.next; at != &worker->connections; at = at->next) {
        const struct connection *each = OWNER_OF(at, struct connection, siblings);
        bool is_open = each->phase != PHASE_QUIET || (each->owes_request && each->has_new_wait);
        if (each->phase == PHASE_SUSPENDED || (is_open && is_patient))
            return false;
    }
    return true;
}

static void wake(void *context)
{
    const struct event_loop *loop = context;
    wakeup_signal(loop->wakeup);
}

/* How long poll may wait: until the first deadline of a check that lacks a lease, or for ever. */
static int patience_ms(const struct check_waits *waits)
{
    return waits->due_ms == INT64_MAX ? -1 : (int)greater(waits->due_ms - clock_steady_ms(), 0);
}

static void run(void *context)
{
    struct worker *worker = context;
    const struct pollfd *polled = worker->polled;
    struct check_waits *waits = &worker->loop.lease_waits;
    bool has_work = false;

    *waits = (struct check_waits){worker->server_context->host.checks, wake, dispatch_retry,
                                  .context = &worker->loop};
    check_waits_init(waits);
    while (!is_finished(worker)) {
        (void)poll(worker->polled, SOURCE_COUNT, has_work ? 0 : patience_ms(waits));
        if (polled[SOURCE_WATCH].revents != 0)
            timeout_notice_input(polled[SOURCE_WATCH].fd);
        if (polled[SOURCE_INBOX].revents != 0 || patience_ms(waits) == 0) {
            /* Cleared first, so that news which comes during the review leads to another. */
            wakeup_clear(worker->loop.wakeup);
            check_waits_review(waits, clock_steady_ms());
            empty_inbox(worker);
        }

        has_work = false;
        for (size_t i = 0; i < DAEMON_COUNT && worker->daemons[i] != NULL; i++) {
            (void)MHD_run(worker->daemons[i]);
            /* It has no timeouts of its own, so one means work that no socket will announce. */
            has_work |=
                MHD_get_timeout(worker->daemons[i], &(MHD_UNSIGNED_LONG_LONG){0}) == MHD_YES;
        }
        free_failed_unannounced(worker);
        if (polled[SOURCE_TIMER].revents != 0)
            review_connections(worker);
    }
}

static enum quota_status open_sources(struct worker *worker, struct quota_error *err)
{
    struct pollfd *polled = worker->polled;
    size_t daemon_count = worker->server_context->options->tls_cert == NULL ? 1 : DAEMON_COUNT;

    for (size_t i = 0; i < daemon_count; i++) {
        TRY(http_start(i == SOURCE_TLS, on_connection, worker, &worker->daemons[i], err));
        polled[i].fd = MHD_get_daemon_info(worker->daemons[i], MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    }
    TRY(wakeup_open(&polled[SOURCE_INBOX].fd, err));
    worker->loop.wakeup = polled[SOURCE_INBOX].fd;
    polled[SOURCE_WATCH].fd = epoll_create1(EPOLL_CLOEXEC);
    if (polled[SOURCE_WATCH].fd < 0)
        return system_fail(err, errno, "cannot make an epoll set");

    struct timespec period = {.tv_nsec = TIMEOUT_REVIEW_MS * NS_PER_MS};
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    polled[SOURCE_TIMER].fd = timer;
    if (timer < 0 || timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL) != 0)
        return system_fail(err, errno, "cannot make a timer");
    return QUOTA_OK;
}

enum quota_status worker_start(struct server_context *server_context, struct worker **out,
                               struct quota_error *err)
{
    *out = NULL;
    struct worker *worker = malloc(sizeof *worker);
    if (worker == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *worker = (struct worker){.server_context = server_context,
                              .loop.thread = {"network", PRIORITY_NETWORK, run, .context = worker},
                              .loop.mutex = PTHREAD_MUTEX_INITIALIZER};
    list_init(&worker->connections);
    list_init(&worker->unannounced);
    list_init(&worker->loop.large_replies);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        worker->polled[i] = (struct pollfd){.fd = -1, .events = POLLIN};

    enum quota_status status = open_sources(worker, err);
    if (status == QUOTA_OK)
        status = thread_start(&worker->loop.thread, err);
    if (status == QUOTA_OK)
        *out = worker;
    else
        worker_destroy(worker);
    return status;
}

void worker_ask_to_stop(struct worker *worker)
{
    if (worker == NULL)
        return;
    pthread_mutex_lock(&worker->loop.mutex);
    worker->loop.is_asked_to_stop = true;
    wakeup_signal(worker->loop.wakeup);
    pthread_mutex_unlock(&worker->loop.mutex);
}

void worker_destroy(struct worker *worker)
{
    if (worker == NULL)
        return;
    thread_join(&worker->loop.thread);
    for (size_t i = 0; i < DAEMON_COUNT && worker->daemons[i] != NULL; i++)
        MHD_stop_daemon(worker->daemons[i]);
    for (size_t i = DAEMON_COUNT; i < SOURCE_COUNT; i++)
        system_close(worker->polled[i].fd);
    shared_ref_release(worker->loop.tokens);
    free(worker);
}
