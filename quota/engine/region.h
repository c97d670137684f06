/* Stuck regions: a breaker for each table, region and server, tripped by tickets that time out. */
#ifndef QUOTA_ENGINE_REGION_H
#define QUOTA_ENGINE_REGION_H

#include "quota/base/breaker.h"
#include "quota/base/list.h"
#include "quota/base/table.h"
#include "quota/ledger/names.h"
#include "quota/ledger/timeline.h"
#include "quota/model/check.h"
#include "quota/model/engine_metrics.h"

struct regions {
    const struct moment *now;
    struct engine_metrics *metrics;
    int64_t max_count, quarantine_ms;

    struct table all;
    struct list idle; /* tripped, with no ticket; at the cap the oldest is forgotten */
};

/* A ticket's tie to its region. Zeroed, it watches nothing, and the calls below do nothing. */
struct region_watch {
    struct region *region;
    uint64_t successes_seen;
    bool is_trial;
};

/* A seeded 64-bit hash stands for the three names. */
uint64_t region_key(uint64_t seed, const struct names *names, struct text region);

/* How long a check must wait for the region, or 0. */
int64_t region_wait_ms(struct regions *regions, uint64_t key);

/* A check was charged. It is the trial if one is due. watch is its ticket's, or NULL. */
void region_enter(struct regions *regions, uint64_t key, int64_t delay_ms,
                  struct region_watch *watch);

void region_succeed(struct region_watch *watch);

/* Quarantines the region from at_ns, unless a ticket has succeeded since this one's last news. */
void region_time_out(struct regions *regions, struct region_watch *watch, int64_t at_ns);

/* The ticket ended with no news of the region, so nobody is kept waiting for its verdict. */
void region_abstain(struct region_watch *watch);

/* The ticket has ended. */
void region_leave(struct regions *regions, struct region_watch *watch);

#endif
