#include "api/history/nodes.h"

#include <stdlib.h>

#include "storage/history/members.h"

_Static_assert(NODE_ID_SIZE <= MEMBER_ID_SIZE, "history holds a node's whole id");

void nodes_note_followers(const struct host *host, int64_t now_sec)
{
    const struct cluster_host *cluster = &host->cluster;
    const char *ids[NODE_MAX_FOLLOWERS];
    struct cluster_status status;
    struct cluster_view view;
    struct quota_error ignored;
    size_t count = 0;

    if (host->archive == NULL)
        return;
    cluster->status(cluster->context, &status);
    if (status.is_follower || cluster->view(cluster->context, &view, &ignored) != QUOTA_OK)
        return;
    for (size_t i = 0; i < view.count && count < COUNT_OF(ids); i++) {
        if (!view.nodes[i].tenure.has_stopped)
            ids[count++] = view.nodes[i].id;
    }
    members_note(archive_members(host->archive), cluster->node_id, ids, count, false, now_sec);
    free(view.nodes);
}

void nodes_note_push(const struct host *host, const struct push *push, int64_t now_sec)
{
    const char *ids[NODE_MAX_FOLLOWERS + 1];
    size_t count = 0;

    if (host->archive == NULL || push->followers == NULL)
        return;
    for (size_t i = 0; i < push->follower_count; i++) {
        if (!push->tenures[i].has_stopped)
            ids[count++] = push->followers[i];
    }
    if (push->sender != NULL)
        ids[count++] = push->sender;
    members_note(archive_members(host->archive), host->cluster.node_id, ids, count, true, now_sec);
}

struct writing {
    struct span range;
    struct buffer *out;
    const char *self;
    int64_t renamed_sec;
};

static void write_own_id(void *context, const struct membership_record *record)
{
    struct writing *writing = context;

    if (!record->is_self)
        return;
    if (strcmp(record->id, writing->self) == 0) {
        writing->renamed_sec = lesser(writing->renamed_sec, record->span.start);
    } else {
        buffer_item(writing->out);
        buffer_string(writing->out, record->id);
    }
}

static void write_member(void *context, const struct membership_record *record)
{
    const struct writing *writing = context;
    struct buffer *out = writing->out;

    if (record->is_self || record->span.start >= writing->range.end ||
        record->span.end < writing->range.start)
        return;
    buffer_item(out);
    buffer_put(out, "[");
    buffer_string(out, record->id);
    buffer_item(out);
    buffer_integer(out, record->span.start);
    buffer_item(out);
    buffer_integer(out, record->span.end);
    buffer_put(out, "]");
}

void nodes_write_members(const struct host *host, struct span range, int64_t now_sec,
                         struct buffer *out)
{
    struct members *members = archive_members(host->archive);
    struct writing writing = {range, out, host->cluster.node_id, now_sec};

    buffer_put(out, ",\"ids\":[");
    buffer_string(out, host->cluster.node_id);
    members_list(members, write_own_id, &writing);
    buffer_put(out, "]");
    buffer_integer_member(out, "renamed", writing.renamed_sec);
    buffer_put(out, ",\"members\":[");
    members_list(members, write_member, &writing);
    buffer_put(out, "]");
}
