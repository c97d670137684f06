#include "server/os/log.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "server/os/clock.h"
#include "server/os/thread.h"

#define PENDING_BYTES 65536
#define LINE_BYTES PIPE_BUF
#define REPEAT_MS 60000
#define FAULTS_PER_EVENT 8
#define CLOSE_WAIT_MS 1000

const char *const log_level_names[LOG_LEVEL_COUNT] = {"debug", "info", "warn", "error"};
const char *const log_format_names[LOG_FORMAT_COUNT] = {"text", "json"};

#define AS_ROW(name, level, is_rate_limited) {#name, LOG_##level, is_rate_limited},
static const struct {
    const char *name;
    enum log_level level;
    bool is_rate_limited;
} events[EVENT_COUNT] = {LOG_EVENTS(AS_ROW)};

/* A rate-limited line that was written lately. */
struct fault {
    uint64_t digest;
    int64_t quiet_until_ms;
};

static struct {
    _Atomic int threshold;
    enum log_format format;
    int fd;
    struct thread writer;

    pthread_mutex_t mutex; /* guards the rest, and is never held while writing */
    pthread_cond_t changed;
    char pending[PENDING_BYTES];
    size_t length;
    int64_t dropped;
    bool is_closing, is_drained;
    struct fault faults[EVENT_COUNT][FAULTS_PER_EVENT];
    int64_t suppressed[EVENT_COUNT];
} logger = {.threshold = LOG_LEVEL_COUNT,
            .mutex = PTHREAD_MUTEX_INITIALIZER,
            .changed = PTHREAD_COND_INITIALIZER};

/* quota_describe has already replaced control characters and broken UTF-8. */
static void escape(const char *message, char *out)
{
    for (; *message != '\0'; message++) {
        if (*message == '"' || *message == '\\')
            *out++ = '\\';
        *out++ = *message;
    }
    *out = '\0';
}

static size_t format_line(enum log_event event, const struct quota_error *what, int64_t suppressed,
                          char line[LINE_BYTES])
{
    bool is_json = logger.format == LOG_JSON;
    char time[INSTANT_SIZE];
    char message[2 * sizeof what->message];
    char count[48] = "";

    instant_format(clock_wall_ns() / NS_PER_MS, time);
    escape(what->message, message);
    if (suppressed > 0)
        (void)snprintf(count, sizeof count, "%s%" PRId64,
                       is_json ? ",\"suppressed\":" : " suppressed=", suppressed);
    return (size_t)snprintf(
        line, LINE_BYTES,
        is_json ? "{\"time\":\"%s\",\"level\":\"%s\",\"event\":\"%s\",\"message\":\"%s\"%s}\n"
                : "time=%s level=%s event=%s message=\"%s\"%s\n",
        time, log_level_names[events[event].level], events[event].name, message, count);
}

/* Waits out a full pipe, and gives up on a broken one. */
static void write_fully(const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t count = write(logger.fd, bytes, length);
        if (count >= 0) {
            bytes += count;
            length -= (size_t)count;
        } else if (errno == EAGAIN) {
            (void)poll(&(struct pollfd){.fd = logger.fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

static void run_writer(void *context)
{
    char batch[PENDING_BYTES + LINE_BYTES];

    (void)context;
    pthread_mutex_lock(&logger.mutex);
    while (logger.length > 0 || !logger.is_closing) {
        if (logger.length == 0) {
            pthread_cond_wait(&logger.changed, &logger.mutex);
            continue;
        }
        size_t length = logger.length;
        memcpy(batch, logger.pending, length);
        if (logger.dropped > 0) {
            struct quota_error what;
            quota_describe(&what, "%" PRId64 " lines were lost while standard error was blocked",
                           logger.dropped);
            length += format_line(EVENT_lines_dropped, &what, 0, batch + length);
        }
        logger.length = 0;
        logger.dropped = 0;
        pthread_mutex_unlock(&logger.mutex);
        write_fully(batch, length);
        pthread_mutex_lock(&logger.mutex);
    }
    logger.is_drained = true;
    pthread_cond_broadcast(&logger.changed);
    pthread_mutex_unlock(&logger.mutex);
}

enum quota_status log_open(int fd, enum log_level level, enum log_format format,
                           struct quota_error *err)
{
    logger.fd = fd;
    logger.format = format;
    logger.is_closing = logger.is_drained = false;
    memset(logger.faults, 0, sizeof logger.faults);
    memset(logger.suppressed, 0, sizeof logger.suppressed);
    logger.writer = (struct thread){.name = "log", .priority = PRIORITY_NETWORK, .run = run_writer};
    enum quota_status status = thread_start(&logger.writer, err);
    if (status == QUOTA_OK)
        atomic_store(&logger.threshold, (int)level);
    return status;
}

void log_close(void)
{
    atomic_store(&logger.threshold, LOG_LEVEL_COUNT);
    pthread_mutex_lock(&logger.mutex);
    logger.is_closing = true;
    pthread_cond_broadcast(&logger.changed);
    while (!logger.is_drained && thread_wait(&logger.changed, &logger.mutex, CLOSE_WAIT_MS)) {
    }
    bool is_drained = logger.is_drained;
    pthread_mutex_unlock(&logger.mutex);
    /* A writer that is stuck ends with the process. */
    if (is_drained)
        thread_join(&logger.writer);
}

/* Whether a fault should be written: it was not in the last minute, and its event has a place left
 * for that minute. The places bound the log even when clients choose the words. */
static bool is_due(enum log_event event, const char *message)
{
    uint64_t digest = XXH3_64bits(message, strlen(message));
    int64_t now_ms = clock_steady_ms();
    struct fault *vacant = NULL;

    for (size_t i = 0; i < FAULTS_PER_EVENT; i++) {
        struct fault *fault = &logger.faults[event][i];
        if (fault->quiet_until_ms <= now_ms)
            vacant = fault;
        else if (fault->digest == digest)
            return false;
    }
    if (vacant != NULL)
        *vacant = (struct fault){digest, now_ms + REPEAT_MS};
    return vacant != NULL;
}

static void append(enum log_event event, const struct quota_error *what)
{
    assert(pthread_mutex_trylock(&logger.mutex) == EBUSY);
    char line[LINE_BYTES];
    size_t length = format_line(event, what, logger.suppressed[event], line);

    logger.suppressed[event] = 0;
    if (length > PENDING_BYTES - logger.length) {
        logger.dropped++;
        return;
    }
    memcpy(logger.pending + logger.length, line, length);
    logger.length += length;
    pthread_cond_broadcast(&logger.changed);
}

void log_write(enum log_event event, const char *format, ...)
{
    if ((int)events[event].level < atomic_load(&logger.threshold))
        return;

    struct quota_error what;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(what.message, sizeof what.message, format, arguments);
    va_end(arguments);
    quota_describe(&what, "%s", what.message);

    pthread_mutex_lock(&logger.mutex);
    if (!events[event].is_rate_limited || is_due(event, what.message))
        append(event, &what);
    else
        logger.suppressed[event]++;
    pthread_mutex_unlock(&logger.mutex);
}
