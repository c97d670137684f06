/* Which limit each of a holder's buckets is under. Only two rules have a say in that. */
#ifndef QUOTA_LEDGER_SUPPLY_H
#define QUOTA_LEDGER_SUPPLY_H

#include "quota/ledger/rule.h"

/* Either may be NULL. A default, as a holder, has no rule of its own. */
struct supply {
    const struct rule *own, *fallback;
};

/* The kind of bucket that a meter of one of the two rules draws on. `own` is the holder's rule. */
union bucket_kind supply_kind(const struct rule *own, const struct meter *meter);

/* The limit on a bucket of this kind, in whatever place, or NULL. */
const struct meter *supply_meter(struct supply supply, union bucket_kind kind);

/* For the role of an override: that override's meter, even if it has left for the main role. */
const struct meter *supply_override(struct supply supply, union bucket_kind kind);

/* Whether a bucket that has no limit is only waiting for a block or an override to end. */
bool supply_keeps(struct supply supply, union bucket_kind kind);

#endif
