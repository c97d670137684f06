/* A network thread: one epoll set, an inbox, timers, and the checks that wait for a lease. Each
 * protocol that the server listens for has a frontend on each thread, which serves its connections.
 * Only that thread may call these functions, unless a comment says otherwise. */
#ifndef SERVER_NET_EVENT_LOOP_H
#define SERVER_NET_EVENT_LOOP_H

#include "api/check/service.h"
#include "quota/base/tree.h"
#include "server/os/thread.h"
#include "server/server_context.h"

/* How long open requests have to finish, once the server is stopping. */
#define EVENT_LOOP_GRACE_MS 5000
#define EVENT_LOOP_REVIEW_MS 250
/* A body, or a reply, earns a second beyond --request-timeout for each of these. */
#define EVENT_LOOP_BYTES_PER_SEC 65536

struct event_loop;

/* One protocol on one thread. It is the first field of whatever the protocol keeps there. */
struct frontend {
    const struct frontend_type *type;
    struct event_loop *loop;
    bool has_work; /* `run` is due, and the loop does not sleep until it has been called */
};

struct frontend_type {
    size_t size;
    /* Sets up a zeroed frontend before its thread starts. `close` follows even a failure. */
    enum quota_status (*open)(struct frontend *frontend, struct quota_error *err);
    /* Takes over a new socket, and calls event_loop_count_closed once it is done with it. */
    void (*adopt)(struct frontend *frontend, int fd, bool is_unix);
    /* Called after a turn's events, tasks and timers, so this is where connections are freed. */
    void (*run)(struct frontend *frontend);
    /* Called every EVENT_LOOP_REVIEW_MS, to end the connections of clients that are too slow. */
    void (*review)(struct frontend *frontend, int64_t now_ms);
    /* Whether a thread that is stopping must go on. It is patient during the grace period. */
    bool (*is_busy)(const struct frontend *frontend, bool is_patient);
    /* Closes the connections that are left. */
    void (*close)(struct frontend *frontend);
    /* Tells the client of a socket without TLS that the server is full. The acceptor calls it. */
    void (*turn_away)(int fd, const char *why);
};

/* What a descriptor in the epoll set points to. */
struct event_source {
    void (*on_ready)(struct event_source *source);
};

struct event_task {
    void (*run)(struct event_task *task);
    struct event_task *next;
};

struct event_timer {
    void (*run)(struct event_timer *timer);
    int64_t at_ms; /* by the steady clock; 0 while it is not set */
    struct tree_node node;
};

struct event_loop {
    struct server_context *server_context;
    struct thread thread;
    struct frontend *frontends[PROTOCOL_COUNT]; /* NULL for a protocol with no listener */
    struct shared_version *tokens;
    struct check_waits lease_waits;
    struct tree timers;
    int epoll;
    bool has_more_events; /* more descriptors may be ready than this turn has heard of */
    struct event_timer review;
    int64_t gives_up_at_ms; /* 0 until it is stopping */
    _Atomic int64_t connection_count;

    int wakeup;
    struct event_source wakeup_source;
    bool is_woken;
    pthread_mutex_t mutex;    /* guards the rest */
    struct event_task *inbox; /* the latest first */
    bool is_asked_to_stop;
};

/* These three are for the thread that owns the loop. `types` has one for each protocol. The caller
 * owns *out, which is NULL after a failure. */
enum quota_status event_loop_start(struct server_context *server_context,
                                   const struct frontend_type *const *types,
                                   struct event_loop **out, struct quota_error *err);

/* Tells it to end when its open requests have. Give it no connection afterwards. Accepts NULL. */
void event_loop_ask_to_stop(struct event_loop *loop);

/* Waits for the end that was asked for, and closes the connections that are left. Accepts NULL. */
void event_loop_destroy(struct event_loop *loop);

/* Takes over a socket that was just accepted at this address. Any thread may call it. */
void event_loop_adopt(struct event_loop *loop, int fd, const struct address *address);

void event_loop_count_closed(struct event_loop *loop);

/* Has the loop's thread run a task. Any thread may call it, and must leave the task alone after. */
void event_loop_post(struct event_loop *loop, struct event_task *task);

/* epoll_ctl on the loop's set, which is level-triggered. Returns false, with errno, if it fails. */
bool event_loop_watch(struct event_loop *loop, int operation, int fd, uint32_t events,
                      struct event_source *source);

/* Runs a timer that is not set, once, at that time or soon after. */
void event_loop_set_timer(struct event_loop *loop, struct event_timer *timer, int64_t at_ms);

/* Accepts a timer that is not set. */
void event_loop_cancel_timer(struct event_loop *loop, struct event_timer *timer);

/* Keeps a check that lacks a lease, for at most --redis-timeout from when it was first tried. */
void event_loop_await_lease(struct event_loop *loop, struct check_progress *progress,
                            int64_t started_ns, check_retry_fn *retry);

/* Whether a client has taken too long over a request or a reply, of which it has moved so much. */
bool event_loop_is_overdue(const struct event_loop *loop, int64_t waited_ms, size_t bytes);

#endif
