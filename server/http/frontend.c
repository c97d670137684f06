#include "server/http/frontend.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "api/core/problem.h"
#include "server/http/http.h"
#include "server/http/response.h"
#include "server/http/timeout.h"
#include "server/os/system.h"

enum { DAEMON_PLAIN, DAEMON_TLS, DAEMON_COUNT };

struct http_frontend {
    struct frontend base;
    struct MHD_Daemon *daemons[DAEMON_COUNT]; /* the second is NULL without TLS */
    struct event_source daemon_source;
    int watch_fd; /* an epoll set of idle connections: see timeout.h */
    struct event_source watch_source;
    struct list connections;
    struct list unannounced; /* given to libmicrohttpd, which has yet to say that they started */
    struct list large_replies;
};

static void free_connection(struct connection *connection)
{
    list_remove(&connection->siblings);
    event_loop_count_closed(connection->loop);
    response_clear(connection);
    shared_ref_release(connection->certificate);
    free(connection);
}

/* libmicrohttpd 0.9 announces a connection within MHD_add_connection, and 1.0 in the next MHD_run,
 * so ours is found by its socket. They come in order, which makes the search short. */
static struct connection *find_unannounced(struct http_frontend *frontend,
                                           struct MHD_Connection *http)
{
    int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    for (struct list *at = frontend->unannounced.next;; at = at->next) {
        assert(at != &frontend->unannounced);
        struct connection *connection = OWNER_OF(at, struct connection, siblings);
        if (connection->fd == fd)
            return connection;
    }
}

static void on_connection(void *context, struct MHD_Connection *http, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http_frontend *frontend = context;
    struct connection *connection = *state;

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = connection = find_unannounced(frontend, http);
        connection->http = http;
        http_present_certificate(connection);
        list_move_last(&frontend->connections, &connection->siblings);
        return;
    }
    timeout_forget(connection, frontend->watch_fd);
    /* libmicrohttpd is about to close its descriptor, and a copy keeps the socket open. */
    int copy = connection->should_linger ? fcntl(connection->fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy >= 0)
        linger_close(&connection->server_context->linger, copy);
    free_connection(connection);
}

static void resume(struct event_task *task)
{
    struct connection *connection = OWNER_OF(task, struct connection, resumption);
    connection_enter(connection, PHASE_COMPLETE);
    MHD_resume_connection(connection->http);
    connection->loop->frontends[PROTOCOL_HTTP]->has_work = true;
}

static void adopt(struct frontend *base, int fd, bool is_unix)
{
    struct http_frontend *frontend = (struct http_frontend *)base;
    bool has_tls = frontend->daemons[DAEMON_TLS] != NULL && !is_unix;
    /* Nothing here uses the peer's address. */
    struct sockaddr peer = {.sa_family = AF_UNSPEC};
    struct connection *connection = malloc(sizeof *connection);

    if (connection == NULL) {
        system_close(fd);
        event_loop_count_closed(base->loop);
        return;
    }
    *connection = (struct connection){.server_context = base->loop->server_context,
                                      .loop = base->loop,
                                      .fd = fd,
                                      .is_unix = is_unix,
                                      .owes_request = true,
                                      .has_new_wait = true,
                                      .large_replies = &frontend->large_replies,
                                      .resumption.run = resume};
    list_init(&connection->siblings);
    list_move_last(&frontend->unannounced, &connection->siblings);
    (void)MHD_add_connection(frontend->daemons[has_tls ? DAEMON_TLS : DAEMON_PLAIN], fd, &peer,
                             sizeof peer);
    base->has_work = true;
}

/* One that is still unannounced after MHD_run has failed, and the library has closed its socket. */
static void free_failed_unannounced(struct http_frontend *frontend)
{
    struct list *head = &frontend->unannounced;
    for (struct list *at = head->next, *next; at != head; at = next) {
        next = at->next;
        free_connection(OWNER_OF(at, struct connection, siblings));
    }
}

static void note_events(struct event_source *source)
{
    OWNER_OF(source, struct http_frontend, daemon_source)->base.has_work = true;
}

static void notice_idle_input(struct event_source *source)
{
    timeout_notice_input(OWNER_OF(source, struct http_frontend, watch_source)->watch_fd);
}

static void run(struct frontend *base)
{
    struct http_frontend *frontend = (struct http_frontend *)base;

    if (base->loop->has_more_events)
        timeout_notice_input(frontend->watch_fd);
    for (size_t i = 0; i < DAEMON_COUNT && frontend->daemons[i] != NULL; i++) {
        (void)MHD_run(frontend->daemons[i]);
        /* It has no timeouts of its own, so one means work that no socket will announce. */
        base->has_work |=
            MHD_get_timeout(frontend->daemons[i], &(MHD_UNSIGNED_LONG_LONG){0}) == MHD_YES;
    }
    free_failed_unannounced(frontend);
}

static void review(struct frontend *base, int64_t now_ms)
{
    struct http_frontend *frontend = (struct http_frontend *)base;
    for (struct list *at = frontend->connections.next; at != &frontend->connections; at = at->next)
        timeout_review(OWNER_OF(at, struct connection, siblings), frontend->watch_fd, now_ms);
    base->has_work = true;
}

/* Stopping the library with a suspended connection aborts the process, so those are always waited
 * for. A client that has only just connected is about to ask something. */
static bool is_busy(const struct frontend *base, bool is_patient)
{
    const struct list *head = &((const struct http_frontend *)base)->connections;
    for (struct list *at = head->next; at != head; at = at->next) {
        const struct connection *each = OWNER_OF(at, struct connection, siblings);
        bool is_open = each->phase != PHASE_QUIET || (each->owes_request && each->has_new_wait);
        if (each->phase == PHASE_SUSPENDED || (is_open && is_patient))
            return true;
    }
    return false;
}

static enum quota_status open_frontend(struct frontend *base, struct quota_error *err)
{
    struct http_frontend *frontend = (struct http_frontend *)base;
    size_t count = base->loop->server_context->options->tls_cert == NULL ? 1 : DAEMON_COUNT;

    list_init(&frontend->connections);
    list_init(&frontend->unannounced);
    list_init(&frontend->large_replies);
    frontend->daemon_source.on_ready = note_events;
    frontend->watch_source.on_ready = notice_idle_input;
    frontend->watch_fd = epoll_create1(EPOLL_CLOEXEC);
    if (frontend->watch_fd < 0 || !event_loop_watch(base->loop, EPOLL_CTL_ADD, frontend->watch_fd,
                                                    EPOLLIN, &frontend->watch_source))
        return system_fail(err, errno, "cannot make an epoll set");

    for (size_t i = 0; i < count; i++) {
        TRY(http_start(i == DAEMON_TLS, on_connection, frontend, &frontend->daemons[i], err));
        int fd = MHD_get_daemon_info(frontend->daemons[i], MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
        if (!event_loop_watch(base->loop, EPOLL_CTL_ADD, fd, EPOLLIN, &frontend->daemon_source))
            return system_fail(err, errno, "cannot watch libmicrohttpd's sockets");
    }
    return QUOTA_OK;
}

static void close_frontend(struct frontend *base)
{
    struct http_frontend *frontend = (struct http_frontend *)base;
    for (size_t i = 0; i < DAEMON_COUNT && frontend->daemons[i] != NULL; i++)
        MHD_stop_daemon(frontend->daemons[i]);
    system_close(frontend->watch_fd);
}

static void turn_away(int fd, const char *why)
{
    struct reply reply = {0};
    problem_reply(&reply, PROBLEM_BUSY, "too many connections: %s", why);
    response_turn_away(fd, &reply);
    reply_clear(&reply);
}

const struct frontend_type http_frontend_type = {
    .size = sizeof(struct http_frontend),
    .open = open_frontend,
    .adopt = adopt,
    .run = run,
    .review = review,
    .is_busy = is_busy,
    .close = close_frontend,
    .turn_away = turn_away,
};
