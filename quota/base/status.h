/* How every layer reports failure: a code to branch on and a sentence for a person. */
#ifndef QUOTA_BASE_STATUS_H
#define QUOTA_BASE_STATUS_H

/* clang-format off */
#define QUOTA_STATUSES(X)       \
    X(OK,        "ok")          \
    X(INVALID,   "invalid")     \
    X(NOT_FOUND, "not_found")   \
    X(CONFLICT,  "conflict")    \
    X(STALE,     "stale")       \
    X(FULL,      "full")        \
    X(NOMEM,     "no_memory")   \
    X(STORAGE,   "storage")     \
    X(SYSTEM,    "system")      \
    X(FORBIDDEN, "forbidden")
/* clang-format on */

#define AS_ENUM(id, slug) QUOTA_##id,
enum quota_status { QUOTA_STATUSES(AS_ENUM) };
#undef AS_ENUM

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct quota_error {
    char message[1024];
};

const char *quota_status_slug(enum quota_status status);

/* Formats the reason into err. Whatever the arguments hold, the message is valid UTF-8 with no
 * control characters. An argument may be err->message itself, to add context to it. */
__attribute__((cold, format(printf, 2, 3))) void quota_describe(struct quota_error *err,
                                                                const char *format, ...);

/* Describes the failure and yields status. A macro, so that analysers see what is returned. */
#define quota_fail(err, status, ...) (quota_describe((err), __VA_ARGS__), (status))

/* Returns the status of a call that failed. Only for a function that has nothing to release. */
#define TRY(call)                         \
    do {                                  \
        enum quota_status tried = (call); \
        if (tried != QUOTA_OK)            \
            return tried;                 \
    } while (0)

#endif
