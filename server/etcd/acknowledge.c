#include "server/etcd/acknowledge.h"

#include <inttypes.h>

#include "api/core/metrics.h"
#include "api/core/problem.h"
#include "server/cluster/waits.h"

static void refuse(struct failover *failover, struct parked *parked, const char *why)
{
    problem_reply(parked->reply, PROBLEM_UNACKNOWLEDGED,
                  "revision %" PRId64 " is stored on this node and may yet stand, but is not "
                  "acknowledged: %s; send the write again, or look for it in /v1/audit",
                  parked->goal.revision, why);
    metrics_add(failover->roles.server_context->host.metrics, METRIC_unacknowledged_writes_total,
                1);
    parked->resume(parked->context);
}

void acknowledge_add(struct failover *failover, struct parked *parked)
{
    int64_t took_ns =
        clock_now_ns(&failover->roles.server_context->clock) - parked->request->now_ns;

    parked->deadline_ms = clock_steady_ms() + ACKNOWLEDGE_WAIT_MS + 3 * took_ns / NS_PER_MS;
    list_init(&parked->queue);
    pthread_mutex_lock(&failover->mutex);
    bool is_taken = failover->takes_writes;
    if (is_taken)
        list_move_last(&failover->writes, &parked->queue);
    failover->has_news = true;
    pthread_cond_signal(&failover->woken);
    pthread_mutex_unlock(&failover->mutex);
    if (!is_taken)
        refuse(failover, parked, "this node is no longer the primary");
}

static struct parked *first_of(const struct list *writes)
{
    return list_is_empty(writes) ? NULL : OWNER_OF(writes->next, struct parked, queue);
}

/* Only the elector takes writes off the list, so one that it has seen there stays. */
static void take_off(struct failover *failover, struct parked *parked)
{
    pthread_mutex_lock(&failover->mutex);
    list_remove(&parked->queue);
    pthread_mutex_unlock(&failover->mutex);
}

static struct parked *oldest_write(struct failover *failover)
{
    pthread_mutex_lock(&failover->mutex);
    struct parked *parked = first_of(&failover->writes);
    pthread_mutex_unlock(&failover->mutex);
    return parked;
}

static void mark_live_nodes(struct primary *primary, const struct keys *keys)
{
    ASSERT_LOCKED(&primary->mutex);
    for (size_t i = 0; i < primary->count; i++)
        primary->nodes[i]->is_live = false;
    for (size_t i = 0; i < keys->other_count; i++) {
        struct node *node = primary_find(primary, keys->others[i].id);
        if (node != NULL)
            node->is_live = true;
    }
}

/* The furthest position that is safe to record. A follower that is no member of etcd cannot be
 * elected, so its copy does not count. */
static struct position find_stored(struct failover *failover)
{
    struct primary *primary = failover->roles.primary;
    struct position stored = {0};

    pthread_mutex_lock(&primary->mutex);
    mark_live_nodes(primary, &failover->keys);
    for (size_t i = 0; i < primary->count; i++) {
        const struct standing *standing = &primary->nodes[i]->progress.standing;
        if (primary->nodes[i]->is_live && standing->is_online && standing->confirmed.id > stored.id)
            stored = standing->confirmed;
    }
    if (failover->keys.other_count == 0)
        stored = primary->head;
    pthread_mutex_unlock(&primary->mutex);
    return stored;
}

/* Counts the oldest writes that a position covers. */
static size_t count_covered(struct failover *failover, struct position position)
{
    size_t count = 0;

    pthread_mutex_lock(&failover->mutex);
    for (const struct list *at = failover->writes.next;
         at != &failover->writes && OWNER_OF(at, struct parked, queue)->goal.id <= position.id;
         at = at->next)
        count++;
    pthread_mutex_unlock(&failover->mutex);
    return count;
}

/* A restored backup reuses ids, so a write is looked up by its stamp before it is answered. */
static void answer_oldest(struct failover *failover)
{
    struct parked *parked = oldest_write(failover);
    struct holding holding;
    struct quota_error err;

    take_off(failover, parked);
    if (roles_read_holding(failover->reader, parked->goal, &holding, &err) != QUOTA_OK)
        refuse(failover, parked, err.message);
    else if (!holding.has_acknowledged)
        refuse(failover, parked, "a backup was restored meanwhile");
    else if (parked->continuation.waits)
        waits_add(failover->roles.primary, parked);
    else
        parked->resume(parked->context);
}

enum quota_status acknowledge_advance(struct failover *failover, const struct holding *holding,
                                      bool must_call, struct quota_error *err)
{
    struct acknowledged next = failover->keys.acknowledged;
    struct position stored = find_stored(failover);
    bool is_done = false;

    /* The position goes back only with the trail, when a backup has been restored. The holding was
     * read earlier, so it may lack the identity of a trail that has only just begun. */
    bool is_news = stored.id != 0 && holding->identity != 0 &&
                   !position_equal(stored, next.position) &&
                   (stored.id > next.position.id || !holding->has_acknowledged);
    if (is_news) {
        next.position = stored;
        next.identity = holding->identity;
    }
    /* They are counted first, since even a write that changed nothing must be older than the
     * transaction which shows that this node was still the primary. */
    size_t covered =
        is_news || holding->has_acknowledged ? count_covered(failover, next.position) : 0;
    if (!is_news && covered == 0 && !must_call)
        return QUOTA_OK;

    TRY(keys_acknowledge(&failover->keys, is_news ? &next : NULL, &is_done, err));
    if (is_done && is_news)
        roles_keep_trail(&failover->roles);
    for (; is_done && covered > 0; covered--)
        answer_oldest(failover);
    pthread_mutex_lock(&failover->mutex);
    failover->has_news |= !is_done;
    pthread_mutex_unlock(&failover->mutex);
    return QUOTA_OK;
}

/* A small write cannot be stored before a large one that came first, so it waits as long. */
void acknowledge_expire(struct failover *failover)
{
    struct parked *parked = NULL;
    struct quota_error why;

    while ((parked = oldest_write(failover)) != NULL) {
        bool has_lease = session_check(&failover->session, &why) == QUOTA_OK;
        if (has_lease && clock_steady_ms() < parked->deadline_ms)
            return;
        /* Only the elector writes the status, so it may read it without the mutex. */
        if (has_lease && !failover->status.is_up)
            why = failover->status.error;
        else if (has_lease)
            quota_describe(&why, "no other live node has stored it in time (see /v1/nodes)");
        take_off(failover, parked);
        refuse(failover, parked, why.message);
    }
}

static void set_taking(struct failover *failover, bool takes_writes)
{
    pthread_mutex_lock(&failover->mutex);
    failover->takes_writes = takes_writes;
    pthread_mutex_unlock(&failover->mutex);
}

void acknowledge_open(struct failover *failover)
{
    set_taking(failover, true);
}

void acknowledge_close(struct failover *failover, const char *why)
{
    struct parked *parked = NULL;

    set_taking(failover, false);
    while ((parked = oldest_write(failover)) != NULL) {
        take_off(failover, parked);
        refuse(failover, parked, why);
    }
}

bool acknowledge_is_level(struct failover *failover)
{
    struct primary *primary = failover->roles.primary;

    pthread_mutex_lock(&primary->mutex);
    struct position head = primary->head;
    pthread_mutex_unlock(&primary->mutex);
    return oldest_write(failover) == NULL &&
           position_equal(head, failover->keys.acknowledged.position);
}
