#include "server/cluster/departure.h"

#include "quota/engine/inspect.h"
#include "server/cluster/primary.h"
#include "server/cluster/primary_timer.h"
#include "server/cluster/sender.h"

/* Whole periods are counted, since a fixed window gives nothing back until it ends. */
static enum quota_status note_refill(void *context, const struct bucket_view *bucket)
{
    const struct limit_key *limit = &bucket->key.limit;
    int64_t *longest_ms = context;

    if (limit->scope != SCOPE_CLUSTER || limit->period == PERIOD_NONE || bucket->amount == 0 ||
        bucket->balance >= bucket->burst)
        return QUOTA_OK;
    int64_t period_ms = period_ns(limit->period) / NS_PER_MS;
    int64_t periods = (bucket->burst - bucket->balance - 1) / bucket->amount + 1;
    int64_t ms = periods < CLOCK_MAX_MS / period_ms ? periods * period_ms : CLOCK_MAX_MS;
    if (ms > *longest_ms)
        *longest_ms = ms;
    return QUOTA_OK;
}

int64_t departure_refill_ms(const struct server_context *server_context)
{
    int64_t longest_ms = 0;

    (void)inspect_buckets(server_context->host.engine, "", clock_now_ns(&server_context->clock),
                          note_refill, &longest_ms);
    return longest_ms;
}

static int64_t instant_ms(const struct primary *primary)
{
    const struct quota_clock *clock = &primary->server_context->clock;
    return clock_instant_ms(clock, clock_now_ns(clock));
}

/* A node that was refused, for its id or for its copy, does not speak for the one on the list. */
static bool speaks_for(const struct primary *primary, const struct node *node,
                       const struct join *join)
{
    const struct standing *standing = &node->progress.standing;

    return node->key == join->key || ((!standing->is_online || standing->has_failed) &&
                                      !node_is_foreign(join->identity, primary->identity));
}

enum quota_status departure_note(struct primary *primary, const struct join *join,
                                 struct quota_error *err)
{
    pthread_mutex_lock(&primary->saving);
    pthread_mutex_lock(&primary->mutex);
    struct node *node = primary_find(primary, join->id);
    bool has_stopped = node != NULL && speaks_for(primary, node, join);
    if (has_stopped) {
        node->key = join->key;
        node->tenure = (struct tenure){
            .is_ephemeral = join->is_ephemeral,
            .has_stopped = true,
            .counts_until_ms = join->refill_ms > 0 ? instant_ms(primary) + join->refill_ms : 0};
        /* Its address may now swallow pushes, and it must be free to return at another. */
        follower_progress_note_restart(&node->progress);
        node->progress.standing.is_online = false;
        node->progress.standing.has_failed = true;
        quota_describe(&node->error, "it has stopped");
        sender_break_off(node->sender);
        primary_note_list(primary);
        log_write(EVENT_node_stopped, "node %s has stopped%s", node->id,
                  join->refill_ms > 0 ? ", and keeps its share until what it admitted without "
                                        "Redis has refilled"
                                      : "");
    }
    pthread_mutex_unlock(&primary->mutex);
    enum quota_status status = has_stopped ? primary_timer_save(primary, NULL, err) : QUOTA_OK;
    pthread_mutex_unlock(&primary->saving);
    departure_review(primary);
    return status;
}

static bool is_gone(const struct node *node, int64_t now_ms)
{
    if (node->tenure.has_stopped)
        return node->tenure.is_ephemeral && !tenure_counts(node->tenure);
    return node->tenure.is_ephemeral && node->progress.standing.has_failed &&
           now_ms - node->heard_ms >= DEPARTURE_SILENCE_MS;
}

/* Ends the shares that are over, and gives the id of one node to forget, if there is any. */
static bool find_gone(struct primary *primary, char id[NODE_ID_SIZE])
{
    int64_t now_ms = clock_now_ns(&primary->server_context->clock) / NS_PER_MS;
    bool is_found = false;

    pthread_mutex_lock(&primary->mutex);
    for (size_t i = 0; i < primary->count; i++) {
        struct node *node = primary->nodes[i];
        if (node->tenure.counts_until_ms != 0 &&
            node->tenure.counts_until_ms <= instant_ms(primary)) {
            node->tenure.counts_until_ms = 0;
            primary->is_unsaved = true;
            primary_note_list(primary);
        }
        if (is_gone(node, now_ms)) {
            text_copy(id, text_of(node->id));
            is_found = true;
        }
    }
    pthread_mutex_unlock(&primary->mutex);
    return is_found;
}

/* After a failure to save, the next review tries again. */
void departure_review(struct primary *primary)
{
    for (;;) {
        char id[NODE_ID_SIZE];
        struct quota_error ignored;
        struct node *node = NULL;

        pthread_mutex_lock(&primary->saving);
        if (find_gone(primary, id))
            (void)primary_remove(primary, id, &node, &ignored);
        pthread_mutex_unlock(&primary->saving);
        if (node == NULL)
            return;
        log_write(EVENT_node_removed, "node %s was ephemeral, and is forgotten", id);
        primary_free_node(node);
    }
}
