/* Refusals by limit, for a bounded number of limits: the first to refuse, while they exist. */
#ifndef QUOTA_LEDGER_TALLY_H
#define QUOTA_LEDGER_TALLY_H

#include "quota/ledger/rule.h"
#include "quota/model/engine_metrics.h"

struct tally {
    const struct meter *meter; /* NULL in a free place */
    uint64_t serial;           /* how many were listed before it */
    int64_t refusals, shadow_refusals;
};

/* A tally never moves, so a walk may pause. */
struct tallies {
    struct tally listed[METRICS_MAX_TALLIES];
    size_t count;
    uint64_t next_serial;
    struct tally rest;
};

/* A reduction counts toward its limit, and all holders of a plan toward the plan's. */
void tally_count(struct tallies *tallies, const struct meter *meter, bool is_shadow);

/* An edit made `to` of `from`, whose count goes on. */
void tally_move(struct tallies *tallies, struct meter *from, struct meter *to);

void tally_remove(struct tallies *tallies, struct meter *meter);

#endif
