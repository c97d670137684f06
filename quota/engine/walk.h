/* A walk over buckets in the order of their sort keys, in slices, so that checks run throughout. */
#ifndef QUOTA_ENGINE_WALK_H
#define QUOTA_ENGINE_WALK_H

#include "quota/engine/state.h"

struct walk {
    const char *from; /* as for buckets_seek */
    const char *to;   /* the walk stops before this sort key; NULL for the end */
    size_t item_size;
    /* Runs under the lock, on a bucket that has followed every edit. Returns whether it filled the
     * item. */
    bool (*pick)(struct engine *engine, struct bucket *bucket, void *item, const void *context);
    /* Runs outside the lock, for each item that was picked. A failure ends the walk. */
    enum quota_status (*deliver)(const void *item, const void *context);
    const void *context;
};

/* Call it without the lock. With an item_size of 0 it only picks, and cannot fail. */
enum quota_status walk_buckets(struct engine *engine, int64_t now_ns, const struct walk *walk);

/* A holder that replays an edit may have a bucket listed under another rule, where a walk has
 * already been. A walk that must miss none calls this first, without the lock. It visits every
 * bucket after an edit of a default, so it is too dear for one page of a list. */
void walk_catch_up(struct engine *engine, int64_t now_ns);

#endif
