#include "server/cluster/fence.h"

#include <inttypes.h>

static const struct node *find_holder_of_lost_trail(const struct primary *primary)
{
    for (size_t i = 0; primary->head.id == 0 && i < primary->count; i++) {
        if (primary->nodes[i]->progress.standing.confirmed.id != 0)
            return primary->nodes[i];
    }
    return NULL;
}

static const struct node *find_node_that_left(const struct primary *primary)
{
    for (size_t i = 0; primary->self.rival_epoch == primary->self.epoch && i < primary->count;
         i++) {
        if (primary->nodes[i]->key == 0 && primary->nodes[i]->url[0] != '\0')
            return primary->nodes[i];
    }
    return NULL;
}

void fence_review(struct primary *primary)
{
    ASSERT_LOCKED(&primary->mutex);
    const struct node *holder = find_holder_of_lost_trail(primary);
    const struct node *leaver = find_node_that_left(primary);
    bool is_replaced = primary->self.rival_epoch > primary->self.epoch;
    enum fence fence = FENCE_NONE;

    if (holder != NULL || (is_replaced && primary->head.id == 0))
        fence = FENCE_EMPTY;
    else if (is_replaced || leaver != NULL)
        fence = FENCE_REPLACED;
    if (fence == primary->fence && fence == FENCE_NONE)
        return;

    if (fence != FENCE_NONE && primary->server_context->options->etcd.urls != NULL)
        quota_describe(&primary->fence_reason, "%s, so this primary takes no writes and gives way",
                       fence == FENCE_EMPTY ? "only other nodes have the cluster's quotas"
                                            : "a node has a later primary");
    else if (is_replaced)
        quota_describe(&primary->fence_reason,
                       "this primary has epoch %" PRId64 " and its cluster has %" PRId64
                       ", so another has replaced it and it takes no writes; restart it with "
                       "--primary, or if there is no other, %swith --promote",
                       primary->self.epoch, primary->self.rival_epoch,
                       fence == FENCE_EMPTY ? "restore its empty quota.db and restart it " : "");
    else if (holder != NULL)
        quota_describe(&primary->fence_reason,
                       "this primary's quota.db is empty but node %s has the cluster's quotas, so "
                       "it is not ready and takes no writes; restore a backup or --promote a "
                       "follower, or to start afresh, restart each follower on an empty folder or "
                       "stop it and DELETE /v1/nodes/ID",
                       holder->id);
    else if (leaver != NULL)
        quota_describe(&primary->fence_reason,
                       "node %s has left this primary for another of the same cluster and epoch, "
                       "so another has replaced it and it takes no writes; restart it with "
                       "--primary, or if this is the right primary, stop the other and point the "
                       "node here, or DELETE /v1/nodes/%s",
                       leaver->id, leaver->id);
    else
        primary->fence_reason.message[0] = '\0';

    /* With no rival left, a --promote that was left on must not raise the epoch at the next start.
     */
    if (fence == FENCE_NONE) {
        primary->self.rival_epoch = 0;
        primary->is_unsaved = true;
    }
    if (atomic_exchange(&primary->fence, fence) == fence)
        return;
    if (fence == FENCE_NONE)
        log_write(EVENT_recovered, "this primary takes writes again");
    else
        log_write(EVENT_fenced, "%s", primary->fence_reason.message);
}

bool fence_note_epoch(struct primary *primary, int64_t epoch)
{
    ASSERT_LOCKED(&primary->mutex);
    bool is_news = epoch > primary->self.rival_epoch;

    if (is_news)
        primary->self.rival_epoch = epoch;
    fence_review(primary);
    return is_news;
}

bool fence_note_rival(struct primary *primary, struct node *node, const struct rival *rival)
{
    ASSERT_LOCKED(&primary->mutex);
    const struct roster_self *self = &primary->self;
    bool has_just_left = false;

    /* A node that has moved to another cluster says nothing about this one, whatever its epoch. */
    if (rival->epoch < self->epoch || node_is_foreign(rival->identity, primary->identity))
        return false;
    if (rival->epoch == self->epoch) {
        /* A follower with another id may be ours, at the address of a node that is gone. A primary
         * of epoch 1 was never promoted: it is a follower that was made a lone server. */
        bool has_left =
            rival->is_primary ? rival->epoch > 1 : strcmp(rival->follower_id, node->id) == 0;
        if (!has_left || rival->identity <= 0 || primary->identity == 0)
            return false;
        has_just_left = node->key != 0;
        node->key = 0;
    }
    node->epoch_as_primary = rival->is_primary ? rival->epoch : 0;
    return fence_note_epoch(primary, rival->epoch) || has_just_left;
}

static bool awaits_first_answer(struct primary *primary)
{
    ASSERT_LOCKED(&primary->mutex);
    for (size_t i = 0; i < primary->count; i++) {
        if (primary->nodes[i]->is_untried)
            return true;
    }
    return false;
}

/* A failure here is left for the write itself to meet and to report. */
static void notice_emptied_file(struct primary *primary)
{
    const struct host *host = &primary->server_context->host;
    struct quota_error ignored;
    int64_t identity = 0;

    if (store_read_begin(primary->writer, &ignored) != QUOTA_OK)
        return;
    bool is_read = audit_identity(primary->writer, &identity, &ignored) == QUOTA_OK;
    store_read_end(primary->writer);
    if (is_read && identity != primary->identity)
        (void)host->catch_up(host->context, &ignored);
}

void fence_prepare_write(struct primary *primary)
{
    if (primary->count == 0)
        return;
    notice_emptied_file(primary);

    pthread_mutex_lock(&primary->mutex);
    while (primary->fence == FENCE_NONE && awaits_first_answer(primary)) {
        int64_t left_ms = primary->started_ms + FENCE_FIRST_ANSWERS_MS - clock_steady_ms();
        if (left_ms <= 0)
            break;
        (void)thread_wait(&primary->attempt_ended, &primary->mutex, left_ms);
    }
    pthread_mutex_unlock(&primary->mutex);
}

enum fence fence_describe(struct primary *primary, struct quota_error *why,
                          char successor[NODE_URL_SIZE])
{
    int64_t highest = 0;

    pthread_mutex_lock(&primary->mutex);
    enum fence fence = primary->fence;
    *why = primary->fence_reason;
    successor[0] = '\0';
    for (size_t i = 0; i < primary->count; i++) {
        const struct node *node = primary->nodes[i];
        if (node->epoch_as_primary > highest) {
            highest = node->epoch_as_primary;
            text_copy(successor, text_of(node->url));
        }
    }
    pthread_mutex_unlock(&primary->mutex);
    return fence;
}
