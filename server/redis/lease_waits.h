/* Checks that wait for a lease. A thread of their own ends those that run out of time, so that
 * nothing on the way to Redis, not even looking up a name, can make one wait longer. */
#ifndef SERVER_REDIS_LEASE_WAITS_H
#define SERVER_REDIS_LEASE_WAITS_H

#include "server/cluster/parked.h"
#include "server/os/thread.h"
#include "server/server_context.h"

struct lease_waits {
    const struct server_context *server_context;
    struct thread timer;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t stirred;
    struct list all;  /* by deadline */
    int64_t alarm_ms; /* when the timer will next look */
    bool is_stopping;
};

void lease_waits_init(struct lease_waits *waits, const struct server_context *server_context);
enum quota_status lease_waits_start(struct lease_waits *waits, struct quota_error *err);

/* Once no request is open. Accepts waits that were not started. */
void lease_waits_stop(struct lease_waits *waits);

/* Any thread may call it. The lease may have come already, so a review must follow. */
void lease_waits_add(struct lease_waits *waits, struct parked *parked);

/* Goes on with the requests whose leases have come or failed. For the thread that delivers them. */
void lease_waits_review(struct lease_waits *waits);

#endif
