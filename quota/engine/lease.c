#include "quota/engine/lease.h"

#include "quota/engine/decide.h"
#include "quota/lease/lease_mark.h"
#include "quota/lease/lease_order.h"

void lease_enable(struct engine *engine, void (*wake)(void *context), void *context)
{
    engine->leases.wake = wake;
    engine->leases.context = context;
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

void lease_retry(struct engine *engine, int64_t now_ns)
{
    struct leases *leases = &engine->leases;
    for (bool is_done = false; !is_done;) {
        state_lock_politely(engine, now_ns);
        for (int i = 0; i < STEPS_PER_LOCK && !list_is_empty(&leases->stranded); i++) {
            struct lease *lease = OWNER_OF(leases->stranded.next, struct lease, stranded);
            list_remove(&lease->stranded);
            lease_schedule(leases, lease);
        }
        is_done = list_is_empty(&leases->stranded);
        state_unlock(engine);
    }
}

void lease_close(struct engine *engine)
{
    struct leases *leases = &engine->leases;
    state_lock(engine, 0);
    leases->is_closing = true;
    for (size_t i = 0; i < leases->deadlines.count; i++)
        leases->deadlines.heap[i].at_ns = 0;
    state_unlock(engine);
}

enum quota_status lease_mark(struct engine *engine, const struct limit_key *limit, bool is_removal,
                             int64_t mark_us)
{
    state_lock_politely(engine, 0);
    bool has_memory = lease_marks_add_edit(&engine->leases, limit, is_removal, mark_us);
    state_unlock(engine);
    return has_memory ? QUOTA_OK : QUOTA_NOMEM;
}

enum quota_status lease_mark_refill(struct engine *engine, const struct subject *subject,
                                    int64_t mark_us)
{
    state_lock_politely(engine, 0);
    bool has_memory = lease_marks_add_reset(&engine->leases, subject, mark_us);
    state_unlock(engine);
    return has_memory ? QUOTA_OK : QUOTA_NOMEM;
}
