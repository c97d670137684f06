/* The cache of quotas: a rule on the holder of each subject that has one. */
#ifndef QUOTA_LEDGER_RULES_H
#define QUOTA_LEDGER_RULES_H

#include "quota/base/deadline.h"
#include "quota/ledger/plan.h"
#include "quota/ledger/signal.h"
#include "quota/ledger/tally.h"
#include "quota/model/document.h"

struct rules {
    struct ledger *ledger;
    struct signals *signals;
    struct deadlines override_ends; /* by the system's clock */
    struct table plans;
    struct pool cells;
    size_t count;
    bool is_changing; /* the edits so far, and those to come, are one change */
    uint32_t reload;  /* how many full reloads have begun */
    size_t stale;     /* rules that the latest has not put */
    struct tallies tallies;
};

/* How far the removal of stale rules has got. It starts zeroed. */
struct rules_place {
    size_t table, slot;
};

/* For one that is zeroed. */
bool rules_init(struct rules *rules, struct ledger *ledger, struct signals *signals);

/* Accepts one that failed to start. */
void rules_destroy(struct rules *rules);

/* An empty document removes the rule. A failure, for lack of memory, changes nothing. */
bool rules_put(struct rules *rules, const struct subject *subject, const struct document *document);

/* A rule that is not in force, and has no holder or watches, for the functions of supply.h. It has
 * its override even if that is over. NULL without memory; free() releases it. */
struct rule *rules_sketch(const struct document *document);

void rules_end_change(struct rules *rules);

/* Makes every rule stale until it is put again. */
void rules_begin_reload(struct rules *rules);

/* Goes on from *place, removing the stale rules. True at the end. */
bool rules_remove_stale(struct rules *rules, struct rules_place *place, size_t steps);

/* Ends up to `steps` overrides that are over by this running time, each at its own instant, and
 * says whether that was all. */
bool rules_end_overrides(struct rules *rules, int64_t by_ns, int steps);

/* For a meter of a rule in force. The key is of where the limit is written, which may be a plan.
 * The limit borrows its signal's name. */
void meter_key(const struct meter *meter, struct limit_key *out);
void meter_limit(const struct meter *meter, struct limit *out);

#endif
