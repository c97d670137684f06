#include "quota/engine/region.h"

#include <stdlib.h>

struct region {
    struct entry entry;
    struct list idle;
    struct breaker breaker;
    const struct region_watch *trial; /* the latest, while it has no verdict */
    uint64_t successes;
    int64_t tickets;
};

__attribute__((noinline)) uint64_t region_key(uint64_t seed, const struct names *names,
                                              struct text region)
{
    uint64_t key = table_mix(0, name_hash(seed, region));
    return table_mix(table_mix(key, names->hashes[LEVEL_TABLE]), names->hashes[LEVEL_SERVER]);
}

static struct region *find(struct regions *regions, uint64_t key)
{
    return (struct region *)table_find(&regions->all, key);
}

int64_t region_wait_ms(struct regions *regions, uint64_t key)
{
    const struct region *region = find(regions, key);
    switch (region != NULL ? breaker_state(&region->breaker, regions->now->ns) : BREAKER_CLOSED) {
    case BREAKER_OPEN:
        return (region->breaker.until_ns - regions->now->ns - 1) / NS_PER_MS + 1;
    case BREAKER_ON_TRIAL:
        return UNKNOWN_WAIT_MS;
    default:
        return 0;
    }
}

static void drop(struct regions *regions, struct region *region)
{
    list_remove(&region->idle);
    table_remove(&regions->all, &region->entry);
    free(region);
}

/* A quarantine that is running is never forgotten to make room. */
static struct region *add(struct regions *regions, uint64_t key)
{
    if ((int64_t)regions->all.count >= regions->max_count) {
        regions->metrics->region_overflows_total++;
        if (list_is_empty(&regions->idle))
            return NULL;
        struct region *oldest = OWNER_OF(regions->idle.next, struct region, idle);
        if (breaker_state(&oldest->breaker, regions->now->ns) == BREAKER_OPEN)
            return NULL;
        drop(regions, oldest);
    }
    struct region *region = calloc(1, sizeof *region);
    if (region != NULL) {
        list_init(&region->idle);
        table_insert(&regions->all, &region->entry, key);
    }
    return region;
}

static void drop_or_park(struct regions *regions, struct region *region)
{
    if (region->tickets > 0)
        return;
    if (breaker_state(&region->breaker, regions->now->ns) == BREAKER_CLOSED)
        drop(regions, region);
    else
        list_move_last(&regions->idle, &region->idle);
}

void region_enter(struct regions *regions, uint64_t key, int64_t delay_ms,
                  struct region_watch *watch)
{
    struct region *region = find(regions, key);
    if (region == NULL && watch != NULL)
        region = add(regions, key);
    if (region == NULL)
        return;

    bool is_trial = breaker_state(&region->breaker, regions->now->ns) == BREAKER_TRIAL_DUE;
    if (is_trial) {
        int64_t starts_ns = rate_after_ms(regions->now->ns, delay_ms);
        breaker_start_trial(&region->breaker, rate_after_ms(starts_ns, regions->quarantine_ms));
        region->trial = watch;
    }
    if (watch != NULL) {
        *watch = (struct region_watch){region, region->successes, is_trial};
        region->tickets++;
        list_remove(&region->idle);
    } else if (is_trial) {
        /* No verdict can come without a ticket, so nobody is kept waiting for one. */
        breaker_pass_trial(&region->breaker);
        drop_or_park(regions, region);
    }
}

void region_succeed(struct region_watch *watch)
{
    struct region *region = watch->region;
    if (region == NULL)
        return;
    watch->successes_seen = ++region->successes;
    if (watch->is_trial)
        breaker_pass_trial(&region->breaker);
    watch->is_trial = false;
}

void region_time_out(struct regions *regions, struct region_watch *watch, int64_t at_ns)
{
    struct region *region = watch->region;
    if (region == NULL)
        return;
    if (region->successes == watch->successes_seen) {
        regions->metrics->quarantines_total +=
            breaker_state(&region->breaker, at_ns) != BREAKER_OPEN;
        breaker_trip(&region->breaker, rate_after_ms(at_ns, regions->quarantine_ms));
    } else if (region->trial == watch) {
        breaker_pass_trial(&region->breaker);
    }
    watch->successes_seen = region->successes;
    watch->is_trial = false;
}

void region_abstain(struct region_watch *watch)
{
    if (watch->region != NULL && watch->region->trial == watch)
        breaker_pass_trial(&watch->region->breaker);
}

void region_leave(struct regions *regions, struct region_watch *watch)
{
    struct region *region = watch->region;
    if (region == NULL)
        return;
    if (region->trial == watch)
        region->trial = NULL;
    region->tickets--;
    drop_or_park(regions, region);
}
