/* What a handler is asked. All of it is borrowed from the host for the length of the call. */
#ifndef API_CORE_REQUEST_H
#define API_CORE_REQUEST_H

#include "api/core/host.h"
#include "api/core/identity.h"
#include "api/core/reply.h"
#include "quota/base/instant.h"

struct query;
struct continuation;
struct store;

/* clang-format off */
#define REQUEST_HEADERS(X)            \
    X(COMMENT,       "X-Comment")     \
    X(IF_MATCH,      "If-Match")      \
    X(IF_NONE_MATCH, "If-None-Match")
/* clang-format on */

#define AS_ENUM(id, name) HEADER_##id,
enum header { REQUEST_HEADERS(AS_ENUM) HEADER_COUNT };
#undef AS_ENUM

extern const char *const request_header_names[HEADER_COUNT];

struct request {
    const struct host *host;
    struct store *store;               /* the lane's own; NULL on the inline lane */
    int64_t now_ns;                    /* running time, read just before the handler runs */
    int64_t instant_ms;                /* the same, by the system's clock */
    const char *actor;                 /* the token's name, or "local" */
    enum role role;                    /* the token's */
    const struct token_scope *scope;   /* the token's; NULL if it has none */
    const char *peer;                  /* on a node's route, the client's IP address or "" */
    struct continuation *continuation; /* for the handler to fill in */

    struct text path;      /* not decoded, and without the query */
    struct text raw_query; /* not decoded, and without the `?` */
    struct text body;      /* need not end in a NUL */
    /* NULL for one that was not sent. Those of the inline lane have only find_header. */
    const char *headers[HEADER_COUNT];
    /* Says how many headers have the name, and sets *value to the last one's if there is any. */
    size_t (*find_header)(void *connection, struct text name, struct text *value);
    void *connection;

    /* Set by routes_run. */
    struct text tail;          /* the part of the path that `{...}` matched, not decoded */
    const struct query *query; /* NULL on a caller's route */
};

/* Writes to a reply that was just reset. After a failure that is replaced by a problem. */
typedef enum quota_status handler_fn(const struct request *request, struct reply *reply,
                                     struct quota_error *err);

/* Percent-decodes raw into out, which has room for raw.length bytes and a NUL. Refuses a broken
 * escape and `%00`. In a query, `+` is a space. */
enum quota_status request_decode(struct text raw, bool in_query, char *out,
                                 struct quota_error *err);

/* Reads the tail as a subject: `users/alice`, or `users%2Falice`. */
enum quota_status request_subject(const struct request *request, struct subject *out,
                                  struct quota_error *err);

#endif
