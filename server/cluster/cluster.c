#include "server/cluster/cluster.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/cluster/node_query.h"
#include "api/core/problem.h"
#include "server/cluster/fanout_pool.h"
#include "server/cluster/fence.h"
#include "server/cluster/follower.h"
#include "server/cluster/waits.h"
#include "server/etcd/failover.h"
#include "server/os/folder.h"

struct cluster {
    struct server_context *server_context;
    struct node_credentials credentials;
    struct roster *roster;
    struct failover *failover; /* NULL without --etcd; with it, none of the next three is NULL */
    struct follower *follower; /* NULL on the primary */
    struct primary *primary;   /* NULL on a follower */
    struct fanout_pool *pool;  /* NULL on a follower */
    bool had_redis;            /* Redis was up when the server began to stop */
};

static bool is_follower(const struct cluster *cluster)
{
    return cluster->server_context->membership.is_follower;
}

/* The role is an argument, since under --etcd it may change between two looks at it. */
static void read_role(const struct cluster *cluster, bool as_follower, struct cluster_status *out)
{
    *out = (struct cluster_status){.node_count =
                                       membership_node_count(&cluster->server_context->membership)};
    if (as_follower)
        follower_status(cluster->follower, out);
    else
        primary_status(cluster->primary, out);
    if (cluster->failover != NULL)
        failover_status(cluster->failover, out);
}

static void read_status(void *context, struct cluster_status *out)
{
    read_role(context, is_follower(context), out);
}

static enum quota_status read_view(void *context, struct cluster_view *out, struct quota_error *err)
{
    const struct cluster *cluster = context;

    *out = (struct cluster_view){0};
    return cluster->primary == NULL ? QUOTA_OK : primary_view(cluster->primary, out, err);
}

static enum quota_status take_join(void *context, const struct join *join, const char *peer,
                                   struct quota_error *err)
{
    const struct cluster *cluster = context;
    struct join vetted = *join;

    if (is_follower(cluster)) {
        struct cluster_status status;
        follower_status(cluster->follower, &status);
        return quota_fail(err, QUOTA_CONFLICT, "this node is itself a follower, of %s",
                          status.primary[0] != '\0' ? status.primary : "no primary");
    }
    TRY(node_url_vet(&vetted.url, peer, cluster->server_context->options->tokens != NULL, err));
    return primary_join(cluster->primary, &vetted, err);
}

static enum quota_status forget_node(void *context, const char *id, bool dry_run,
                                     struct quota_error *err)
{
    const struct cluster *cluster = context;
    return primary_forget(cluster->primary, id, dry_run, err);
}

static enum quota_status take_push(void *context, const struct push *push, struct receipt *out,
                                   struct quota_error *err)
{
    const struct cluster *cluster = context;

    if (is_follower(cluster))
        return follower_receive(cluster->follower, push, out, err);
    return quota_fail(err, QUOTA_CONFLICT,
                      NODE_LEADS_EPOCH "%" PRId64 ", and refuses changes from epoch %" PRId64,
                      cluster->primary->self.epoch, push->epoch);
}

/* A primary that has no rival keeps its epoch, so a --promote that is left on does not raise it at
 * every start. */
static enum quota_status promote(struct roster *roster, struct roster_self self,
                                 struct position held, struct quota_error *err)
{
    if (!self.is_follower && self.epoch > self.rival_epoch)
        return QUOTA_OK;
    if (self.is_follower && held.id == 0 && !self.is_copy_empty)
        return quota_fail(err, QUOTA_CONFLICT,
                          "this follower has no copy of the quotas, so as the primary it would "
                          "erase them everywhere; promote another");

    int64_t highest = self.epoch > self.rival_epoch ? self.epoch : self.rival_epoch;
    struct roster_self promoted = {.epoch = (highest > 1 ? highest : 1) + 1};
    TRY(roster_save(roster, &promoted, NULL, 0, err));
    log_write(EVENT_promoted, "this node is the primary of epoch %" PRId64, promoted.epoch);
    return QUOTA_OK;
}

static enum quota_status decide_role(struct cluster *cluster, struct position held,
                                     struct quota_error *err)
{
    const struct options *options = cluster->server_context->options;
    struct roster_self self;

    TRY(roster_read_self(cluster->roster, &self, err));
    if (options->promote)
        return promote(cluster->roster, self, held, err);
    if (self.is_follower == cluster->server_context->membership.is_follower)
        return QUOTA_OK;
    if (self.is_follower)
        return quota_fail(err, QUOTA_CONFLICT,
                          "%s holds a follower's copy: give --primary URL, or --promote to make "
                          "this node the primary",
                          options->data);
    self.is_follower = true;
    return roster_save(cluster->roster, &self, NULL, 0, err);
}

static enum quota_status create_primary(struct cluster *cluster, struct store *writer,
                                        const struct refresh_report *report,
                                        struct quota_error *err)
{
    TRY(primary_create(cluster->server_context, &cluster->credentials, writer, cluster->roster,
                       report, &cluster->primary, err));
    return fanout_pool_create(cluster->primary, &cluster->pool, err);
}

static enum quota_status create_follower(struct cluster *cluster, struct store *writer,
                                         const struct refresh_report *report,
                                         struct quota_error *err)
{
    return follower_create(cluster->server_context, &cluster->credentials, writer, cluster->roster,
                           report, &cluster->follower, err);
}

/* Every node starts as a follower, and etcd then says which is the primary. */
static enum quota_status open_under_etcd(struct cluster *cluster, struct store *writer,
                                         const struct refresh_report *report,
                                         struct quota_error *err)
{
    struct roster_self saved;

    TRY(roster_read_self(cluster->roster, &saved, err));
    TRY(create_follower(cluster, writer, report, err));
    TRY(create_primary(cluster, writer, report, err));
    return failover_create(
        (struct roles){cluster->server_context, cluster->primary, cluster->follower}, &saved,
        &cluster->failover, err);
}

enum quota_status cluster_open(struct server_context *server_context, struct store *writer,
                               const struct refresh_report *report, struct cluster **out,
                               struct quota_error *err)
{
    struct cluster *cluster = *out = malloc(sizeof *cluster);
    if (cluster == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *cluster = (struct cluster){
        .server_context = server_context,
        .credentials = {.options = server_context->options, .mutex = PTHREAD_MUTEX_INITIALIZER}};
    server_context->host.cluster =
        (struct cluster_host){.node_id = server_context->membership.node_id,
                              .context = cluster,
                              .status = read_status,
                              .view = read_view,
                              .join = take_join,
                              .forget = forget_node,
                              .receive = take_push};
    char path[PATH_MAX];
    folder_file(server_context->options->data, "cluster.db", path);
    TRY(node_credentials_read(&cluster->credentials, err));
    TRY(roster_create(path, &cluster->roster, err));
    if (server_context->options->etcd.urls != NULL)
        return open_under_etcd(cluster, writer, report, err);

    TRY(decide_role(cluster, report->position, err));
    if (is_follower(cluster))
        return create_follower(cluster, writer, report, err);
    TRY(create_primary(cluster, writer, report, err));
    return primary_lead(cluster->primary, NULL, err);
}

enum quota_status cluster_start(struct cluster *cluster, struct quota_error *err)
{
    if (cluster->failover != NULL)
        TRY(failover_start(cluster->failover, err));
    return cluster->follower == NULL ? QUOTA_OK : follower_start(cluster->follower, err);
}

void cluster_hand_over(struct cluster *cluster)
{
    if (cluster != NULL)
        failover_stop(cluster->failover);
}

void cluster_release(struct cluster *cluster)
{
    if (cluster == NULL)
        return;
    const struct redis_host *redis = &cluster->server_context->host.redis;
    cluster->had_redis =
        redis->is_up != NULL && redis->is_up(redis->context, &(struct quota_error){""});
    if (cluster->primary == NULL)
        return;
    waits_close(cluster->primary);
    fanout_pool_close(cluster->pool);
}

void cluster_close(struct cluster *cluster)
{
    if (cluster == NULL)
        return;
    fanout_pool_destroy(cluster->pool);
    primary_destroy(cluster->primary);
    failover_destroy(cluster->failover);
    if (cluster->follower != NULL)
        follower_leave(cluster->follower, cluster->had_redis);
    follower_destroy(cluster->follower);
    roster_destroy(cluster->roster);
    node_credentials_clear(&cluster->credentials);
    free(cluster);
}

enum quota_status cluster_reread(struct cluster *cluster, struct quota_error *err)
{
    return node_credentials_read(&cluster->credentials, err);
}

void cluster_note_reload(struct cluster *cluster, const struct refresh_report *report)
{
    if (cluster->primary != NULL)
        primary_note_reload(cluster->primary, report);
}

static void redirect_to(const char *primary, const char *why, const struct request *request,
                        struct reply *reply)
{
    struct buffer target = {0};

    node_url_append_target(&target, request->path, request->raw_query);
    if (target.failed) {
        problem_reply(reply, PROBLEM_NOMEM, "no memory for the reply");
    } else {
        problem_reply(reply, PROBLEM_FOLLOWER, "%s: send the request to the primary, %s", why,
                      primary);
        reply_header(reply, "Location", "%s%.*s", primary, (int)target.length, target.bytes);
    }
    buffer_clear(&target);
}

/* Under --etcd a primary that has fallen silent is about to be replaced, so no client is sent to
 * it. */
__attribute__((noinline)) static void
refer_to_primary(const struct cluster *cluster, const struct request *request, struct reply *reply)
{
    struct cluster_status status;

    read_role(cluster, true, &status);
    if (cluster->failover == NULL || status.is_in_touch)
        redirect_to(status.primary, "this node is a follower", request, reply);
    else
        problem_reply(reply, PROBLEM_NO_PRIMARY,
                      "the request was not tried, since this node is in touch with no primary: %s",
                      status.error.message[0] != '\0' ? status.error.message
                                                      : "it waits to hear from one");
}

__attribute__((noinline)) static void refuse_for_lack_of_quotas(const struct cluster *cluster,
                                                                struct reply *reply)
{
    struct cluster_status status;

    read_role(cluster, true, &status);
    if (status.primary[0] != '\0')
        problem_reply(reply, PROBLEM_BUSY, "this follower has not had the quotas from %s yet",
                      status.primary);
    else
        problem_reply(reply, PROBLEM_BUSY, "this node has not had the quotas yet: %s",
                      status.error.message);
}

bool cluster_turn_away(const struct cluster *cluster, const struct route *route,
                       const struct request *request, struct reply *reply)
{
    if (route_has(route, ROUTE_PRIMARY_ONLY)) {
        refer_to_primary(cluster, request, reply);
        return true;
    }
    if (follower_has_quotas(cluster->follower) || !route_has(route, ROUTE_NEEDS_QUOTAS))
        return false;
    refuse_for_lack_of_quotas(cluster, reply);
    return true;
}

/* This is kept out of cluster_fence_off so that a check needs no stack space for the messages. */
__attribute__((noinline)) static bool refuse_if_fenced(struct primary *primary, bool writes,
                                                       const struct request *request,
                                                       struct reply *reply)
{
    struct quota_error why;
    char successor[NODE_URL_SIZE];

    if (writes)
        fence_prepare_write(primary);
    if (fence_describe(primary, &why, successor) == FENCE_NONE)
        return false;
    if (writes && successor[0] != '\0')
        redirect_to(successor, "this primary has been replaced, and needs a restart with --primary",
                    request, reply);
    else
        problem_reply(reply, PROBLEM_BUSY, "%s", why.message);
    return true;
}

/* A fence under --etcd ends by itself, with the primary's resignation. */
__attribute__((noinline)) static bool refuse_without_etcd(const struct cluster *cluster,
                                                          struct reply *reply)
{
    struct quota_error why;

    fence_prepare_write(cluster->primary);
    if (cluster->primary->fence != FENCE_NONE)
        quota_describe(&why, "this primary is being replaced");
    else if (failover_admit_write(cluster->failover, &why) == QUOTA_OK)
        return false;
    problem_reply(reply, PROBLEM_NO_PRIMARY, "the write was not tried, since %s", why.message);
    return true;
}

bool cluster_fence_off(const struct cluster *cluster, const struct route *route,
                       const struct request *request, struct reply *reply)
{
    struct primary *primary = cluster->primary;
    bool writes = route_has(route, ROUTE_FENCED);

    if (is_follower(cluster))
        return cluster->failover != NULL && cluster_turn_away(cluster, route, request, reply);
    if (writes && cluster->failover != NULL)
        return refuse_without_etcd(cluster, reply);
    return (writes || (primary->fence == FENCE_EMPTY && route_has(route, ROUTE_NEEDS_QUOTAS))) &&
           refuse_if_fenced(primary, writes, request, reply);
}

void cluster_finish(struct cluster *cluster, struct parked *parked)
{
    const struct continuation *continuation = &parked->continuation;
    bool has_succeeded = parked->reply->status / 100 == 2;

    if (parked->route->role == ROLE_NODE)
        reply_header(parked->reply, NODE_ID_HEADER, "%s",
                     cluster->server_context->membership.node_id);
    bool is_acknowledged_by_etcd = cluster->failover != NULL && !continuation->is_dry_run &&
                                   route_has(parked->route, ROUTE_FENCED);
    /* A DELETE that is sent again finds nothing, and its client takes that for success. So the 404
     * must not come while the first deletion could still be undone. */
    bool rests_on_deletion = is_acknowledged_by_etcd && parked->reply->status == 404;
    if (rests_on_deletion)
        parked->continuation.waits = false;
    if (rests_on_deletion || (has_succeeded && (is_acknowledged_by_etcd || continuation->waits))) {
        parked->goal = cluster->primary->head;
        if (is_acknowledged_by_etcd)
            failover_acknowledge(cluster->failover, parked);
        else
            waits_add(cluster->primary, parked);
        return;
    }
    if (has_succeeded && continuation->node_query != NULL) {
        if (is_follower(cluster)) {
            refer_to_primary(cluster, parked->request, parked->reply);
        } else if (cluster->primary->count == 0) {
            while (node_query_next_round(continuation->node_query, parked->route, parked->request,
                                         parked->reply))
                continue;
            node_query_write(continuation->node_query, parked->reply);
        } else {
            fanout_pool_submit(cluster->pool, parked);
            return;
        }
    }
    parked->resume(parked->context);
}
