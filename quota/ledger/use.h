/* What a holder has used of one limit, and what time and edits do to it.
 *
 * An edit moves the ceiling and never the use. Say that alice has used 900 of 1,000 a day, and the
 * limit is cut to 10. A cut makes no debt, so her balance is 0, which accounts for 10. The other
 * 890 are her excess. It refuses nothing, but if the limit goes back to 1,000 she has 100 left.
 * The total, 900, fades as it would have at 1,000 a day. */
#ifndef QUOTA_LEDGER_USE_H
#define QUOTA_LEDGER_USE_H

#include "quota/ledger/timeline.h"

/* The most tokens that a total can be: the largest burst and the deepest debt. */
#define USE_MAX_TOTAL (2 * QUOTA_MAX)

struct excess {
    wide amount; /* the total, less what the balance accounts for; negative if that is more */
    struct rate fade;
    int64_t ticks; /* of `fade`, when the total was this */
};

struct use {
    struct rate rate;
    wide balance;
    int64_t ticks; /* of `rate`, when the balance was this */
    bool has_excess;
    struct excess excess;
};

/* Nothing used. */
struct use use_none(const struct rate *rate, const struct moment *now);

/* Lets time pass. The functions below take uses that have been brought to `now` by it. */
void use_advance(struct use *use, const struct moment *now);

/* Keeps the amounts, but dates them by another clock. */
void use_set_date(struct use *use, const struct moment *now);

/* All that a raise would count. */
wide use_total(const struct use *use);

/* Takes tokens, or gives them back if negative. */
void use_spend(struct use *use, int64_t tokens);

/* Edits the limit. The period stays. */
void use_convert(struct use *use, const struct rate *to, const struct moment *now);

/* Adds what `part` has used beyond `base`, which both started from. That may be NULL. */
void use_merge(struct use *use, const struct use *part, const struct use *base,
               const struct moment *now);

/* Adds all of `part` to the excess, which leaves the balance as it is. */
void use_remember(struct use *use, const struct use *part, const struct moment *now);

/* How long until nothing is used, if nothing more is charged. At most QUOTA_MAX. */
int64_t use_fades_in_ms(const struct use *use, const struct timeline *time);

#endif
