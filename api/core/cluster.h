/* What the API needs to know of the other nodes, and to ask of them. A lone server is a primary
 * with no followers. */
#ifndef API_CORE_CLUSTER_H
#define API_CORE_CLUSTER_H

#include "api/cluster/node_address.h"
#include "storage/audit/audit.h"
#include "storage/cluster/tenure.h"

struct join;
struct push;
struct receipt;

/* How a follower stands with its primary. */
struct standing {
    struct position confirmed; /* on the primary's trail, and in force on the follower */
    bool is_online;            /* it answered the last attempt */
    bool has_failed; /* an attempt got no answer or an error, and no push got through since */
};

enum deletion_state { DELETION_STARTED, DELETION_SUCCESSFUL, DELETION_INELIGIBLE };

/* Of the deletion at an entry of the trail. It is never stored, so no failure can change it. */
static inline enum deletion_state standing_on_deletion(const struct standing *standing, int64_t id)
{
    if (standing->confirmed.id >= id)
        return DELETION_SUCCESSFUL;
    return standing->is_online && !standing->has_failed ? DELETION_STARTED : DELETION_INELIGIBLE;
}

struct node_view {
    char id[NODE_ID_SIZE];
    char url[NODE_URL_SIZE]; /* "" until it registers with this primary */
    struct standing standing;
    struct tenure tenure;
    bool is_live;          /* it has a lease in etcd */
    int64_t clock_skew_ms; /* how far its clock was ahead of the primary's, when it last answered */
    struct quota_error error; /* if it has failed */
};

struct cluster_view {
    int64_t revision;
    struct node_view *nodes; /* the followers by id, and none on a follower; the caller frees it */
    size_t count;
    struct quota_error refusal; /* of the last foreign node that has not been let in since; or "" */
};

/* In revisions. */
static inline int64_t cluster_lag(const struct cluster_view *view, const struct node_view *node)
{
    int64_t lag = view->revision - node->standing.confirmed.revision;
    return lag > 0 ? lag : 0;
}

/* Zeroed without --etcd. */
struct etcd_status {
    bool is_used, is_up;
    int64_t acknowledged_revision; /* as last read */
    struct quota_error error;      /* why it is not up, or "" */
};

struct cluster_status {
    struct etcd_status etcd;
    int64_t epoch, identity, node_count;
    bool is_follower;
    char primary[NODE_URL_SIZE]; /* a follower's; "" while it knows of none */
    int64_t
        clock_skew_ms; /* on a primary: that of the online follower whose clock is furthest off */
    bool is_in_touch;  /* on a follower: the primary has been heard from lately */
    /* On a follower, why not, or why the last push failed. On a primary, why it takes no writes.
     * It is "" if all is well. */
    struct quota_error error;
};

/* The way to Redis. Without one the functions are NULL. Any thread may call them. */
struct redis_host {
    void *context;
    /* Whether all of Redis answers. If not, err says why. */
    bool (*is_up)(void *context, struct quota_error *err);
    /* How far this node's clock was ahead of Redis's when they were last compared. */
    int64_t (*skew_ms)(void *context);
    /* Passes on a reading that the engine has taken. */
    void (*share_signal)(void *context, struct text name, struct text source, int64_t value,
                         int64_t now_ns);
};

/* Any thread may call the first two. The others are for the writer lane. */
struct cluster_host {
    const char *node_id;
    void *context;

    void (*status)(void *context, struct cluster_status *out);
    enum quota_status (*view)(void *context, struct cluster_view *out, struct quota_error *err);

    /* `peer` is the address that the request came from. */
    enum quota_status (*join)(void *context, const struct join *join, const char *peer,
                              struct quota_error *err);
    enum quota_status (*forget)(void *context, const char *id, bool dry_run,
                                struct quota_error *err);
    enum quota_status (*receive)(void *context, const struct push *push, struct receipt *out,
                                 struct quota_error *err);
};

#endif
