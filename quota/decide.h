/* One check from start to end: gather its claims, judge them, then charge all or none. */
#ifndef QUOTA_DECIDE_H
#define QUOTA_DECIDE_H

#include "quota/express.h"
#include "quota/lease.h"

/* `wait` is NULL on a lone node. Returns false, having charged nothing, if a lease is lacking. */
bool decide(struct engine *engine, const struct check *check, const struct name_keys *keys,
            const struct express_route *route, struct decision *decision, struct lease_wait *wait);

#endif
