/* Carrying slow buckets across a restart. One thread at a time may collect. */
#ifndef QUOTA_BALANCE_H
#define QUOTA_BALANCE_H

#include "quota/inspect.h"

/* A bucket that refills within this time is not worth saving. */
#define BALANCE_SLOW_MS 5000

struct balance {
    struct bucket_key key;
    int64_t amount, burst; /* of the limit at at_ns, so that an edit made since can be replayed */
    enum window window;
    int64_t tokens;     /* rounded down */
    int64_t fraction;   /* the rest, in tokens x nanoseconds of the period */
    int64_t at_ns;      /* when the balance was this */
    int64_t full_at_ms; /* from then on the record says nothing, unless it is a correction */
    bool is_correction; /* earlier records of its key may be too low, as after a refund */
};

/* Both run outside the engine's lock. A failure ends the collection and is returned. */
struct balance_sink {
    /* The limit was removed, which voids its balances so far. These come before any `save`. */
    enum quota_status (*forget)(void *context, const struct limit_key *limit);
    /* This supersedes any with its key. */
    enum quota_status (*save)(void *context, const struct balance *balance);
    void *context;
};

/* Hands over what changed since the last collection, or with `everything` each slow bucket, for a
 * store that starts afresh. Start afresh if what a collection gave was not all stored. */
enum quota_status balance_collect(struct engine *engine, int64_t now_ns, bool everything,
                                  const struct balance_sink *sink);

/* Takes a saved balance back, refilled for the time away. Call it once the quotas are loaded and
 * before any collection, newest record first: it passes over those that are superseded.
 * QUOTA_NOT_FOUND (its limit is gone) and QUOTA_INVALID (nonsense) mean that it can be deleted. */
enum quota_status balance_restore(struct engine *engine, const struct balance *balance,
                                  int64_t now_ns);

/* Takes a `forget` back, in its place among the balances. */
void balance_restore_removal(struct engine *engine, const struct limit_key *limit, int64_t now_ns);

#endif
