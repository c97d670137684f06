#include "server/cluster/primary.h"

#include <inttypes.h>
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
    size_t low = 0;
    size_t high = primary->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(primary->nodes[middle]->id, id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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

/* The caller then calls primary_note_list, once for all the nodes that it adds. */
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
    quota_describe(&node->error, "it has not registered with this primary; %s",
                   primary->server_context->options->etcd.urls != NULL
                       ? "if it is running, its /v1/status says why"
                       : "see its --primary");

    pthread_mutex_lock(&primary->mutex);
    size_t place = place_of(primary, node->id);
    for (size_t i = primary->count++; i > place; i--)
        primary->nodes[i] = primary->nodes[i - 1];
    primary->nodes[place] = node;
    pthread_mutex_unlock(&primary->mutex);
    *out = node;
    return QUOTA_OK;
}

static enum quota_status start_sender(struct primary *primary, struct node *node,
                                      struct quota_error *err)
{
    if (node->sender != NULL || node->url[0] == '\0')
        return QUOTA_OK;
    struct sender *sender = NULL;
    TRY(sender_start(primary, node, &sender, err));
    pthread_mutex_lock(&primary->mutex);
    node->sender = sender;
    sender_wake(sender);
    pthread_mutex_unlock(&primary->mutex);
    return QUOTA_OK;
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

enum quota_status primary_create(struct server_context *server_context,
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
                                .full_reloads = report->full_reloads,
                                .head = report->position,
                                .identity = report->identity,
                                .saving = PTHREAD_MUTEX_INITIALIZER,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .timer_woken = PTHREAD_COND_INITIALIZER,
                                .attempt_ended = PTHREAD_COND_INITIALIZER};
    list_init(&primary->waits);

    return QUOTA_OK;
}

/* A saved confirmation counts only if the trail still passes through it. */
static void check_saved_progress(struct primary *primary)
{
    bool is_readable = primary->count > 0 &&
                       store_read_begin(primary->writer, &(struct quota_error){""}) == QUOTA_OK;

    pthread_mutex_lock(&primary->mutex);
    take_other_trail(primary, is_readable, true);
    primary_note_list(primary);
    pthread_mutex_unlock(&primary->mutex);
    store_read_end(primary->writer);
}

static enum quota_status take_roster(struct primary *primary, const struct roster_node *predecessor,
                                     struct quota_error *err)
{
    ASSERT_LOCKED(&primary->saving);
    struct roster_self self;

    TRY(roster_read_self(primary->roster, &self, err));
    if (self.epoch == 0)
        self.epoch = 1;
    pthread_mutex_lock(&primary->mutex);
    primary->self = self;
    primary->started_ms = clock_steady_ms();
    primary->is_stopping = false;
    pthread_mutex_unlock(&primary->mutex);

    TRY(roster_read_nodes(primary->roster, load_node, primary, err));
    if (predecessor != NULL && primary_find(primary, predecessor->id) == NULL &&
        primary->count < NODE_MAX_FOLLOWERS)
        TRY(load_node(primary, predecessor, err));
    check_saved_progress(primary);
    for (size_t i = 0; i < primary->count; i++)
        TRY(start_sender(primary, primary->nodes[i], err));
    return primary->count > 0 ? primary_timer_start(primary, err) : QUOTA_OK;
}

enum quota_status primary_lead(struct primary *primary, const struct roster_node *predecessor,
                               struct quota_error *err)
{
    assert(primary->count == 0);
    pthread_mutex_lock(&primary->saving);
    enum quota_status status = take_roster(primary, predecessor, err);
    pthread_mutex_unlock(&primary->saving);
    return status;
}

static void stop_sender(struct primary *primary, struct node *node)
{
    pthread_mutex_lock(&primary->mutex);
    struct sender *sender = node->sender;
    node->sender = NULL;
    pthread_mutex_unlock(&primary->mutex);
    sender_stop(sender);
}

void primary_resign(struct primary *primary)
{
    primary_timer_stop(primary);
    for (size_t i = 0; i < primary->count; i++)
        stop_sender(primary, primary->nodes[i]);
    primary_timer_flush(primary);

    pthread_mutex_lock(&primary->mutex);
    while (primary->count > 0)
        free(primary->nodes[--primary->count]);
    primary->self.rival_epoch = 0;
    primary->fence = FENCE_NONE;
    primary->fence_reason.message[0] = primary->refusal.message[0] = '\0';
    pthread_mutex_unlock(&primary->mutex);
}

void primary_destroy(struct primary *primary)
{
    if (primary != NULL)
        primary_resign(primary);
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
        /* One that has never been tried has not failed. */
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
    /* This was sent before the same run's last message, and has only now arrived. */
    if (node != NULL && node->tenure.has_stopped && node->key == join->key)
        return QUOTA_OK;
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

void primary_status(struct primary *primary, struct cluster_status *out)
{
    pthread_mutex_lock(&primary->mutex);
    out->epoch = primary->self.epoch;
    out->identity = primary->identity;
    out->error = primary->fence_reason;
    for (size_t i = 0; i < primary->count; i++) {
        const struct node *node = primary->nodes[i];
        if (node->progress.standing.is_online &&
            imaxabs(node->clock_skew_ms) > imaxabs(out->clock_skew_ms))
            out->clock_skew_ms = node->clock_skew_ms;
    }
    pthread_mutex_unlock(&primary->mutex);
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
        view->is_live = node->is_live;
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
