#include "server/net/acceptor.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "api/core/metrics.h"
#include "server/net/linger.h"
#include "server/os/system.h"

/* From one listener, before the others get a turn. */
#define ACCEPTS_AT_ONCE 256
#define PAUSE_MS 100
/* Descriptors that clients may not use up, so that the databases can always be opened. */
#define FILES_RESERVED (48 + LINGER_MAX_SOCKETS)
#define FILES_PER_THREAD 8

/* A TLS client is only hung up on: a handshake is too costly for a server that is already full. */
static void refuse(const struct acceptor *acceptor, const struct listener *listener, int fd,
                   const char *why)
{
    const struct server_context *server_context = acceptor->server_context;
    metrics_add(server_context->host.metrics, METRIC_refused_connections_total, 1);
    log_write(EVENT_overloaded, "connections are refused: %s", why);
    if (server_context->options->tls_cert == NULL || listener->address.is_unix)
        acceptor->types[listener->address.protocol]->turn_away(fd, why);
}

static void place(const struct acceptor *acceptor, const struct listener *listener, int fd)
{
    struct event_loop *least_busy = NULL;
    int64_t fewest = INT64_MAX;
    int64_t total = 0;

    for (int64_t i = 0; i < acceptor->server_context->options->threads; i++) {
        int64_t count = atomic_load(&acceptor->loops[i]->connection_count);
        total += count;
        if (count < fewest) {
            fewest = count;
            least_busy = acceptor->loops[i];
        }
    }
    if (total < acceptor->max_connections) {
        event_loop_adopt(least_busy, fd, &listener->address);
        return;
    }
    struct quota_error why;
    quota_describe(&why, "the server holds its limit of %" PRId64, acceptor->max_connections);
    refuse(acceptor, listener, fd, why.message);
    linger_close(&acceptor->server_context->linger, fd);
}

static int accept_one(const struct listener *listener)
{
    return accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

/* Returns 0 if a client was refused, or else why none could be accepted. */
static int refuse_with_spare(struct acceptor *acceptor, const struct listener *listener)
{
    system_close(acceptor->spare_fd);
    int fd = accept_one(listener);
    int code = fd < 0 ? errno : 0;
    if (fd >= 0)
        refuse(acceptor, listener, fd, "the server has run out of file descriptors");
    system_close(fd);
    acceptor->spare_fd = fcntl(listener->fd, F_DUPFD_CLOEXEC, 0);
    return code;
}

/* Returns false if the system is short of something, and trying again at once would only spin. */
static bool accept_waiting(struct acceptor *acceptor, const struct listener *listener)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int fd = accept_one(listener);
        int code = fd < 0 ? errno : 0;
        if (fd >= 0)
            place(acceptor, listener, fd);
        else if (code == EMFILE || code == ENFILE)
            code = refuse_with_spare(acceptor, listener);

        if (code == EAGAIN)
            break;
        if (code != 0 && code != ECONNABORTED && code != EINTR) {
            struct quota_error why;
            system_describe(&why, code, "cannot accept connections");
            log_write(EVENT_overloaded, "%s", why.message);
            return false;
        }
    }
    return true;
}

static void accept_some(void *context)
{
    struct acceptor *acceptor = context;
    size_t count = acceptor->server_context->options->listen.count;
    struct pollfd polled[OPTIONS_MAX_ADDRESSES + 1];

    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = acceptor->listeners[i].fd, .events = POLLIN};
    polled[count] = (struct pollfd){.fd = acceptor->chore.wakeup, .events = POLLIN};
    (void)poll(polled, count + 1, -1);
    for (size_t i = 0; i < count; i++) {
        if (polled[i].revents != 0 && !accept_waiting(acceptor, &acceptor->listeners[i]))
            (void)poll(&polled[count], 1, PAUSE_MS);
    }
}

static int64_t affordable_connections(const struct options *options)
{
    int64_t files = system_raise_file_limit();
    int64_t spare = files - FILES_RESERVED - FILES_PER_THREAD * options->threads;
    int64_t affordable = spare > files / 4 ? spare : files / 4;
    if (affordable >= options->max_connections)
        return options->max_connections;
    log_write(EVENT_file_limit_low,
              "the limit of %" PRId64 " open files leaves room for %" PRId64
              " connections, not %" PRId64 ": raise it with ulimit -n or LimitNOFILE",
              files, affordable, options->max_connections);
    return affordable;
}

enum quota_status acceptor_start(struct acceptor *acceptor, struct server_context *server_context,
                                 const struct listener *listeners,
                                 const struct frontend_type *const *types,
                                 struct event_loop *const *loops, struct quota_error *err)
{
    *acceptor = (struct acceptor){
        .server_context = server_context,
        .listeners = listeners,
        .types = types,
        .loops = loops,
        .max_connections = affordable_connections(server_context->options),
        .chore = {"acceptor", PRIORITY_NETWORK, 0, accept_some, .context = acceptor},
    };
    acceptor->spare_fd = fcntl(listeners->fd, F_DUPFD_CLOEXEC, 0);
    return chore_start(&acceptor->chore, err);
}

void acceptor_stop(struct acceptor *acceptor)
{
    if (acceptor->listeners == NULL)
        return;
    chore_stop(&acceptor->chore);
    for (size_t i = 0; i < acceptor->server_context->options->listen.count; i++)
        (void)accept_waiting(acceptor, &acceptor->listeners[i]);
    system_close(acceptor->spare_fd);
}
