#include "server/net/linger.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "server/os/clock.h"
#include "server/os/system.h"

#define LINGER_MS 2000
#define DEADLINE_STEP_MS 250

/* Discards some input, and says whether more may come. */
static bool discard(int fd)
{
    char bytes[65536];
    ssize_t count = recv(fd, bytes, sizeof bytes, 0);
    return count > 0 || (count < 0 && errno == EAGAIN);
}

static void forget(struct lingerer *linger, size_t index)
{
    system_close(linger->sockets[index].fd);
    pthread_mutex_lock(&linger->mutex);
    linger->sockets[index] = linger->sockets[--linger->count];
    pthread_mutex_unlock(&linger->mutex);
}

static void attend(void *context)
{
    struct lingerer *linger = context;
    struct pollfd polled[LINGER_MAX_SOCKETS + 1];

    pthread_mutex_lock(&linger->mutex);
    size_t count = linger->count;
    pthread_mutex_unlock(&linger->mutex);
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = linger->sockets[i].fd, .events = POLLIN};
    polled[count] = (struct pollfd){.fd = linger->chore.wakeup, .events = POLLIN};
    (void)poll(polled, count + 1, count > 0 ? DEADLINE_STEP_MS : -1);

    int64_t now_ms = clock_steady_ms();
    for (size_t i = count; i-- > 0;) {
        if ((polled[i].revents != 0 && !discard(polled[i].fd)) ||
            now_ms >= linger->sockets[i].until_ms)
            forget(linger, i);
    }
}

enum quota_status linger_start(struct lingerer *linger, struct quota_error *err)
{
    *linger =
        (struct lingerer){.chore = {"linger", PRIORITY_BACKGROUND, 0, attend, .context = linger},
                          .mutex = PTHREAD_MUTEX_INITIALIZER};
    return chore_start(&linger->chore, err);
}

void linger_stop(struct lingerer *linger)
{
    chore_stop(&linger->chore);
    while (linger->count > 0)
        forget(linger, 0);
}

void linger_close(struct lingerer *linger, int fd)
{
    struct closing_socket closing = {fd, clock_steady_ms() + LINGER_MS};
    (void)shutdown(fd, SHUT_WR);

    pthread_mutex_lock(&linger->mutex);
    bool has_room = linger->count < LINGER_MAX_SOCKETS;
    if (has_room)
        linger->sockets[linger->count++] = closing;
    pthread_mutex_unlock(&linger->mutex);

    if (has_room) {
        chore_hasten(&linger->chore);
    } else {
        (void)discard(fd);
        system_close(fd);
    }
}
