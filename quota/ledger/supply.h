/* Which limit each of a holder's buckets is under. Only its own quota and its default have a say
 * in that. */
#ifndef QUOTA_LEDGER_SUPPLY_H
#define QUOTA_LEDGER_SUPPLY_H

#include "quota/ledger/rule.h"

/* A subject's rule, and the one that it has from its plan. Either may be NULL. */
struct source {
    const struct rule *rule, *lent;
};

/* A default, as a holder, has no rule of its own. */
struct supply {
    struct source own, fallback;
};

/* The supply of these rules, with their plans as they are now. */
static inline struct supply supply_of(const struct rule *own, const struct rule *fallback)
{
    return (struct supply){{own, rule_borrowed(own)}, {fallback, rule_borrowed(fallback)}};
}

/* The kind of bucket that a meter of a present supply draws on. `own` is the holder's rule. */
union bucket_kind supply_kind(const struct rule *own, const struct meter *meter);

/* The limit on a bucket of this kind, in whatever place, or NULL. */
const struct meter *supply_meter(struct supply supply, union bucket_kind kind);

/* For the role of an override: that override's meter, even if it has left for the main role. */
const struct meter *supply_override(struct supply supply, union bucket_kind kind);

/* Whether a bucket that has no limit is only waiting for a block or an override to end. */
bool supply_keeps(struct supply supply, union bucket_kind kind);

#endif
