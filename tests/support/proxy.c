#include "tests/support/proxy.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/support/wait.h"

#define MAX_LINKS 128
#define PIECE_BYTES 65536

enum side { SIDE_CLIENT, SIDE_TARGET, SIDE_COUNT };

/* One socket, and the piece that was read from it and is on its way to the other. */
struct end {
    int fd;
    size_t sent, length;
    int64_t due_ms;
    char piece[PIECE_BYTES];
};

struct link {
    struct end ends[SIDE_COUNT];
    bool is_stalled;
};

struct proxy {
    pthread_t thread;
    int listener, wakeup, port;
    char url[32];

    pthread_mutex_t mutex; /* guards the rest; the thread lets go of it only to wait */
    struct link *links[MAX_LINKS];
    enum proxy_mode mode;
    int target_port;
    int64_t delay_ms, connection_count;
    bool is_stopping;
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static void close_link(struct link **link)
{
    for (int side = 0; *link != NULL && side < SIDE_COUNT; side++)
        close((*link)->ends[side].fd);
    free(*link);
    *link = NULL;
}

static void accept_link(struct proxy *proxy)
{
    int client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC);
    if (client < 0)
        return;
    proxy->connection_count++;
    size_t slot = 0;
    while (slot < MAX_LINKS && proxy->links[slot] != NULL)
        slot++;
    struct link *link = slot < MAX_LINKS ? calloc(1, sizeof *link) : NULL;
    if (link == NULL) {
        close(client);
        return;
    }
    int target = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = loopback(proxy->target_port);
    link->ends[SIDE_CLIENT].fd = client;
    link->ends[SIDE_TARGET].fd = target;
    for (int side = 0; side < SIDE_COUNT; side++)
        setsockopt(link->ends[side].fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    proxy->links[slot] = link;
    if (proxy->mode == PROXY_CUT || proxy->target_port == 0 || target < 0 ||
        connect(target, (struct sockaddr *)&address, sizeof address) != 0)
        close_link(&proxy->links[slot]);
}

/* Moves what can be moved from one side without waiting. Returns false once the link has ended. */
static bool pump(const struct proxy *proxy, struct link *link, enum side side)
{
    struct end *from = &link->ends[side];

    if (from->sent == from->length) {
        ssize_t got = recv(from->fd, from->piece, PIECE_BYTES, MSG_DONTWAIT);
        if (got <= 0)
            return got < 0 && errno == EAGAIN;
        from->sent = 0;
        from->length = side == SIDE_TARGET && proxy->mode == PROXY_LOSE_REPLIES ? 0 : (size_t)got;
        from->due_ms = wait_now_ms() + proxy->delay_ms;
    }
    if (from->length == 0 || wait_now_ms() < from->due_ms)
        return true;
    ssize_t put = send(link->ends[!side].fd, from->piece + from->sent, from->length - from->sent,
                       MSG_DONTWAIT | MSG_NOSIGNAL);
    if (put < 0)
        return errno == EAGAIN;
    from->sent += (size_t)put;
    return true;
}

static void await_work(struct proxy *proxy)
{
    struct pollfd polled[2 + MAX_LINKS * SIDE_COUNT] = {{proxy->listener, POLLIN, 0},
                                                        {proxy->wakeup, POLLIN, 0}};
    nfds_t count = 2;
    bool holds_bytes = false;
    eventfd_t rings = 0;

    for (size_t i = 0; proxy->mode != PROXY_STALLED && i < MAX_LINKS; i++) {
        for (int side = 0;
             proxy->links[i] != NULL && !proxy->links[i]->is_stalled && side < SIDE_COUNT; side++) {
            const struct end *end = &proxy->links[i]->ends[side];
            if (end->sent < end->length)
                holds_bytes = true;
            else
                polled[count++] = (struct pollfd){end->fd, POLLIN, 0};
        }
    }
    pthread_mutex_unlock(&proxy->mutex);
    poll(polled, count, holds_bytes ? 1 : -1);
    eventfd_read(proxy->wakeup, &rings);
    pthread_mutex_lock(&proxy->mutex);
}

static void *run(void *context)
{
    struct proxy *proxy = context;

    pthread_mutex_lock(&proxy->mutex);
    while (!proxy->is_stopping) {
        accept_link(proxy);
        for (size_t i = 0; proxy->mode != PROXY_STALLED && i < MAX_LINKS; i++) {
            struct link *link = proxy->links[i];
            if (link != NULL && !link->is_stalled &&
                !(pump(proxy, link, SIDE_CLIENT) && pump(proxy, link, SIDE_TARGET)))
                close_link(&proxy->links[i]);
        }
        await_work(proxy);
    }
    pthread_mutex_unlock(&proxy->mutex);
    return NULL;
}

struct proxy *proxy_start(int target_port)
{
    struct proxy *proxy = test_allocated(malloc(sizeof *proxy));
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;

    *proxy =
        (struct proxy){.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                       .wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .target_port = target_port};
    if (proxy->listener < 0 || proxy->wakeup < 0 ||
        bind(proxy->listener, (struct sockaddr *)&address, size) != 0 ||
        listen(proxy->listener, MAX_LINKS) != 0 ||
        getsockname(proxy->listener, (struct sockaddr *)&address, &size) != 0)
        test_abort("the proxy cannot listen: errno %d", errno);
    proxy->port = ntohs(address.sin_port);
    snprintf(proxy->url, sizeof proxy->url, "http://127.0.0.1:%d", proxy->port);
    if (pthread_create(&proxy->thread, NULL, run, proxy) != 0)
        test_abort("the proxy cannot start its thread");
    return proxy;
}

static void unlock_and_wake(struct proxy *proxy)
{
    pthread_mutex_unlock(&proxy->mutex);
    eventfd_write(proxy->wakeup, 1);
}

void proxy_stop(struct proxy *proxy)
{
    if (proxy == NULL)
        return;
    proxy_set_mode(proxy, PROXY_CUT);
    pthread_mutex_lock(&proxy->mutex);
    proxy->is_stopping = true;
    unlock_and_wake(proxy);
    pthread_join(proxy->thread, NULL);
    close(proxy->listener);
    close(proxy->wakeup);
    free(proxy);
}

int proxy_port(const struct proxy *proxy)
{
    return proxy->port;
}

const char *proxy_url(const struct proxy *proxy)
{
    return proxy->url;
}

void proxy_set_mode(struct proxy *proxy, enum proxy_mode mode)
{
    pthread_mutex_lock(&proxy->mutex);
    proxy->mode = mode;
    for (size_t i = 0; i < MAX_LINKS; i++) {
        if (mode == PROXY_CUT)
            close_link(&proxy->links[i]);
        else if (proxy->links[i] != NULL)
            proxy->links[i]->is_stalled = false;
    }
    unlock_and_wake(proxy);
}

void proxy_stall_open(struct proxy *proxy)
{
    pthread_mutex_lock(&proxy->mutex);
    for (size_t i = 0; i < MAX_LINKS; i++) {
        if (proxy->links[i] != NULL)
            proxy->links[i]->is_stalled = true;
    }
    unlock_and_wake(proxy);
}

void proxy_set_delay(struct proxy *proxy, int64_t delay_ms)
{
    pthread_mutex_lock(&proxy->mutex);
    proxy->delay_ms = delay_ms;
    pthread_mutex_unlock(&proxy->mutex);
}

int64_t proxy_connection_count(struct proxy *proxy)
{
    pthread_mutex_lock(&proxy->mutex);
    int64_t count = proxy->connection_count;
    pthread_mutex_unlock(&proxy->mutex);
    return count;
}
