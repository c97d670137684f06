/* Tenants that ask one shared limit at random times, and what they got beside their ideal shares.
 * Whatever decides their checks is passed in, so the same crowds meet an engine, a server or a
 * fleet.
 */
#ifndef TESTS_SUPPORT_CROWD_H
#define TESTS_SUPPORT_CROWD_H

#include "tests/support/rng.h"

#define CROWD_MAX_COHORTS 6

/* So many tenants that behave alike. Tenant 7 of the cohort "flood" is the user flood7. */
struct cohort {
    const char *name; /* NULL ends a list */
    int count;
    double per_sec; /* requests of each, as a Poisson process */
    int cost;
    int weight;   /* 0 for none; whoever decides must have been told */
    bool renames; /* each second */
    int node;     /* 1 + the one that it asks, or 0 for any */
};

struct arrival {
    char user[32];
    int cost, node;
    bool is_allowed; /* this and the delay are the answer */
    int64_t delay_ms;
};

struct crowd {
    const char *title;
    struct cohort cohorts[CROWD_MAX_COHORTS];
    int64_t queue_ms;
};

struct crowd_run {
    uint64_t seed;
    int64_t rate; /* of the limit, a second */
    int nodes;
    int64_t tick_ms, warm_up_ms, run_ms; /* only what is served between the last two is counted */
    /* Answers the arrivals of the tick that ends at now_ms. */
    void (*decide)(void *context, int64_t now_ms, struct arrival *arrivals, size_t count);
    void *context;
};

struct crowd_outcome {
    double modest;      /* the least part of what it asked for that a cohort under its share got */
    double least, most; /* that any tenant over its share got, as a part of that share */
    double used;        /* of the rate */
    double modest_delay_ms; /* the mean */
};

struct crowd_outcome crowd_run(const struct crowd *crowd, const struct crowd_run *run);

/* Requires that modest tenants got 99%, heavy ones were within 10%, and 98% of the rate was used.
 */
void crowd_assert_fair(const struct crowd *crowd, struct crowd_outcome outcome);

#endif
