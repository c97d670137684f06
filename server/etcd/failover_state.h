/* The state that the parts of failover share: failover.c, the election and the acknowledgements. */
#ifndef SERVER_ETCD_FAILOVER_STATE_H
#define SERVER_ETCD_FAILOVER_STATE_H

#include "server/etcd/roles.h"
#include "server/etcd/session.h"

struct failover {
    struct roles roles;
    struct session session;
    struct thread elector;
    atomic_bool is_stopping; /* no more writes are taken */
    atomic_bool gives_up;    /* calls to etcd are broken off */

    /* These are the elector's own. */
    struct keys keys;
    struct store *reader;
    struct candidate candidate;
    struct acknowledged before_election;
    struct live_node announced;
    int64_t announced_lease;
    char followed_url[NODE_URL_SIZE];
    int64_t read_at_ms;      /* when the keys are next read, unless there is cause sooner */
    int64_t in_touch_ms;     /* when it was last in touch with its primary, or is due to be */
    int64_t vacant_since_ms; /* 0 while there is a leader */
    int64_t led_since_ms;    /* when it first saw another's leader key, or 0 */
    int64_t stands_at_ms;    /* after resigning, it leaves the others time to be elected */
    bool may_promote;        /* --promote lasts only until there has been a primary */

    pthread_mutex_t mutex; /* guards the rest; taken after primary->mutex */
    pthread_cond_t woken;
    bool has_news;
    struct list writes; /* parked, and waiting to be acknowledged */
    bool takes_writes;  /* whether any more may be parked */
    struct etcd_status status;
    struct quota_error vacancy; /* why this follower has no primary */
};

#endif
