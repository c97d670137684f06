#include "server/cluster/sender.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/core/metrics.h"
#include "server/cluster/fence.h"
#include "server/cluster/link.h"
#include "server/cluster/primary_timer.h"
#include "server/cluster/waits.h"

struct sender {
    struct primary *primary;
    struct node *node;
    struct thread thread;
    struct store *store;
    struct link link;
    atomic_bool is_stopping;

    /* The open attempt. */
    struct attempt attempt;
    struct buffer body;
    char url[NODE_URL_SIZE];
    int64_t list_version;
    int64_t sent_ms; /* by the system's clock */
};

static enum quota_status add_entry(void *context, const struct audit_entry *entry)
{
    struct sender *sender = context;

    if (sender->body.length >= SENDER_BATCH_BYTES || sender->body.failed) {
        sender->attempt.is_last = false;
        return STORE_STOP;
    }
    push_write_entry(&sender->body, entry);
    sender->attempt.through = (struct position){entry->id, entry->revision, entry->stamp};
    return QUOTA_OK;
}

static enum quota_status choose_start(struct sender *sender, bool has_applied, bool has_staged,
                                      struct quota_error *err)
{
    struct primary *primary = sender->primary;
    struct follower_progress *progress = &sender->node->progress;

    pthread_mutex_lock(&primary->mutex);
    struct position confirmed = progress->standing.confirmed;
    bool may_send =
        follower_progress_choose_start(progress, &sender->attempt, has_applied, has_staged);
    primary->is_unsaved |= !position_equal(confirmed, progress->standing.confirmed);
    pthread_mutex_unlock(&primary->mutex);
    sender->attempt.is_last = true;
    if (!may_send)
        return quota_fail(err, QUOTA_CONFLICT,
                          "its copy differs from the primary's, and quotad 0.1 does not say which "
                          "cluster that is from, so it is left as it is; upgrade the node");
    /* A new follower would take an empty copy for the right one, and admit everybody. */
    if (primary->fence == FENCE_EMPTY && sender->attempt.copy.applied.id == 0)
        return quota_fail(err, QUOTA_CONFLICT, "this primary has lost its quotas; see /v1/status");
    return QUOTA_OK;
}

static enum quota_status add_entries(struct sender *sender, struct quota_error *err)
{
    const struct attempt *attempt = &sender->attempt;
    bool has_applied = false;
    bool has_staged = false;

    TRY(audit_passes(sender->store, attempt->copy.applied, &has_applied, err));
    TRY(audit_passes(sender->store, attempt->copy.staged, &has_staged, err));
    TRY(choose_start(sender, has_applied, has_staged, err));
    TRY(audit_list(sender->store, &(struct audit_filter){.after_id = attempt->after.id}, add_entry,
                   sender, err));
    return seal_require_backing(sender->store, attempt->after.id, attempt->through.id, err);
}

static void end_push(struct sender *sender)
{
    struct primary *primary = sender->primary;
    const struct attempt *attempt = &sender->attempt;
    const struct node *node = sender->node;
    const char *ids[NODE_MAX_FOLLOWERS];
    struct tenure tenures[NODE_MAX_FOLLOWERS];

    pthread_mutex_lock(&primary->mutex);
    struct push push = {.epoch = primary->self.epoch,
                        .key = node->key,
                        .turn = attempt->turn,
                        .batch = {.after = attempt->after, .is_last = attempt->is_last}};
    if (attempt->turn != 0 && node->known_list_version != primary->list_version &&
        primary->count > 0) {
        for (size_t i = 0; i < primary->count; i++) {
            ids[i] = primary->nodes[i]->id;
            tenures[i] = primary->nodes[i]->tenure;
        }
        push.tenures = tenures;
        push.followers = ids;
        push.sender = primary->server_context->membership.node_id;
        push.follower_count = primary->count;
    }
    text_copy(push.time_zone, text_of(primary->server_context->host.time_zone));
    push_write_end(&sender->body, &push);
    sender->list_version = primary->list_version;
    text_copy(sender->url, text_of(node->url));
    pthread_mutex_unlock(&primary->mutex);
}

/* A push with the turn 0 only asks for a receipt, and one to a node that has everything is only a
 * heartbeat. Neither touches the database. */
static enum quota_status write_push(struct sender *sender, struct position head,
                                    struct quota_error *err)
{
    const struct attempt *attempt = &sender->attempt;

    buffer_reset(&sender->body);
    push_write_begin(&sender->body);
    if (attempt->turn != 0 && position_equal(attempt->copy.applied, head)) {
        TRY(choose_start(sender, true, false, err));
    } else if (attempt->turn != 0) {
        TRY(store_read_begin(sender->store, err));
        enum quota_status status = add_entries(sender, err);
        store_read_end(sender->store);
        TRY(status);
    }
    end_push(sender);
    return QUOTA_OK;
}

static void note_receipt(struct sender *sender, const struct receipt *receipt)
{
    ASSERT_LOCKED(&sender->primary->mutex);
    struct primary *primary = sender->primary;
    struct node *node = sender->node;
    struct standing before = node->progress.standing;

    follower_progress_answered(&node->progress, &sender->attempt, receipt, clock_steady_ms(),
                               link_backoff_ms(&sender->link));
    node->heard_ms = clock_now_ns(&primary->server_context->clock) / NS_PER_MS;
    node->clock_skew_ms =
        follower_progress_skew_ms(receipt->time_ms, sender->sent_ms, clock_wall_ns() / NS_PER_MS);
    if (receipt->is_taken)
        node->known_list_version = sender->list_version;
    if (before.has_failed && !node->progress.standing.has_failed)
        log_write(EVENT_node_recovered, "node %s takes changes again", node->id);
    if (!position_equal(before.confirmed, node->progress.standing.confirmed)) {
        primary->is_unsaved = true;
        fence_review(primary);
        (void)waits_review(primary);
        if (primary->on_progress != NULL)
            primary->on_progress(primary->progress_context);
    }
}

static void note_failure(struct sender *sender, enum quota_status status,
                         const struct quota_error *err)
{
    ASSERT_LOCKED(&sender->primary->mutex);
    struct node *node = sender->node;
    const struct standing *standing = &node->progress.standing;
    /* Any other failure is our own, and says nothing about the node. */
    bool is_online = status == QUOTA_CONFLICT || (status != QUOTA_SYSTEM && standing->is_online);

    if (!node->tenure.has_stopped && (!standing->has_failed || standing->is_online != is_online))
        log_write(EVENT_node_failed, "node %s at %s is left at revision %" PRId64 ": %s", node->id,
                  node->url, standing->confirmed.revision, err->message);
    metrics_add(sender->primary->server_context->host.metrics, METRIC_push_failures_total, 1);
    node->error = *err;
    follower_progress_failed(&node->progress, &sender->attempt, is_online, clock_steady_ms(),
                             link_backoff_ms(&sender->link));
}

static void make_attempt(struct sender *sender, struct position head)
{
    struct primary *primary = sender->primary;
    struct node *node = sender->node;
    struct quota_error err;
    struct receipt receipt;
    struct rival rival = {0};

    enum quota_status status = write_push(sender, head, &err);
    if (status == QUOTA_OK) {
        sender->sent_ms = clock_wall_ns() / NS_PER_MS;
        status = link_put(&sender->link, sender->url, NODE_PUSH_PATH, &sender->body, &err);
        if (status == QUOTA_CONFLICT)
            rival = rival_read(buffer_text(&sender->link.call.answer));
    }
    if (status == QUOTA_OK &&
        receipt_read(buffer_text(&sender->link.call.answer), &receipt, &err) != QUOTA_OK)
        status = quota_fail(&err, QUOTA_CONFLICT, "its answer is no receipt: %s", err.message);

    pthread_mutex_lock(&primary->mutex);
    bool counts = sender->attempt.generation == node->progress.generation && !sender->is_stopping;
    node->epoch_as_primary = 0;
    bool must_save = counts && fence_note_rival(primary, node, &rival);
    if (counts && status == QUOTA_OK)
        note_receipt(sender, &receipt);
    else if (counts)
        note_failure(sender, status, &err);
    node->is_untried &= !counts;
    pthread_cond_signal(&primary->attempt_ended);
    pthread_mutex_unlock(&primary->mutex);

    /* If this fails, the timer saves again and reports it. */
    if (must_save) {
        pthread_mutex_lock(&primary->saving);
        (void)primary_timer_save(primary, NULL, &err);
        pthread_mutex_unlock(&primary->saving);
    }
}

static void run(void *context)
{
    struct sender *sender = context;
    struct primary *primary = sender->primary;

    for (;;) {
        pthread_mutex_lock(&primary->mutex);
        /* Any request to break off was meant for an attempt that has now ended. */
        sender->link.is_broken_off = false;
        bool is_stopping = sender->is_stopping;
        struct position head = primary->head;
        int64_t pause_ms = follower_progress_due_ms(&sender->node->progress) - clock_steady_ms();
        if (pause_ms <= 0)
            sender->attempt = follower_progress_begin(&sender->node->progress, head.id == 0);
        pthread_mutex_unlock(&primary->mutex);

        if (is_stopping)
            return;
        if (pause_ms > 0)
            link_pause(&sender->link, pause_ms);
        else
            make_attempt(sender, head);
    }
}

enum quota_status sender_start(struct primary *primary, struct node *node, struct sender **out,
                               struct quota_error *err)
{
    *out = NULL;
    struct sender *sender = malloc(sizeof *sender);
    if (sender == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for another node");
    *sender = (struct sender){.primary = primary,
                              .node = node,
                              .thread = {"sender", PRIORITY_BACKGROUND, run, .context = sender}};

    enum quota_status status = store_open_reader(primary->writer, &sender->store, err);
    if (status == QUOTA_OK)
        status = link_open(&sender->link, primary->credentials, err);
    if (status == QUOTA_OK)
        status = thread_start(&sender->thread, err);
    if (status == QUOTA_OK)
        *out = sender;
    else
        sender_stop(sender);
    return status;
}

void sender_wake(struct sender *sender)
{
    if (sender != NULL)
        link_wake(&sender->link);
}

void sender_break_off(struct sender *sender)
{
    if (sender != NULL)
        link_break_off(&sender->link);
}

void sender_stop(struct sender *sender)
{
    if (sender == NULL)
        return;
    if (sender->thread.is_running) {
        sender->is_stopping = true;
        link_break_off(&sender->link);
        thread_join(&sender->thread);
    }
    link_close(&sender->link);
    store_close(sender->store);
    buffer_clear(&sender->body);
    free(sender);
}
