/* The process's log: one line an event. Any thread may write, and none waits for the output. */
#ifndef SERVER_OS_LOG_H
#define SERVER_OS_LOG_H

#include <stddef.h>
#include <stdint.h>

#include "quota/base/status.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR, LOG_LEVEL_COUNT };
enum log_format { LOG_TEXT, LOG_JSON, LOG_FORMAT_COUNT };

extern const char *const log_level_names[LOG_LEVEL_COUNT];
extern const char *const log_format_names[LOG_FORMAT_COUNT];

/* Name, level, and whether clients can cause it without end, so that it is rate-limited. */
/* clang-format off */
#define LOG_EVENTS(X)                 \
    X(started,        INFO,  false)   \
    X(stopping,       INFO,  false)   \
    X(stopped,        INFO,  false)   \
    X(start_failed,   ERROR, false)   \
    X(insecure,       WARN,  false)   \
    X(file_limit_low, WARN,  false)   \
    X(clock_stepped,  WARN,  false)   \
    X(reread,         INFO,  false)   \
    X(reread_failed,  ERROR, false)   \
    X(changed,        INFO,  false)   \
    X(reloaded,       INFO,  false)   \
    X(reload_failed,  ERROR, false)   \
    X(rows_skipped,   WARN,  false)   \
    X(audit_head,     INFO,  false)   \
    X(audit_rewound,  WARN,  false)   \
    X(audit_tampered, ERROR, false)   \
    X(expiry_failed,  ERROR, false)   \
    X(balances_lost,  WARN,  false)   \
    X(save_failed,    ERROR, false)   \
    X(history_lost,   ERROR, false)   \
    X(history_failed, ERROR, false)   \
    X(recovered,      INFO,  false)   \
    X(node_joined,    INFO,  false)   \
    X(node_stopped,   INFO,  false)   \
    X(node_removed,   INFO,  false)   \
    X(node_failed,    WARN,  true)    \
    X(node_recovered, INFO,  false)   \
    X(node_refused,   ERROR, true)    \
    X(primary_failed, WARN,  false)   \
    X(rebuilt,        WARN,  false)   \
    X(fenced,         ERROR, false)   \
    X(promoted,       INFO,  false)   \
    X(demoted,        WARN,  false)   \
    X(following,      INFO,  false)   \
    X(no_primary,     WARN,  false)   \
    X(etcd_failed,    WARN,  true)    \
    X(etcd_up,        INFO,  false)   \
    X(poll_failed,    WARN,  true)    \
    X(redis_failed,   WARN,  true)    \
    X(redis_up,       INFO,  false)   \
    X(request,        DEBUG, false)   \
    X(request_failed, ERROR, true)    \
    X(request_denied, WARN,  true)    \
    X(overloaded,     WARN,  true)    \
    X(http,           DEBUG, false)   \
    X(lines_dropped,  WARN,  false)
/* clang-format on */

#define AS_ENUM(name, ...) EVENT_##name,
enum log_event { LOG_EVENTS(AS_ENUM) EVENT_COUNT };
#undef AS_ENUM

/* Starts the thread that writes to fd. Until then, and after log_close, events are discarded. */
enum quota_status log_open(int fd, enum log_level level, enum log_format format,
                           struct quota_error *err);

/* Stops the log, after waiting up to a second for the lines that are not yet written. */
void log_close(void);

/* The same message of a rate-limited event is written once a minute at most. */
__attribute__((format(printf, 2, 3))) void log_write(enum log_event event, const char *format, ...);

#endif
