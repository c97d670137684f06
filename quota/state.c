#include "quota/state.h"

#include <sched.h>

/* Under constant contention background work must still get its turn. */
#define MAX_YIELDS 256

static void acquire(struct engine *engine)
{
    if (pthread_mutex_trylock(&engine->mutex) == 0)
        return;
    atomic_fetch_add_explicit(&engine->waiters, 1, memory_order_relaxed);
    pthread_mutex_lock(&engine->mutex);
    atomic_fetch_sub_explicit(&engine->waiters, 1, memory_order_relaxed);
}

void state_lock(struct engine *engine, int64_t now_ns)
{
    acquire(engine);
    if (now_ns > engine->now_ns)
        engine->now_ns = now_ns;
    while (!tickets_lapse(engine, STEPS_PER_LOCK)) {
        state_unlock(engine);
        acquire(engine);
    }
    engine->steps_left = STEPS_PER_LOCK;
}

void state_lock_politely(struct engine *engine, int64_t now_ns)
{
    if (engine->options.give_way != NULL)
        engine->options.give_way();
    for (int i = 0; i < MAX_YIELDS && atomic_load_explicit(&engine->waiters, memory_order_relaxed);
         i++)
        sched_yield();
    state_lock(engine, now_ns);
}

void state_unlock(struct engine *engine)
{
    pthread_mutex_unlock(&engine->mutex);
}
