/* The inside of an engine: its tables, and the one lock that guards them all.
 *
 * Only the modules that implement the engine's public headers see this. Each table's module is
 * given that table, and may assume that the lock is held. */
#ifndef QUOTA_ENGINE_STATE_H
#define QUOTA_ENGINE_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "quota/engine/engine_options.h"
#include "quota/engine/ticket.h"
#include "quota/ledger/rules.h"

#define CHECKS_PER_LOCK 64
#define STEPS_PER_LOCK 256
/* Each is a few waits for memory, so these slices are shorter. */
#define BUCKETS_PER_LOCK 32

struct engine {
    pthread_mutex_t mutex;
    atomic_int waiters;
    _Atomic pthread_t locked_by; /* 0 while nobody holds the lock */
    struct ledger ledger;        /* its hash seed never changes, and is read without the lock */
    struct leases leases;
    struct sharing sharing;
    struct tickets tickets;
    struct estimates estimates;
    struct regions regions;
    struct signals signals;
    struct engine_metrics metrics; /* but for the sizes of tables, which are read when asked for */
    int64_t swept_ns;
    bool has_partial_balances; /* were restored, and must not be read beside any that are saved */
    struct settings settings;
    struct rules rules;
    struct claimer claimer;
};

/* For an engine that is zeroed. False without memory, and state_destroy then cleans up. */
bool state_init(struct engine *engine, const struct engine_options *options);
void state_destroy(struct engine *engine);

/* Takes the lock, moves time on, and ends the overrides and tickets that are over by then. */
void state_lock(struct engine *engine, int64_t now_ns);

/* The same for work in slices. It lets waiting checks go first, as a mutex alone would not. */
void state_lock_politely(struct engine *engine, int64_t now_ns);

/* Afterwards it wakes the host, if a lease has become due. */
void state_unlock(struct engine *engine);

/* Whether this thread holds the lock. For assertions. */
static inline bool state_is_locked(const struct engine *engine)
{
    return pthread_equal(atomic_load_explicit(&engine->locked_by, memory_order_relaxed),
                         pthread_self());
}

#endif
