#include "server/cluster/primary.h"

#include <stdlib.h>

#include "api/core/metrics.h"
#include "server/cluster/departure.h"
#include "server/cluster/fence.h"
#include "server/cluster/primary_timer.h"
#include "server/cluster/sender.h"
#include "server/cluster/waits.h"

/* The index of the first node whose id is not below this one. */
static size_t place_of(const struct primary *primary, const char *id)
{
    size_t place = 0;
    while (place < primary->count && strcmp(primary->nodes[place]->id, id) < 0)
        place++;
    return place;
}

struct node *primary_find(const struct primary *primary, const char *id)
{
    size_t place = place_of(primary, id);
    bool is_there = place < primary->count && strcmp(primary->nodes[place]->id, id) == 0;
    return is_there ? primary->nodes[place] : NULL;
}

static void wake_senders(struct primary *primary)
{
    ASSERT_LOCKED(&primary->mutex);
    for (size_t i = 0; i < primary->count; i++) {
        follower_progress_note_news(&primary->nodes[i]->progress);
        sender_wake(primary->nodes[i]->sender);
    }
}

void primary_note_list(struct primary *primary)
{
    ASSERT_LOCKED(&primary->mutex);
    int64_t counted = 0;

    for (size_t i = 0; i < primary->count; i++)
        counted += tenure_counts(primary->nodes[i]->tenure);
    primary->list_version++;
    server_context_set_followers(primary->server_context, counted);
    wake_senders(primary);
    fence_review(primary);
    (void)waits_review(primary);
}

static enum quota_status add_node(struct primary *primary, const struct roster_node *saved,
                                  struct node **out, struct quota_error *err)
{
    if (primary->count == NODE_MAX_FOLLOWERS)
        return quota_fail(err, QUOTA_FULL,
                          "the primary has %d followers, which is the most; remove those that are "
                          "gone with DELETE /v1/nodes/ID",
                          NODE_MAX_FOLLOWERS);
    struct node *node = calloc(1, sizeof *node);
    if (node == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for another node");
    *node = (struct node){.key = saved->key,
                          .progress = {.standing = {.confirmed = saved->confirmed,
                                                    .has_failed = saved->url[0] == '\0'},
                                       .may_rebuild = saved->confirmed.revision != 0},
                          .tenure = saved->tenure,
                          .heard_ms = clock_now_ns(&primary->server_context->clock) / NS_PER_MS,
                          .is_untried = saved->url[0] != '\0'};
    (void)snprintf(node->id, sizeof node->id, "%s", saved->id);
    (void)snprintf(node->url, sizeof node->url, "%s", saved->url);
    quota_describe(&node->error, "it has not registered with this primary; see its --primary");

    pthread_mutex_lock(&primary->mutex);
    size_t place = place_of(primary, node->id);
    for (size_t i = primary->count++; i > place; i--)
        primary->nodes[i] = primary->nodes[i - 1];
    primary->nodes[place] = node;
    primary_note_list(primary);
    pthread_mutex_unlock(&primary->mutex);
    *out = node;
    return QUOTA_OK;
}

static enum quota_status start_sender(struct primary *primary, struct node *node,
                                      struct quota_error *err)
{
    if (node->sender != NULL || node->url[0] == '\0')
        return QUOTA_OK;
    return sender_start(primary, node, &node->sender, err);
}

/* If the trail cannot be read, no confirmation is taken on trust. An empty trail leaves them all as
 * they are, as the evidence of what was lost. */
static void take_other_trail(struct primary *primary, bool is_readable, bool is_same_cluster)
{
    ASSERT_LOCKED(&primary->mutex);
    struct quota_error err;

    waits_abandon(primary);
    for (size_t i = 0; i < primary->count; i++) {
        struct node *node = primary->nodes[i];
        bool has_confirmed = primary->head.id == 0;
        if (is_readable && !has_confirmed)
            (void)audit_passes(primary->writer, node->progress.standing.confirmed, &has_confirmed,
                               &err);
        node->progress.may_rebuild &= is_same_cluster;
        follower_progress_note_other_trail(&node->progress, has_confirmed);
        sender_break_off(node->sender);
        primary->is_unsaved = true;
    }
}

void primary_note_reload(struct primary *primary, const struct refresh_report *report)
{
    struct quota_error err;
    bool is_same_cluster = primary->identity == report->identity;
    bool is_other_trail = primary->full_reloads != report->full_reloads || !is_same_cluster;
    bool is_readable =
        is_other_trail && primary->count > 0 && store_read_begin(primary->writer, &err) == QUOTA_OK;

    pthread_mutex_lock(&primary->mutex);
    bool has_moved = !position_equal(primary->head, report->position);
    primary->head = report->position;
    primary->identity = report->identity;
    if (has_moved)
        wake_senders(primary);
    if (is_other_trail)
        take_other_trail(primary, is_readable, is_same_cluster);
    fence_review(primary);
    pthread_mutex_unlock(&primary->mutex);
    store_read_end(primary->writer);
    primary->full_reloads = report->full_reloads;
}

static enum quota_status load_node(void *context, const struct roster_node *saved,
                                   struct quota_error *err)
{
    struct primary *primary = context;
    struct node *node = NULL;

    /* A follower that was promoted is on its own list. */
    if (strcmp(saved->id, primary->server_context->membership.node_id) == 0)
        return QUOTA_OK;
    TRY(node_id_check(text_of(saved->id), err));
    return add_node(primary, saved, &node, err);
}

enum quota_status primary_start(struct server_context *server_context,
                                struct node_credentials *credentials, struct store *writer,
                                struct roster *roster, const struct refresh_report *report,
                                struct primary **out, struct quota_error *err)
{
    struct primary *primary = *out = malloc(sizeof *primary);
    if (primary == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *primary = (struct primary){.server_context = server_context,
                                .credentials = credentials,
                                .writer = writer,
                                .roster = roster,
                                .started_ms = clock_steady_ms(),
                                .head = report->position,
                                .identity = report->identity,
                                .saving = PTHREAD_MUTEX_INITIALIZER,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .timer_woken = PTHREAD_COND_INITIALIZER,
                                .attempt_ended = PTHREAD_COND_INITIALIZER};
    list_init(&primary->waits);

    TRY(roster_read_self(roster, &primary->self, err));
    if (primary->self.epoch == 0)
        primary->self.epoch = 1;
    TRY(roster_read_nodes(roster, load_node, primary, err));
    primary_note_reload(primary, report);
    for (size_t i = 0; i < primary->count; i++)
        TRY(start_sender(primary, primary->nodes[i], err));
    return primary->count > 0 ? primary_timer_start(primary, err) : QUOTA_OK;
}

void primary_stop(struct primary *primary)
{
    if (primary == NULL)
        return;
    primary_timer_stop(primary);
    for (size_t i = 0; i < primary->count; i++)
        sender_stop(primary->nodes[i]->sender);
    primary_timer_flush(primary);
    for (size_t i = 0; i < primary->count; i++)
        free(primary->nodes[i]);
    free(primary);
}

static enum quota_status refuse_foreign_node(struct primary *primary, const struct join *join,
                                             struct quota_error *err)
{
    quota_describe(err,
                   "node %s has the quotas of another cluster, and keeps them; if the primary has "
                   "lost its data, restore its quota.db or --promote a follower, or to move the "
                   "node here, stop it and delete its cluster.db*",
                   join->id);
    pthread_mutex_lock(&primary->mutex);
    primary->refusal = *err;
    text_copy(primary->refused_id, text_of(join->id));
    pthread_mutex_unlock(&primary->mutex);
    metrics_add(primary->server_context->host.metrics, METRIC_foreign_joins_total, 1);
    log_write(EVENT_node_refused, "%s", err->message);
    return QUOTA_CONFLICT;
}

static enum quota_status refuse_higher_epoch(struct primary *primary, const struct join *join,
                                             struct quota_error *err)
{
    pthread_mutex_lock(&primary->mutex);
    bool is_news = fence_note_epoch(primary, join->epoch);
    *err = primary->fence_reason;
    pthread_mutex_unlock(&primary->mutex);
    if (is_news)
        TRY(primary_timer_save(primary, NULL, err));
    log_write(EVENT_node_refused, "node %s is refused: %s", join->id, err->message);
    return QUOTA_CONFLICT;
}

/* Two followers with one id would take it from each other for ever. One that has really moved gets
 * in once its old address has failed, so that is tried at once. */
static enum quota_status move_node(struct primary *primary, struct node *node, const char *url,
                                   const struct join *join, struct quota_error *err)
{
    enum quota_status status = QUOTA_OK;

    pthread_mutex_lock(&primary->mutex);
    const struct standing *standing = &node->progress.standing;
    if (strcmp(node->url, url) != 0 && standing->is_online && !standing->has_failed) {
        status = quota_fail(err, QUOTA_CONFLICT,
                            "node %s is online at %s; give each follower a --node-id of its own",
                            node->id, node->url);
        follower_progress_note_news(&node->progress);
        sender_wake(node->sender);
    } else {
        /* One that has never been tried at this address has not failed there. */
        node->progress.standing.has_failed &= node->url[0] != '\0';
        text_copy(node->url, text_of(url));
        node->tenure = (struct tenure){.is_ephemeral = join->is_ephemeral};
        node->heard_ms = clock_now_ns(&primary->server_context->clock) / NS_PER_MS;
        node->key = join->key;
        /* A lower epoch means that it has no cluster.db, or that this primary was promoted. */
        node->progress.may_rebuild |= join->epoch < primary->self.epoch;
        if (primary->head.id == 0 && join->identity > 0)
            follower_progress_note_lost_trail(&node->progress, true);
        if (strcmp(primary->refused_id, node->id) == 0)
            primary->refusal.message[0] = '\0';
        primary_note_list(primary);
        primary->is_unsaved = true;
        node->polls = (struct breaker){0};
        follower_progress_note_restart(&node->progress);
        sender_break_off(node->sender);
    }
    pthread_mutex_unlock(&primary->mutex);
    return status;
}

static enum quota_status register_node(struct primary *primary, const struct join *join,
                                       struct quota_error *err)
{
    ASSERT_LOCKED(&primary->saving);
    struct node *node = primary_find(primary, join->id);
    char url[NODE_URL_SIZE];

    node_url_format(&join->url, url);
    if (join->epoch != 0 && node_is_foreign(join->identity, primary->identity))
        return refuse_foreign_node(primary, join, err);
    if (join->epoch > primary->self.epoch)
        return refuse_higher_epoch(primary, join, err);
    if (strcmp(join->id, primary->server_context->membership.node_id) == 0)
        return quota_fail(err, QUOTA_CONFLICT,
                          "%s is the primary's own id; give the follower another --node-id",
                          join->id);
    TRY(primary_timer_start(primary, err));
    if (node == NULL)
        TRY(add_node(primary, &(struct roster_node){.id = join->id, .url = ""}, &node, err));
    if (node->key != join->key || strcmp(node->url, url) != 0) {
        TRY(move_node(primary, node, url, join, err));
        log_write(EVENT_node_joined, "node %s has registered, at %s", node->id, url);
    }
    /* Saved first, so that no crash leaves quotas on a node that the primary has forgotten. */
    if (node->sender == NULL)
        TRY(primary_timer_save(primary, NULL, err));
    return start_sender(primary, node, err);
}

enum quota_status primary_join(struct primary *primary, const struct join *join,
                               struct quota_error *err)
{
    if (join->has_stopped)
        return departure_note(primary, join, err);
    pthread_mutex_lock(&primary->saving);
    enum quota_status status = register_node(primary, join, err);
    pthread_mutex_unlock(&primary->saving);
    return status;
}

static enum quota_status require_node(const struct primary *primary, const char *id,
                                      struct quota_error *err)
{
    if (primary_find(primary, id) == NULL)
        return quota_fail(err, QUOTA_NOT_FOUND, "there is no node %s; /v1/nodes lists them", id);
    return QUOTA_OK;
}

enum quota_status primary_remove(struct primary *primary, const char *id, struct node **out,
                                 struct quota_error *err)
{
    ASSERT_LOCKED(&primary->saving);
    TRY(require_node(primary, id, err));
    struct node *node = primary_find(primary, id);
    TRY(primary_timer_save(primary, node, err));

    pthread_mutex_lock(&primary->mutex);
    size_t place = place_of(primary, id);
    primary->count--;
    for (size_t i = place; i < primary->count; i++)
        primary->nodes[i] = primary->nodes[i + 1];
    primary_note_list(primary);
    pthread_mutex_unlock(&primary->mutex);
    *out = node;
    return QUOTA_OK;
}

void primary_free_node(struct node *node)
{
    sender_stop(node->sender);
    free(node);
}

enum quota_status primary_forget(struct primary *primary, const char *id, bool dry_run,
                                 struct quota_error *err)
{
    struct node *node = NULL;

    pthread_mutex_lock(&primary->saving);
    enum quota_status status =
        dry_run ? require_node(primary, id, err) : primary_remove(primary, id, &node, err);
    pthread_mutex_unlock(&primary->saving);
    if (node != NULL) {
        log_write(EVENT_node_removed, "node %s is given up on", id);
        primary_free_node(node);
    }
    return status;
}

enum quota_status primary_view(struct primary *primary, struct cluster_view *out,
                               struct quota_error *err)
{
    pthread_mutex_lock(&primary->mutex);
    *out = (struct cluster_view){.revision = primary->head.revision,
                                 .nodes = calloc(primary->count + 1, sizeof *out->nodes),
                                 .refusal = primary->refusal};
    for (size_t i = 0; out->nodes != NULL && i < primary->count; i++) {
        const struct node *node = primary->nodes[i];
        if (tenure_has_ended(node->tenure))
            continue;
        struct node_view *view = &out->nodes[out->count++];
        view->tenure = node->tenure;
        view->clock_skew_ms = node->clock_skew_ms;
        text_copy(view->id, text_of(node->id));
        text_copy(view->url, text_of(node->url));
        view->standing = node->progress.standing;
        if (primary->head.id == 0)
            view->standing.confirmed = (struct position){0};
        view->error = node->error;
    }
    pthread_mutex_unlock(&primary->mutex);
    return out->nodes != NULL ? QUOTA_OK : quota_fail(err, QUOTA_NOMEM, "no memory to list nodes");
}
