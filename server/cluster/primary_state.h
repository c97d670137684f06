/* The state that the parts of a primary share: primary.c, its senders, its timer, its fence and its
 * waits. */
#ifndef SERVER_CLUSTER_PRIMARY_STATE_H
#define SERVER_CLUSTER_PRIMARY_STATE_H

#include <assert.h>
#include <errno.h>

#include "quota/base/breaker.h"
#include "quota/base/list.h"
#include "server/cluster/call.h"
#include "server/cluster/follower_progress.h"
#include "server/os/thread.h"
#include "server/server_context.h"
#include "storage/cluster/roster.h"

/* Why a primary takes no writes: another has replaced it, or it has lost its trail. See fence.h. */
enum fence { FENCE_NONE, FENCE_REPLACED, FENCE_EMPTY };

struct node {
    char id[NODE_ID_SIZE];
    char url[NODE_URL_SIZE]; /* "" for one that a promoted primary knows only by its id */
    int64_t key;             /* from its registration; 0 once it has left for another primary */
    struct follower_progress progress;
    struct tenure tenure;
    int64_t heard_ms; /* when it last registered or answered, in running time */
    int64_t clock_skew_ms;
    bool is_live; /* it has a lease in etcd */
    struct quota_error error;
    int64_t known_list_version; /* the version of the list of followers that it has */
    struct breaker polls;       /* open for a while after a poll times out */
    struct sender *sender;      /* NULL while it has no URL */
    bool is_untried;            /* it was known at the start, and no attempt has ended since */
    int64_t epoch_as_primary;   /* its epoch, if it last answered as our successor; else 0 */
};

struct primary {
    struct server_context *server_context;
    struct node_credentials *credentials;
    struct store *writer;
    int64_t full_reloads; /* the refresh's count when the head was last set */
    int64_t started_ms;
    _Atomic enum fence fence; /* changed under `mutex`, and read by checks without it */
    struct thread timer;      /* ends waits on time, and saves what the nodes have confirmed */

    /* If it is set, it is called under `mutex` when a node has confirmed more. */
    void (*on_progress)(void *context);
    void *progress_context;

    pthread_mutex_t saving; /* guards the roster; taken before `mutex` */
    struct roster *roster;

    pthread_mutex_t mutex; /* guards the rest, and the nodes; never held to wait for a node */
    pthread_cond_t timer_woken, attempt_ended;
    struct roster_self self;
    struct position head;                   /* what is in force here */
    int64_t identity;                       /* the cluster's; see audit_identity */
    struct node *nodes[NODE_MAX_FOLLOWERS]; /* by id; adding and removing also takes `saving` */
    _Atomic size_t count;
    int64_t list_version; /* rises when a node is added or removed, or its tenure changes */
    struct list waits;
    struct quota_error fence_reason;
    struct quota_error refusal; /* why the foreign node `refused_id` may not register */
    char refused_id[NODE_ID_SIZE];
    bool is_unsaved, is_stopping;
};

/* A mutex that is held cannot be taken again, even by its owner. */
#define ASSERT_LOCKED(mutex) assert(pthread_mutex_trylock(mutex) == EBUSY)

#endif
