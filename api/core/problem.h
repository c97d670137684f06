/* Errors as RFC 9457 problem details. */
#ifndef API_CORE_PROBLEM_H
#define API_CORE_PROBLEM_H

#include "api/core/reply.h"
#include "quota/base/status.h"

/* HTTP status, its title, and the `code` that a program can branch on. */
/* clang-format off */
#define PROBLEMS(X)                                                                \
    X(FOLLOWER,     307, "Temporary Redirect",    "follower")                      \
    X(INVALID,      400, "Bad Request",           "invalid")                       \
    X(UNAUTHORIZED, 401, "Unauthorized",          "unauthorized")                  \
    X(FORBIDDEN,    403, "Forbidden",             "forbidden")                     \
    X(NOT_FOUND,    404, "Not Found",             "not_found")                     \
    X(WRONG_METHOD, 405, "Method Not Allowed",    "wrong_method")                  \
    X(TIMEOUT,      408, "Request Timeout",       "timeout")                       \
    X(CONFLICT,     409, "Conflict",              "conflict")                      \
    X(FULL,         409, "Conflict",              "full")                          \
    X(STALE,        412, "Precondition Failed",   "stale")                         \
    X(TOO_LARGE,    413, "Content Too Large",     "too_large")                     \
    X(LONG_URL,     414, "URI Too Long",          "url_too_long")                  \
    X(LARGE_HEAD,   431, "Headers Too Large",     "headers_too_large")             \
    X(SYSTEM,       500, "Internal Server Error", "system")                        \
    X(BUSY,         503, "Service Unavailable",   "busy")                          \
    X(NO_PRIMARY,   503, "Service Unavailable",   "no_primary")                    \
    X(UNACKNOWLEDGED, 503, "Service Unavailable", "unacknowledged")                \
    X(NOMEM,        503, "Service Unavailable",   "no_memory")                     \
    X(STORAGE,      503, "Service Unavailable",   "storage")
/* clang-format on */

#define AS_ENUM(id, ...) PROBLEM_##id,
enum problem { PROBLEMS(AS_ENUM) PROBLEM_COUNT };
#undef AS_ENUM

/* Replaces whatever the reply held, headers included. A 503 gets `Retry-After`. */
__attribute__((format(printf, 3, 4))) void problem_reply(struct reply *reply, enum problem problem,
                                                         const char *format, ...);

/* The same, for a failure from any layer. */
void problem_from_status(struct reply *reply, enum quota_status status,
                         const struct quota_error *err);

#endif
