/* Among many subjects, a check that goes the long way mostly waits for memory: a name's slot, then
 * the name, then its limit and bucket. This starts each of those loads early, for all levels at
 * once and, in a batch, while earlier checks are decided. It changes nothing. */
#ifndef QUOTA_PREFETCH_H
#define QUOTA_PREFETCH_H

#include "quota/express.h"
#include "quota/state.h"

/* How many checks ahead of the next one each stage runs. */
#define PREFETCH_LEAD 2

/* The slot, the first three names in its chain, and the limit and bucket of the right one. */
#define PREFETCH_STAGES 5

struct prefetch_load {
    struct entry *const *slot;
    uint64_t hash;
};

struct prefetch {
    struct prefetch_load loads[CHECKS_PER_LOCK * LEVEL_COUNT];
    uint16_t ends[CHECKS_PER_LOCK + PREFETCH_STAGES * PREFETCH_LEAD]; /* of each check's loads */
    size_t count;
    size_t done[PREFETCH_STAGES];
};

void prefetch_begin(struct prefetch *prefetch, const struct names *names,
                    const struct check *checks, const struct name_keys *keys,
                    const struct express_route *routes, size_t count);

/* Call it before each check of the batch is decided. */
void prefetch_step(struct prefetch *prefetch, size_t index);

#endif
