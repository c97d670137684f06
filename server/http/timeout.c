#include "server/http/timeout.h"

#include <assert.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "api/core/problem.h"
#include "server/http/response.h"

#define EVENTS_AT_ONCE 64

/* libmicrohttpd tells of a request only when its first line is whole, so we watch idle sockets for
 * a first byte ourselves. */
static void watch(struct connection *connection, int watch_fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = connection};
    connection->is_watched = epoll_ctl(watch_fd, EPOLL_CTL_ADD, connection->fd, &event) == 0;
}

void timeout_forget(struct connection *connection, int watch_fd)
{
    if (connection->is_watched)
        (void)epoll_ctl(watch_fd, EPOLL_CTL_DEL, connection->fd, NULL);
    connection->is_watched = false;
}

void timeout_notice_input(int watch_fd)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = EVENTS_AT_ONCE;

    while (count == EVENTS_AT_ONCE) {
        count = epoll_wait(watch_fd, events, EVENTS_AT_ONCE, 0);
        for (int i = 0; i < count; i++) {
            struct connection *connection = events[i].data.ptr;
            timeout_forget(connection, watch_fd);
            if (connection->phase == PHASE_QUIET)
                connection->owes_request = connection->has_new_wait = true;
        }
    }
}

/* libmicrohttpd polls edge-triggered and takes a short read for the last, so it misses a hang-up
 * that came with a client's last bytes. Shutting the reading half gives it a new edge. */
static void repeat_any_hang_up(int fd)
{
    char byte = 0;
    if (recv(fd, &byte, 1, MSG_PEEK) == 0)
        (void)shutdown(fd, SHUT_RD);
}

static void time_out(struct connection *connection)
{
    int64_t timeout_ms = connection->server_context->options->request_timeout_ms;

    if (connection->phase == PHASE_HEADERS)
        problem_reply(&connection->reply, PROBLEM_TIMEOUT,
                      "a request's headers must arrive within %" PRId64 " ms", timeout_ms);
    if (connection->phase == PHASE_BODY)
        problem_reply(&connection->reply, PROBLEM_TIMEOUT,
                      "a body must arrive within %" PRId64 " ms, and a second for each %d KiB",
                      timeout_ms, EVENT_LOOP_BYTES_PER_SEC / 1024);
    if (connection->phase == PHASE_HEADERS || connection->phase == PHASE_BODY)
        response_interrupt(connection);
    connection_cut_off(connection);
}

void timeout_review(struct connection *connection, int watch_fd, int64_t now_ms)
{
    enum phase phase = connection->phase;

    assert(thread_is_current(&connection->loop->thread));
    if (connection->has_new_wait) {
        connection->has_new_wait = false;
        connection->waiting_since_ms = now_ms;
        return;
    }
    if (phase == PHASE_COMPLETE || phase == PHASE_SUSPENDED || phase == PHASE_CUT_OFF)
        return;
    if (phase == PHASE_QUIET && !connection->owes_request) {
        if (!connection->is_watched) {
            response_clear(connection);
            watch(connection, watch_fd);
        }
        return;
    }
    if (event_loop_is_overdue(connection->loop, now_ms - connection->waiting_since_ms,
                              connection->wait_bytes))
        time_out(connection);
    else if (phase != PHASE_REPLYING)
        repeat_any_hang_up(connection->fd);
}
