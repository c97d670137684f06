#include "quota/prefetch.h"

/* So few names stay in the cache. */
#define WARM_NAMES 256

/* Whether shortcuts are likely to spare the check its other loads. */
static bool goes_express(const struct names *names, const struct check *check,
                         const struct express_route *route)
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (route->probes[level].matches == 0 && check->names[level].length > 0 &&
            names->by_level[level].count > WARM_NAMES)
            return false;
    }
    return express_suits(check);
}

void prefetch_begin(struct prefetch *prefetch, const struct names *names,
                    const struct check *checks, const struct name_keys *keys,
                    const struct express_route *routes, size_t count)
{
    size_t loads = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_express = goes_express(names, &checks[i], &routes[i]);
        for (int level = 0; level < LEVEL_COUNT && !is_express; level++) {
            const struct table *table = &names->by_level[level];
            uint64_t hash = keys[i].hashes[level];
            if (hash != 0 && table->count > WARM_NAMES)
                prefetch->loads[loads++] = (struct prefetch_load){table_chain(table, hash), hash};
        }
        prefetch->ends[i] = (uint16_t)loads;
    }
    prefetch->count = loads;
    if (loads == 0)
        return;
    for (size_t i = 0; i < (size_t)PREFETCH_STAGES * PREFETCH_LEAD; i++)
        prefetch->ends[count + i] = (uint16_t)loads;
    memset(prefetch->done, 0, sizeof prefetch->done);
}

/* Follows a chain for up to `hops` links, to the name. It has no branch to mispredict. */
static inline const struct name *follow(struct prefetch_load load, unsigned hops)
{
    static const struct name nobody;
    const struct entry *at = *load.slot;
    for (; hops > 0; hops--) {
        const struct entry *here = at != NULL ? at : &nobody.entry;
        const struct entry *choices[] = {here->next, here};
        at = choices[here->hash == load.hash];
    }
    return (const struct name *)at;
}

/* Inlined by force: on its own GCC takes it for a function with no effect, and drops the calls. */
__attribute__((always_inline)) static inline void fetch(struct prefetch_load load, int stage)
{
    if (stage == 0) {
        __builtin_prefetch(load.slot);
    } else if (stage < PREFETCH_STAGES - 1) {
        __builtin_prefetch(follow(load, stage - 1));
    } else {
        const struct name *name = follow(load, stage - 2);
        if (name == NULL)
            return;
        __builtin_prefetch(name->meters);
        if (name->recent != NULL) {
            __builtin_prefetch(&name->recent->generation);
            __builtin_prefetch(&name->recent->at_ns);
        }
    }
}

void prefetch_step(struct prefetch *prefetch, size_t index)
{
    if (prefetch->count == 0)
        return;
#pragma GCC unroll 5
    for (int stage = 0; stage < PREFETCH_STAGES; stage++) {
        size_t end = prefetch->ends[index + (size_t)(PREFETCH_STAGES - stage) * PREFETCH_LEAD];
        for (size_t i = prefetch->done[stage]; i < end; i++)
            fetch(prefetch->loads[i], stage);
        prefetch->done[stage] = end;
    }
}
