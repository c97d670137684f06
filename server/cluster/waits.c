#include "server/cluster/waits.h"

static bool is_pending(const struct node *node, const struct parked *parked)
{
    return node->progress.standing.confirmed.id < parked->goal.id &&
           !tenure_has_ended(node->tenure);
}

static bool is_confirmed(const struct primary *primary, const struct parked *parked)
{
    for (size_t i = 0; i < primary->count; i++) {
        if (is_pending(primary->nodes[i], parked))
            return false;
    }
    return true;
}

static void end(const struct primary *primary, struct parked *parked)
{
    struct buffer pending = {0};

    list_remove(&parked->queue);
    for (size_t i = 0; i < primary->count; i++) {
        if (is_pending(primary->nodes[i], parked))
            continuation_list_node(&pending, primary->nodes[i]->id);
    }
    if (!is_confirmed(primary, parked)) {
        parked->reply->status = 202;
        continuation_add_nodes(parked->reply, "pending_nodes", &pending);
    }
    buffer_clear(&pending);
    parked->resume(parked->context);
}

int64_t waits_review(struct primary *primary)
{
    ASSERT_LOCKED(&primary->mutex);
    int64_t now_ms = clock_steady_ms();
    int64_t next_ms = INT64_MAX;

    for (struct list *at = primary->waits.next; at != &primary->waits;) {
        struct parked *parked = OWNER_OF(at, struct parked, queue);
        at = at->next;
        if (primary->is_stopping || now_ms >= parked->deadline_ms || is_confirmed(primary, parked))
            end(primary, parked);
        else if (parked->deadline_ms < next_ms)
            next_ms = parked->deadline_ms;
    }
    return next_ms;
}

void waits_add(struct primary *primary, struct parked *parked)
{
    pthread_mutex_lock(&primary->mutex);
    parked->deadline_ms = clock_steady_ms() + parked->continuation.wait_ms;
    list_init(&parked->queue);
    list_move_last(&primary->waits, &parked->queue);
    (void)waits_review(primary);
    pthread_cond_signal(&primary->timer_woken);
    pthread_mutex_unlock(&primary->mutex);
}

void waits_abandon(struct primary *primary)
{
    ASSERT_LOCKED(&primary->mutex);
    while (!list_is_empty(&primary->waits)) {
        struct parked *parked = OWNER_OF(primary->waits.next, struct parked, queue);
        parked->goal.id = INT64_MAX;
        end(primary, parked);
    }
}

void waits_close(struct primary *primary)
{
    pthread_mutex_lock(&primary->mutex);
    primary->is_stopping = true;
    (void)waits_review(primary);
    pthread_cond_signal(&primary->timer_woken);
    pthread_mutex_unlock(&primary->mutex);
}
