/* Plans: limits that many subjects share, each with buckets of their own.
 *
 * A plan has one rule, which owns its watches and its counts of refusals. Checks never see that.
 * For each shape of subject that holds the plan there is a loan, with a copy of the rule that has
 * that shape. So to a check a plan's limit looks like one of the subject's own, and an edit
 * replaces a few copies however many holders there are.
 *
 * A plan's record stays once it has been named. Holders can then wait for a plan that is missing,
 * and an answer can quote its path outside the lock. */
#ifndef QUOTA_LEDGER_PLAN_H
#define QUOTA_LEDGER_PLAN_H

#include "quota/ledger/ledger.h"

/* One for each level, one each for a user within a table and a namespace, and their defaults. */
#define PLAN_LOANS (2 * (LEVEL_COUNT + 2))

struct plan {
    struct entry entry;
    struct rule *rule; /* NULL while there is no such plan */
    struct loan loans[PLAN_LOANS];
    const char *path; /* stored after the name */
    char name[];
};

/* Finds or adds the plan's record. NULL without memory. */
struct plan *plan_obtain(struct table *plans, uint64_t seed, const char *name);

/* The loan for subjects of this shape, or NULL without memory. */
struct loan *plan_lend(struct plan *plan, struct shape shape);

/* Puts a rule, or none, in place of the plan's, and so edits the buckets of all its holders. The
 * old rule is still the caller's to free. A failure, for lack of memory, changes nothing. */
bool plan_replace(struct plan *plan, struct rule *rule, struct ledger *ledger);

/* The path of the plan that the rule is lent by, or NULL. */
static inline const char *rule_plan_path(const struct rule *rule)
{
    return rule->is_lent ? rule->plan->path : NULL;
}

#endif
