#include "server/http/linger.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "server/os/clock.h"
#include "server/os/system.h"
#include "server/os/thread.h"
#include "server/os/wakeup.h"

#define LINGER_MS 2000
#define DEADLINE_STEP_MS 250

struct leaver {
    int fd;
    int64_t until_ms;
};

struct lingerer {
    struct thread thread;
    int wakeup;
    pthread_mutex_t mutex;
    /* Others only append, so the thread may use those it has counted without the mutex. */
    struct leaver leavers[LINGER_MAX_SOCKETS];
    size_t count;
    bool is_stopping;
};

/* Discards some input, and says whether more may come. */
static bool discard(int fd)
{
    char bytes[65536];
    ssize_t count = recv(fd, bytes, sizeof bytes, 0);
    return count > 0 || (count < 0 && errno == EAGAIN);
}

static void forget(struct lingerer *linger, size_t index)
{
    system_close(linger->leavers[index].fd);
    pthread_mutex_lock(&linger->mutex);
    linger->leavers[index] = linger->leavers[--linger->count];
    pthread_mutex_unlock(&linger->mutex);
}

static void attend(struct lingerer *linger, size_t count)
{
    struct pollfd polled[LINGER_MAX_SOCKETS + 1];
    for (size_t i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = linger->leavers[i].fd, .events = POLLIN};
    polled[count] = (struct pollfd){.fd = linger->wakeup, .events = POLLIN};
    (void)poll(polled, count + 1, count > 0 ? DEADLINE_STEP_MS : -1);

    int64_t now_ms = clock_steady_ms();
    if (polled[count].revents != 0)
        wakeup_clear(linger->wakeup);
    for (size_t i = count; i-- > 0;) {
        if ((polled[i].revents != 0 && !discard(polled[i].fd)) ||
            now_ms >= linger->leavers[i].until_ms)
            forget(linger, i);
    }
}

static void run(void *context)
{
    struct lingerer *linger = context;
    for (;;) {
        pthread_mutex_lock(&linger->mutex);
        size_t count = linger->count;
        bool is_stopping = linger->is_stopping;
        pthread_mutex_unlock(&linger->mutex);
        if (is_stopping)
            return;
        attend(linger, count);
    }
}

enum quota_status linger_start(struct lingerer **out, struct quota_error *err)
{
    *out = NULL;
    struct lingerer *linger = malloc(sizeof *linger);
    if (linger == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *linger = (struct lingerer){
        .thread = {"linger", PRIORITY_BACKGROUND, run, .context = linger},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    enum quota_status status = wakeup_open(&linger->wakeup, err);
    if (status == QUOTA_OK)
        status = thread_start(&linger->thread, err);
    if (status == QUOTA_OK)
        *out = linger;
    else
        linger_stop(linger);
    return status;
}

void linger_stop(struct lingerer *linger)
{
    if (linger == NULL)
        return;
    pthread_mutex_lock(&linger->mutex);
    linger->is_stopping = true;
    pthread_mutex_unlock(&linger->mutex);
    wakeup_signal(linger->wakeup);
    thread_join(&linger->thread);
    while (linger->count > 0)
        forget(linger, 0);
    system_close(linger->wakeup);
    free(linger);
}

void linger_close(struct lingerer *linger, int fd)
{
    struct leaver leaver = {fd, clock_steady_ms() + LINGER_MS};
    (void)shutdown(fd, SHUT_WR);

    pthread_mutex_lock(&linger->mutex);
    bool has_room = linger->count < LINGER_MAX_SOCKETS;
    if (has_room)
        linger->leavers[linger->count++] = leaver;
    pthread_mutex_unlock(&linger->mutex);

    if (has_room) {
        wakeup_signal(linger->wakeup);
    } else {
        (void)discard(fd);
        system_close(fd);
    }
}
