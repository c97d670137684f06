/* This node's lease in etcd, which its keys last as long as. A thread of its own renews it, so that
 * no slow disk or long write lets it lapse. Any thread may read it. */
#ifndef SERVER_ETCD_SESSION_H
#define SERVER_ETCD_SESSION_H

#include "server/etcd/client.h"
#include "server/jobs/chore.h"

/* A dead primary is noticed after this long. It leaves time for a renewal to wait out one member of
 * etcd that hangs. */
#define SESSION_TTL_S 5

struct session {
    struct etcd_client *client;
    struct chore renewer;
    int64_t renew_at_ms;
    _Atomic int64_t lease;      /* 0 while there is none */
    _Atomic int64_t expires_ms; /* by the steady clock: etcd keeps the lease at least until then */
    atomic_bool has_tried;      /* the first request for a lease has ended, well or not */

    pthread_mutex_t mutex;
    struct quota_error error; /* of the last attempt, or "" */
};

/* Takes a zeroed session, which session_close accepts even after a failure. */
enum quota_status session_open(struct session *session, const struct options *options,
                               struct quota_error *err);
enum quota_status session_start(struct session *session, struct quota_error *err);

/* Fails, with the reason, unless the lease is known to be alive. */
enum quota_status session_check(struct session *session, struct quota_error *err);

/* Stops renewing, and ends the lease at once through a client of the caller's. */
void session_revoke(struct session *session, struct etcd_client *client);

void session_close(struct session *session);

#endif
