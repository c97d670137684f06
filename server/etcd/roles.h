/* Turning a running follower into the primary, and back.
 *
 * Under --etcd a node has both a primary and a follower for as long as it runs, and one of them is
 * idle. So no other thread can meet one that is being freed. The change itself is a job of the
 * writer lane, which puts it between two writes or pushes. The functions wait for that job, so
 * only a thread that is no lane may call them. */
#ifndef SERVER_ETCD_ROLES_H
#define SERVER_ETCD_ROLES_H

#include "server/cluster/follower.h"
#include "server/cluster/primary.h"
#include "server/etcd/candidacy.h"

struct roles {
    struct server_context *server_context;
    struct primary *primary;
    struct follower *follower;
};

static inline bool roles_is_primary(const struct roles *roles)
{
    return !roles->server_context->membership.is_follower;
}

/* Reads a store's trail, outside any snapshot. Any thread that has the store may call it. */
enum quota_status roles_read_holding(struct store *store, struct position acknowledged,
                                     struct holding *out, struct quota_error *err);

/* Makes this node the primary of `elected`'s epoch, if it holds that position. `before` names the
 * primary that it succeeds, if there was one. */
enum quota_status roles_lead(const struct roles *roles, const struct acknowledged *elected,
                             const struct acknowledged *before, struct quota_error *err);

/* Makes this node a follower of the primary at a URL, or with "" of none. `cluster_identity` is
 * the one that etcd has. */
enum quota_status roles_follow(const struct roles *roles, const char *url, int64_t cluster_identity,
                               struct quota_error *err);

/* Call it on the primary once etcd has a position on its trail. It needs no lane. */
void roles_keep_trail(const struct roles *roles);

/* Returns once the writes that have begun are stored. */
void roles_await_writes(const struct roles *roles);

#endif
