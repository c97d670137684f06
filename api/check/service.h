/* The one way from a protocol to the engine. It decides checks and settles, counts them, and keeps
 * the requests that wait for a lease from Redis. A protocol only reads checks and writes answers.
 * Any thread may call any function, unless its comment says otherwise. */
#ifndef API_CHECK_SERVICE_H
#define API_CHECK_SERVICE_H

#include <pthread.h>

#include "api/core/metrics.h"
#include "quota/base/list.h"
#include "quota/counting/top.h"
#include "quota/counting/totals.h"
#include "quota/engine/lease.h"
#include "quota/model/token_scope.h"

#define CHECK_OUTSIDE_SCOPE "the check is outside this token's scope, which /v1/whoami shows"

struct check_service_parts {
    struct engine *engine;
    struct metrics *metrics;
    struct top *top; /* NULL if top is off */
    /* Asks for check_service_merge to be called soon, by a thread that decides no checks. */
    void (*ask_for_merge)(void *context);
    void *context;
    struct totals *totals; /* NULL if history is off */
};

struct check_service;

/* Borrows the parts. The caller owns *out, which is NULL after a failure. */
enum quota_status check_service_create(struct check_service_parts parts, struct check_service **out,
                                       struct quota_error *err);

/* Accepts NULL. */
void check_service_destroy(struct check_service *service);

struct check_progress;

/* Tries a request again. It must free no progress, since the review reads them afterwards. */
typedef void check_retry_fn(struct check_progress *progress);

/* How far the checks of one request have got. It starts zeroed, and lasts from one try to the next.
 */
struct check_progress {
    size_t decided;
    bool lacks_lease; /* the next check was not decided: see check_waits_add */
    struct lease_wait wait;
    struct list in_waits;
    int64_t deadline_ms;
    check_retry_fn *retry;
};

/* Each is given the outcomes of a request in order, some at a time, to write the answers. */
typedef void decisions_fn(void *context, const struct check *checks,
                          const struct decision *decisions, size_t count);
typedef void settlements_fn(void *context, const struct settlement *settlements, size_t count);

/* Decides and counts the prepared checks from progress->decided on, until one lacks a lease.
 * `scope` is that of the caller's token, or NULL. A check outside it charges nothing, and its
 * decision has `is_outside_scope`: answer that with an error, CHECK_OUTSIDE_SCOPE. */
void check_service_decide(struct check_service *service, const struct token_scope *scope,
                          const struct check *checks, size_t count, int64_t now_ns,
                          struct check_progress *progress, decisions_fn *answer, void *context);

/* Gives the decision on a peek without counting it, unless it lacks a lease. */
void check_service_preview(struct check_service *service, const struct check *peek, int64_t now_ns,
                           struct check_progress *progress, struct decision *out);

/* A ticket whose check is outside the scope is answered like an unknown one. */
void check_service_settle(struct check_service *service, const struct token_scope *scope,
                          const struct settle *settles, size_t count, int64_t now_ns,
                          settlements_fn *answer, void *context);

/* Fails with QUOTA_FORBIDDEN for a caller with a scope, since a signal slows every tenant. A
 * protocol calls it before it takes a reading. */
enum quota_status check_service_admit_signal(const struct token_scope *scope,
                                             struct quota_error *err);

/* Moves what the threads have counted into top and the totals. */
void check_service_merge(struct check_service *service);

/* top_report, over all that has been decided so far. It fails if top is off. */
enum quota_status check_service_top(struct check_service *service, const struct top_query *query,
                                    int64_t now_ns, struct top_report *out,
                                    struct quota_error *err);

/* The requests of one network thread that wait for a lease. Only that thread may use them. It keeps
 * their deadlines itself, so nothing on the way to Redis can make a request wait longer. */
struct check_waits {
    struct check_service *service;
    /* Asks the thread to call check_waits_review. Any thread may call it. */
    void (*wake)(void *context);
    void *context;

    pthread_t owner;
    struct list requests;
    struct list in_service; /* while there are any */
    int64_t due_ms;         /* when to review without being woken; INT64_MAX for never */
};

/* Makes the calling thread the owner of waits whose first three fields are set. */
void check_waits_init(struct check_waits *waits);

/* Keeps a request that lacks a lease. From the deadline on it is decided on this node's share. */
void check_waits_add(struct check_waits *waits, struct check_progress *progress,
                     int64_t deadline_ms, check_retry_fn *retry);

/* Forgets a waiting request whose client has gone. A retry must not call it. */
void check_waits_remove(struct check_waits *waits, struct check_progress *progress);

/* Retries the requests whose leases have come or failed, or whose time is up. */
void check_waits_review(struct check_waits *waits, int64_t now_ms);

/* Wakes the threads that have waiting requests. Call it when leases may have come or failed. */
void check_service_wake_waits(struct check_service *service);

#endif
