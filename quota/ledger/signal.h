/* Signals of a backend's strain, and the thresholds at which limits watch them. */
#ifndef QUOTA_LEDGER_SIGNAL_H
#define QUOTA_LEDGER_SIGNAL_H

#include "quota/base/list.h"
#include "quota/base/table.h"
#include "quota/ledger/timeline.h"
#include "quota/model/engine_metrics.h"

struct reading {
    char *source;
    int64_t value, at_ns;
};

struct signal {
    struct entry entry;
    struct list by_age; /* listed while it has readings */
    struct list thresholds;
    struct reading *readings;
    size_t reading_count;
    int64_t value;
    int64_t fresh_until_ns; /* when its oldest reading stops counting */
    char name[];
};

/* Shared by all limits with the same `at` and `clear`, so a reading costs the same however many
 * limits watch it. */
struct threshold {
    struct list siblings;
    struct list watches;
    struct signal *signal;
    int64_t at, clear;
    int64_t watch_count, reduced_count;
    uint64_t reaches; /* how many values were at or above `at` */
    bool in_episode;
};

struct watch {
    struct list siblings;
    struct threshold *threshold;
    const struct meter *meter;
    uint64_t reaches_before; /* an episode that was fading when it joined is not its own */
};

struct signals {
    const struct moment *now;
    struct engine_metrics *metrics;
    uint64_t seed;
    int64_t max_unwatched, max_sources, ttl_ms;

    struct table by_name;
    struct list by_age; /* of the latest reading */
    int64_t unwatched;
};

/* For one whose first fields are set, and whose others are zero. */
bool signals_init(struct signals *signals);

/* Every watch must have stopped. */
void signals_destroy(struct signals *signals);

/* Forgets up to `steps` signals whose readings are all stale, and says whether that was all. */
bool signals_expire(struct signals *signals, int steps);

/* NULL if it has no readings and no watches. */
struct signal *signal_find(struct signals *signals, struct text name);

enum quota_status signal_record(struct signals *signals, struct text name, struct text source,
                                int64_t reading, int64_t at_ns, int64_t *value,
                                struct quota_error *err);

/* Drops stale readings. Call it before looking at the value or a threshold. */
void signal_refresh(struct signals *signals, struct signal *signal);

/* NULL without memory. signal_unwatch frees it. */
struct watch *signal_watch(struct signals *signals, const struct reduce *reduce);
void signal_unwatch(struct signals *signals, struct watch *watch);

bool signal_reduces(struct signals *signals, const struct watch *watch);

#endif
