#include "server/cluster/primary_timer.h"

#include "api/core/metrics.h"
#include "server/cluster/departure.h"
#include "server/cluster/waits.h"

#define SAVE_EVERY_MS 1000

/* A node's id never changes, and its URL only under `saving`, so both can be borrowed. */
enum quota_status primary_timer_save(struct primary *primary, const struct node *without,
                                     struct quota_error *err)
{
    ASSERT_LOCKED(&primary->saving);
    struct roster_node nodes[NODE_MAX_FOLLOWERS];
    size_t count = 0;

    pthread_mutex_lock(&primary->mutex);
    struct roster_self self = primary->self;
    for (size_t i = 0; i < primary->count; i++) {
        const struct node *node = primary->nodes[i];
        if (node != without)
            nodes[count++] = (struct roster_node){node->id, node->url, node->key,
                                                  node->progress.standing.confirmed, node->tenure};
    }
    primary->is_unsaved = false;
    pthread_mutex_unlock(&primary->mutex);

    enum quota_status status = roster_save(primary->roster, &self, nodes, count, err);
    pthread_mutex_lock(&primary->mutex);
    primary->is_unsaved |= status != QUOTA_OK;
    pthread_mutex_unlock(&primary->mutex);
    return status;
}

/* It releases primary->mutex while it saves. */
static void save_if_changed(struct primary *primary, bool *is_failing)
{
    ASSERT_LOCKED(&primary->mutex);
    struct quota_error err;
    if (!primary->is_unsaved)
        return;

    pthread_mutex_unlock(&primary->mutex);
    pthread_mutex_lock(&primary->saving);
    bool has_failed = primary_timer_save(primary, NULL, &err) != QUOTA_OK;
    pthread_mutex_unlock(&primary->saving);
    metrics_add(primary->server_context->host.metrics, METRIC_storage_errors_total, has_failed);
    if (has_failed && !*is_failing)
        log_write(EVENT_save_failed, "the nodes' progress is not saved: %s", err.message);
    *is_failing = has_failed;
    pthread_mutex_lock(&primary->mutex);
}

static void run(void *context)
{
    struct primary *primary = context;
    int64_t save_at_ms = 0;
    bool is_failing = false;

    pthread_mutex_lock(&primary->mutex);
    while (!primary->is_stopping) {
        int64_t wake_at_ms = waits_review(primary);
        int64_t now_ms = clock_steady_ms();
        if (now_ms >= save_at_ms) {
            pthread_mutex_unlock(&primary->mutex);
            departure_review(primary);
            pthread_mutex_lock(&primary->mutex);
            save_if_changed(primary, &is_failing);
            save_at_ms = clock_steady_ms() + SAVE_EVERY_MS;
        } else if (wake_at_ms > now_ms) {
            (void)thread_wait(&primary->timer_woken, &primary->mutex,
                              (wake_at_ms < save_at_ms ? wake_at_ms : save_at_ms) - now_ms);
        }
    }
    pthread_mutex_unlock(&primary->mutex);
}

enum quota_status primary_timer_start(struct primary *primary, struct quota_error *err)
{
    if (primary->timer.is_running)
        return QUOTA_OK;
    primary->timer = (struct thread){"primary_timer", PRIORITY_BACKGROUND, run, .context = primary};
    return thread_start(&primary->timer, err);
}

void primary_timer_stop(struct primary *primary)
{
    waits_close(primary);
    thread_join(&primary->timer);
}

void primary_timer_flush(struct primary *primary)
{
    /* A lone server has no file. */
    if (primary->count == 0)
        return;
    pthread_mutex_lock(&primary->mutex);
    save_if_changed(primary, &(bool){false});
    pthread_mutex_unlock(&primary->mutex);
}
