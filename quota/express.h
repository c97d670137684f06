/* The short way to decide: a plain check whose limits all have shortcuts, and room. Any other check
 * goes the long way, through claims. Which way a check goes never changes its answer. */
#ifndef QUOTA_EXPRESS_H
#define QUOTA_EXPRESS_H

#include "quota/check.h"
#include "quota/shortcut.h"

/* Where a check's shortcuts may be. */
struct express_route {
    struct shortcut_probe probes[LEVEL_COUNT];
};

static inline bool express_suits(const struct check *check)
{
    return check->mode == MODE_CHARGE && !check->hold;
}

/* Finds the route, and starts loading what is on it. It needs no lock. */
void express_plan(const struct shortcuts *shortcuts, const struct name_keys *keys,
                  struct express_route *route);

/* Charges the decision's work and quotes its limit, or returns false and changes nothing. */
bool express_admit(struct engine *engine, const struct name_keys *keys,
                   const struct express_route *route, struct decision *decision);

/* Opens shortcuts for the claims of such a check that is about to be admitted the long way. A
 * bucket that is new gets none, so names that come only once take no places. */
void express_open_shortcuts(struct engine *engine, const struct name_keys *keys);

#endif
