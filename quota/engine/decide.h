/* A check from start to end: gather its claims, judge them, then charge all or none. Every check
 * takes this one path. */
#ifndef QUOTA_ENGINE_DECIDE_H
#define QUOTA_ENGINE_DECIDE_H

#include "quota/engine/state.h"

/* Call it without the lock. It stops at a check that lacks a lease, having charged nothing for it,
 * and returns how many it decided. Without a `wait`, the node decides as if it were alone. */
size_t decide_all(struct engine *engine, const struct check *checks, size_t count, int64_t now_ns,
                  struct decision *decisions, struct lease_wait *wait);

/* Orders the leases that a check will need when its turn comes. The caller holds the lock. */
void decide_later(struct engine *engine, const struct check *check);

#endif
