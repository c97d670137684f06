/* One client's connection and the request that is open on it. Its network thread alone uses it,
 * except that a lane has the request while the phase is PHASE_SUSPENDED. */
#ifndef SERVER_HTTP_CONNECTION_H
#define SERVER_HTTP_CONNECTION_H

#include <microhttpd.h>

#include "quota/base/list.h"
#include "server/auth/tokens.h"
#include "server/cluster/parked.h"
#include "server/jobs/lanes.h"
#include "server/net/event_loop.h"

enum phase {
    PHASE_QUIET,     /* no request has begun, as far as we can tell */
    PHASE_HEADERS,   /* the request line has come */
    PHASE_BODY,      /* the headers have come */
    PHASE_COMPLETE,  /* all of the request has come */
    PHASE_SUSPENDED, /* a lane is answering it, or it waits for a lease or a delay */
    PHASE_REPLYING,
    PHASE_CUT_OFF, /* we have said all that we will, and wait for libmicrohttpd to notice */
};

struct exchange {
    const struct route *route;
    const char *method;
    struct request request;
    struct identity caller;
    struct shared_version *tokens; /* held while the caller has a scope, which is theirs */
    struct buffer query;
    struct body body;
    size_t most_bytes;  /* that the body can have: as declared, or the route's limit if chunked */
    bool is_answered;   /* the reply is written, and any more of the body is discarded */
    int64_t started_ns; /* steady, when its handler was first run */
    struct event_timer delay;
    int64_t delay_ends_ms;
    struct job job;
    struct parked parked;
};

/* The last response, which is sent again if the next reply fits it. See response.c. */
struct kept_response {
    struct MHD_Response *response;
    struct text body;
    const char *content_type;
    time_t date;
    size_t header_count;
    struct {
        const char *name;
        const char *value; /* the response's own copy */
    } headers[REPLY_MAX_HEADERS];
};

struct connection {
    struct server_context *server_context;
    struct event_loop *loop;
    struct MHD_Connection *http;
    int fd;
    bool is_unix;
    bool should_linger;                 /* the client may still be sending when we close */
    struct shared_version *certificate; /* NULL without TLS */

    enum phase phase;
    /* For timeout.c. Serving a request only notes that a wait began, so that it reads no clock:
     * the next review sets waiting_since_ms. */
    bool has_new_wait; /* a new wait has begun since the last review */
    size_t wait_bytes; /* of the body received, or of the reply to send */
    bool owes_request; /* it has just connected, or sent part of a request line */
    bool is_watched;   /* it is in the epoll set for idle connections */
    int64_t waiting_since_ms;

    struct exchange exchange;
    struct reply reply;
    struct kept_response kept;
    size_t large_reply_bytes;   /* what the reply counts as, or 0. See response.c. */
    struct list *large_replies; /* the thread's connections with one, the longest unread first */
    struct list in_large_replies;

    struct list siblings;
    struct event_task resumption;
};

/* Starts a new wait, with a deadline of its own. */
static inline void connection_enter(struct connection *connection, enum phase phase)
{
    connection->phase = phase;
    connection->has_new_wait = true;
    connection->wait_bytes = 0;
}

/* Adds one to a counter. */
static inline void connection_count(const struct connection *connection, enum metric metric)
{
    metrics_add(connection->server_context->host.metrics, metric, 1);
}

/* Sets a complete request aside, from within exchange_advance. */
void connection_suspend(struct connection *connection);

/* Hands a suspended connection to its network thread, which resumes it. Any thread
 * may call it, once for each suspension, and must not touch the connection afterwards. It may come
 * before connection_suspend has returned. */
void connection_post(struct connection *connection);

/* Ends the connection without another word. */
void connection_cut_off(struct connection *connection);

#endif
