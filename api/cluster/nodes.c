#include "api/cluster/nodes.h"

#include <stdlib.h>

#include "api/cluster/node_message.h"
#include "api/core/continuation.h"
#include "api/core/handlers.h"
#include "api/core/problem.h"
#include "api/core/query.h"
#include "api/history/nodes.h"

void nodes_write_etcd(struct buffer *out, const struct etcd_status *etcd)
{
    if (!etcd->is_used)
        return;
    buffer_put(out, ",\"etcd\":{\"up\":");
    buffer_bool(out, etcd->is_up);
    buffer_string_member(out, "error", etcd->is_up ? NULL : etcd->error.message);
    buffer_integer_member(out, "acknowledged_revision", etcd->acknowledged_revision);
    buffer_put(out, "}");
}

static void write_node(struct buffer *out, const struct cluster_view *view,
                       const struct node_view *node, bool uses_etcd)
{
    buffer_item(out);
    buffer_put(out, "{\"id\":");
    buffer_string(out, node->id);
    buffer_key(out, "url");
    buffer_string(out, node->url[0] != '\0' ? node->url : NULL);
    buffer_key(out, "online");
    buffer_bool(out, node->standing.is_online);
    if (uses_etcd) {
        buffer_key(out, "live");
        buffer_bool(out, node->is_live);
    }
    buffer_key(out, "stopped");
    buffer_bool(out, node->tenure.has_stopped);
    buffer_key(out, "ephemeral");
    buffer_bool(out, node->tenure.is_ephemeral);
    buffer_key(out, "counted");
    buffer_bool(out, tenure_counts(node->tenure));
    buffer_integer_member(out, "clock_skew_ms", node->clock_skew_ms);
    buffer_key(out, "revision");
    buffer_integer(out, node->standing.confirmed.revision);
    buffer_key(out, "lag");
    buffer_integer(out, cluster_lag(view, node));
    buffer_key(out, "error");
    buffer_string(out, node->standing.has_failed ? node->error.message : NULL);
    buffer_put(out, "}");
}

enum quota_status handle_list_nodes(const struct request *request, struct reply *reply,
                                    struct quota_error *err)
{
    const struct cluster_host *cluster = &request->host->cluster;
    struct buffer *out = &reply->body;
    struct cluster_status status;
    struct cluster_view view;

    cluster->status(cluster->context, &status);
    TRY(cluster->view(cluster->context, &view, err));
    buffer_put(out, "{\"nodes\":[");
    for (size_t i = 0; i < view.count; i++)
        write_node(out, &view, &view.nodes[i], status.etcd.is_used);
    buffer_put(out, "],\"revision\":");
    buffer_integer(out, view.revision);
    buffer_string_member(out, "primary", cluster->node_id);
    buffer_key(out, "epoch");
    buffer_integer(out, status.epoch);
    nodes_write_etcd(out, &status.etcd);
    buffer_key(out, "refused");
    buffer_string(out, view.refusal.message[0] != '\0' ? view.refusal.message : NULL);
    buffer_put(out, "}");
    free(view.nodes);
    return QUOTA_OK;
}

enum quota_status handle_delete_node(const struct request *request, struct reply *reply,
                                     struct quota_error *err)
{
    const struct cluster_host *cluster = &request->host->cluster;
    char id[3 * NODE_ID_SIZE];
    bool dry_run = false;

    if (request->tail.length >= sizeof id)
        return node_id_check(request->tail, err);
    TRY(request_decode(request->tail, false, id, err));
    TRY(node_id_check(text_of(id), err));
    TRY(query_bool(request->query, "dry_run", &dry_run, err));
    TRY(continuation_read_wait(request, dry_run, err));
    reply_no_content(reply);
    return cluster->forget(cluster->context, id, dry_run, err);
}

/* Nodes in different zones would begin the same tenant's day or month at different times. */
static enum quota_status require_same_zone(const char *of_follower, const char *of_primary,
                                           struct quota_error *err)
{
    of_follower = *of_follower != '\0' ? of_follower : NODE_USUAL_ZONE;
    of_primary = *of_primary != '\0' ? of_primary : NODE_USUAL_ZONE;
    if (strcmp(of_follower, of_primary) == 0)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_CONFLICT,
                      "the follower's time zone is %s and the primary's is %s; start every node "
                      "with the same --time-zone",
                      of_follower, of_primary);
}

enum quota_status handle_join(const struct request *request, struct reply *reply,
                              struct quota_error *err)
{
    const struct cluster_host *cluster = &request->host->cluster;
    struct join join;

    TRY(join_read(request->body, &join, err));
    if (!join.has_stopped)
        TRY(require_same_zone(join.time_zone, request->host->time_zone, err));
    reply_no_content(reply);
    TRY(cluster->join(cluster->context, &join, request->peer, err));
    nodes_note_followers(request->host, request->instant_ms / 1000);
    return QUOTA_OK;
}

enum quota_status handle_push(const struct request *request, struct reply *reply,
                              struct quota_error *err)
{
    const struct cluster_host *cluster = &request->host->cluster;
    struct receipt receipt;
    struct push push;

    enum quota_status status = push_read(request->body, &push, err);
    if (status == QUOTA_OK)
        status = require_same_zone(request->host->time_zone, push.time_zone, err);
    if (status == QUOTA_OK)
        status = cluster->receive(cluster->context, &push, &receipt, err);
    if (status == QUOTA_OK)
        receipt_write(&reply->body, &receipt);
    if (status == QUOTA_OK)
        nodes_note_push(request->host, &push, request->instant_ms / 1000);
    push_clear(&push);
    if (status != QUOTA_CONFLICT)
        return status;

    struct cluster_status own;
    cluster->status(cluster->context, &own);
    problem_from_status(reply, status, err);
    rival_write_identity(&reply->body, own.identity);
    return QUOTA_OK;
}
