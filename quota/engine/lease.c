#include "quota/engine/lease.h"

#include "quota/base/bounds.h"
#include "quota/engine/decide.h"
#include "quota/lease/lease_backlog.h"
#include "quota/lease/lease_claim.h"
#include "quota/lease/lease_order.h"

void lease_enable(struct engine *engine, void (*wake)(void *context), void *context)
{
    engine->leases.wake = wake;
    engine->leases.context = context;
    engine->ledger.buckets.on_merge = lease_note_merge;
    engine->ledger.buckets.context = &engine->leases;
}

bool lease_is_enabled(const struct engine *engine)
{
    return engine->leases.wake != NULL;
}

void lease_set_nodes(struct engine *engine, int64_t nodes)
{
    state_lock(engine, 0);
    engine->leases.nodes = nodes;
    state_unlock(engine);
}

size_t lease_check(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns,
                   struct decision *decisions, struct lease_wait *wait)
{
    return decide_all(engine, checks, count, now_ns, decisions, wait);
}

void lease_foresee(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns)
{
    for (size_t done = 0; done < count; done += CHECKS_PER_LOCK) {
        state_lock(engine, now_ns);
        engine->leases.foresights += done == 0;
        for (size_t i = done; i < count && i < done + CHECKS_PER_LOCK; i++)
            decide_later(engine, &checks[i]);
        state_unlock(engine);
    }
}

bool lease_is_awaited(struct engine *engine, const struct lease_wait *wait)
{
    state_lock(engine, 0);
    const struct lease *lease = lease_find(&engine->leases, wait->lease);
    bool is_awaited = lease != NULL && !lease->is_degraded &&
                      lease->answered_serial == wait->heard &&
                      (lease->pending.is_out || lease->wants.any);
    state_unlock(engine);
    return is_awaited;
}

size_t lease_take_orders(struct engine *engine, int64_t now_ns, struct lease_order *orders,
                         size_t most, int64_t *next_ns)
{
    state_lock(engine, now_ns);
    size_t count = lease_orders_take(&engine->leases, orders, most, STEPS_PER_LOCK);
    *next_ns = engine->leases.alarm_ns;
    state_unlock(engine);
    return count;
}

void lease_deliver(struct engine *engine, const struct lease_reply *reply, int64_t now_ns)
{
    state_lock(engine, now_ns);
    lease_orders_deliver(&engine->leases, reply);
    engine->leases.should_wake = false; /* the thread that delivers takes orders next */
    state_unlock(engine);
}

void lease_retry(struct engine *engine)
{
    state_lock(engine, 0);
    lease_backlog_retry(&engine->leases);
    state_unlock(engine);
}

void lease_set_reachable(struct engine *engine, bool is_reachable)
{
    state_lock(engine, 0);
    engine->leases.is_store_down = !is_reachable;
    state_unlock(engine);
}

void lease_reseed(struct engine *engine)
{
    state_lock(engine, 0);
    lease_backlog_add_buckets(&engine->leases, true);
    state_unlock(engine);
}

void lease_close(struct engine *engine)
{
    struct leases *leases = &engine->leases;
    state_lock(engine, 0);
    leases->is_closing = true;
    lease_backlog_retry(leases);
    for (size_t i = 0; i < leases->deadlines.count; i++)
        leases->deadlines.heap[i].at_ns = 0;
    state_unlock(engine);
}

void lease_forget_writes(struct engine *engine, bool resets_too)
{
    state_lock_politely(engine, 0);
    if (resets_too)
        lease_history_forget_all(&engine->leases.history);
    else
        lease_history_forget_edits(&engine->leases.history);
    state_unlock(engine);
}

enum quota_status lease_note_edit(struct engine *engine, const struct document *before,
                                  struct trail_mark mark)
{
    state_lock_politely(engine, 0);
    bool has_memory = lease_history_add_edit(&engine->leases.history, before, mark);
    state_unlock(engine);
    return has_memory ? QUOTA_OK : QUOTA_NOMEM;
}

enum quota_status lease_note_reset(struct engine *engine, const struct subject *subject,
                                   struct trail_mark mark)
{
    state_lock_politely(engine, 0);
    bool has_memory = lease_history_add_reset(&engine->leases.history, subject, mark);
    state_unlock(engine);
    return has_memory ? QUOTA_OK : QUOTA_NOMEM;
}

static void raise_mark(struct trail_mark *mark, struct trail_mark to)
{
    mark->revision = greater(mark->revision, to.revision);
    mark->time_ms = greater(mark->time_ms, to.time_ms);
}

void lease_reach(struct engine *engine, int64_t identity, struct trail_mark end,
                 bool is_other_trail)
{
    struct leases *leases = &engine->leases;
    struct counter_version *own = &leases->version.own;
    struct trail_mark *furthest = &leases->version.furthest;
    identity &= QUOTA_MAX; /* so that the store holds it exactly */

    state_lock(engine, 0);
    if (identity != own->identity)
        *furthest = (struct trail_mark){0};
    own->identity = identity;
    own->era += is_other_trail;
    own->revision = end.revision;
    raise_mark(furthest,
               (struct trail_mark){end.revision, greater(leases->history.latest_ms, end.time_ms)});
    leases->news += leases->history.has_news || is_other_trail;
    leases->history.has_news = false;
    /* Another trail replays no old reset, so only the counters can tell if the views are right. */
    if (is_other_trail && leases->wake != NULL)
        lease_backlog_add_buckets(leases, false);
    state_unlock(engine);
}

void lease_confirm(struct engine *engine, int64_t epoch)
{
    state_lock(engine, 0);
    engine->leases.news += lease_version_confirm(&engine->leases.version, epoch);
    state_unlock(engine);
}

void lease_note_era(struct engine *engine, int64_t era)
{
    struct lease_version *version = &engine->leases.version;
    state_lock(engine, 0);
    lease_version_note(
        version, &(struct counter_version){version->own.identity, version->own.epoch, .era = era});
    state_unlock(engine);
}

int64_t lease_era(struct engine *engine)
{
    state_lock(engine, 0);
    int64_t era = engine->leases.version.own.era;
    state_unlock(engine);
    return era;
}

void lease_recall_era(struct engine *engine, int64_t era)
{
    struct counter_version *own = &engine->leases.version.own;
    state_lock(engine, 0);
    own->era = greater(own->era, lesser(era, INT32_MAX));
    state_unlock(engine);
}

struct trail_reach lease_furthest(struct engine *engine)
{
    const struct lease_version *version = &engine->leases.version;
    state_lock(engine, 0);
    struct trail_reach reach = {version->own.identity, version->furthest};
    state_unlock(engine);
    return reach;
}

void lease_recall_furthest(struct engine *engine, struct trail_mark furthest)
{
    state_lock(engine, 0);
    raise_mark(&engine->leases.version.furthest, furthest);
    state_unlock(engine);
}
