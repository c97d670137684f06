/* The rest of the server's way to the other nodes, whichever role this one has. */
#ifndef SERVER_CLUSTER_CLUSTER_H
#define SERVER_CLUSTER_CLUSTER_H

#include "api/core/routes.h"
#include "server/cluster/parked.h"
#include "server/server_context.h"
#include "storage/reload/refresh.h"

/* Decides the role, and sets the server context's node count and `host.cluster`. Call it after the
 * first catch-up and before the lanes start. The caller owns *out, even after a failure. */
enum quota_status cluster_open(struct server_context *server_context, struct store *writer,
                               const struct refresh_report *report, struct cluster **out,
                               struct quota_error *err);

/* Call it once the server is listening. */
enum quota_status cluster_start(struct cluster *cluster, struct quota_error *err);

/* Under --etcd, has another node take over. Call it first when stopping. Accepts NULL. */
void cluster_hand_over(struct cluster *cluster);

/* Answers the requests that wait for other nodes, since the server is stopping. Accepts NULL. */
void cluster_release(struct cluster *cluster);

/* Call it after the lanes have stopped. Accepts NULL. */
void cluster_close(struct cluster *cluster);

/* Reads --node-token-file again. */
enum quota_status cluster_reread(struct cluster *cluster, struct quota_error *err);

/* The writer lane calls this after each catch-up. */
void cluster_note_reload(struct cluster *cluster, const struct refresh_report *report);

/* Call it only on a follower. Answers a request that is for the primary, or that needs quotas
 * before it has any, and says whether it did. */
bool cluster_turn_away(const struct cluster *cluster, const struct route *route,
                       const struct request *request, struct reply *reply);

/* Answers a request that this node must not serve, since it is an empty or replaced primary, lacks
 * etcd, or has only just become a follower, and says whether it did. Call it on the route's lane,
 * just before the handler. */
bool cluster_fence_off(const struct cluster *cluster, const struct route *route,
                       const struct request *request, struct reply *reply);

/* Carries out the continuation that a handler has left, if any, and then resumes the request. */
void cluster_finish(struct cluster *cluster, struct parked *parked);

#endif
