/* The inside of an engine, for the modules of this folder alone. All but `options`, the hash seed,
 * the atomics and the lock belongs to whoever holds the lock, and so do the modules' functions. */
#ifndef QUOTA_STATE_H
#define QUOTA_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "quota/claim.h"
#include "quota/estimate.h"
#include "quota/saving.h"
#include "quota/shortcut.h"
#include "quota/tally.h"
#include "quota/ticket.h"

#define CHECKS_PER_LOCK 64
#define STEPS_PER_LOCK 256
/* Of the table of buckets. Each is a few waits for memory, so these slices are shorter. */
#define SLOTS_PER_LOCK (STEPS_PER_LOCK / 8)
/* Quoted when what must happen first is somebody else's settle. */
#define UNKNOWN_WAIT_MS 100

struct engine {
    pthread_mutex_t mutex;
    int64_t now_ns;
    int steps_left; /* of upkeep that checks may do before the lock is released */
    struct rules rules;
    struct buckets buckets;
    struct tickets tickets;
    struct estimates estimates;
    struct regions regions;
    struct signals signals;
    struct saving saving;
    struct engine_metrics metrics; /* but for the sizes of tables, which are read when asked for */
    struct leases *leases;         /* NULL without a store; it never changes once threads run */
    int64_t nodes;
    atomic_bool is_shared; /* there is a store, or another node */
    atomic_int waiters;
    struct engine_options options;
    struct names names;
    struct settings settings;
    struct tallies tallies;
    struct claims enforced, shadowed; /* of the check being decided */
    struct shortcuts shortcuts;
};

/* Takes the lock, moves time on, and ends the tickets that have lapsed by then. */
void state_lock(struct engine *engine, int64_t now_ns);

/* The same for work in slices. It lets waiting checks go first, as a mutex alone would not. */
void state_lock_politely(struct engine *engine, int64_t now_ns);

void state_unlock(struct engine *engine);

#endif
