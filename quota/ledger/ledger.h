/* The ledger: holders and their buckets, kept in step with time and with edits.
 *
 * An edit of a holder's own rule reaches its buckets at once. An edit of a default or a plan
 * touches none: it leaves a version, and each holder replays the versions that it missed when it is
 * next used. So editing one with a million holders is cheap, and still exact. */
#ifndef QUOTA_LEDGER_LEDGER_H
#define QUOTA_LEDGER_LEDGER_H

#include "quota/ledger/edit.h"

/* A default or a loan as it was until an edit. It lasts until a sweep has been past every bucket.
 */
struct version {
    struct version *older, *newer; /* of the same one */
    struct version *next;          /* of any */
    struct version **latest;       /* where the newest of the same one is */
    struct holder *of;             /* NULL for a loan */
    uint32_t edition;
    uint16_t change;
    struct moment at;
    struct rule *rule; /* a copy in the same memory, whose watches may be gone; or NULL */
};

struct ledger {
    struct timeline time;
    uint32_t edition;    /* how many versions there have been */
    uint16_t change;     /* the number of the change that is open, or else of the next */
    bool has_stragglers; /* some holders may have edits to catch up with */
    struct holders holders;
    struct buckets buckets;
    struct version *oldest_version, *newest_version;
    struct tree_cursor sweep;
    /* As of when the present turn of the sweep began. */
    uint32_t swept_edition;
    int64_t swept_count;
    int64_t nearly_spent, nearly_spent_so_far; /* allowances, in the last turn and in this one */
};

/* For one that is zeroed, and will not move. */
bool ledger_init(struct ledger *ledger, uint64_t seed, time_zone_fn *zone);

/* For when there are no buckets, so that nobody has any to replay. */
void ledger_drop_versions(struct ledger *ledger);

/* Every rule and version must have gone. Accepts one that failed to start. */
void ledger_destroy(struct ledger *ledger);

/* Memory for a version of this rule, which may be NULL. NULL if there is none. free() releases one
 * that is unused. */
struct version *ledger_new_version(const struct rule *rule);

/* The rules that the holder is under now. */
struct supply ledger_supply(const struct ledger *ledger, const struct holder *holder);

/* Brings the holder's buckets through the edits of defaults and plans that they missed. */
void ledger_replay(struct ledger *ledger, struct holder *holder);

static inline bool ledger_is_behind(const struct ledger *ledger, const struct holder *holder)
{
    return holder->edition != ledger->edition || holder->was_restored;
}

/* Replays, and also brings restored buckets into the right scope. Call it before looking at any. */
void ledger_catch_up(struct ledger *ledger, struct holder *holder);

/* Catches up with the bucket's holder, and forgets the bucket if a finished change orphaned it. */
void ledger_catch_up_bucket(struct ledger *ledger, struct bucket *bucket);

/* Applies edit_apply, with the present rules, to a holder that has missed no edit. */
void ledger_edit(struct ledger *ledger, struct holder *holder);

/* Call it just before holder->rule changes. A default needs a version for its present rule, unless
 * there are no buckets. The ledger owns that from here on. */
void ledger_prepare_edit(struct ledger *ledger, struct holder *holder, struct version *version);

/* Says that holder->rule has changed. */
void ledger_note_edit(struct ledger *ledger, struct holder *holder);

/* The whole of an edit of a loan to subjects of this shape. It takes the new rule and a version for
 * the old one, and returns the old one. */
struct rule *ledger_renew_loan(struct ledger *ledger, struct loan *loan, struct shape shape,
                               struct rule *rule, struct version *version);

/* Looks at the next `count` buckets, and drops those that say nothing. With `gently`, full ones in
 * recent use stay. */
void ledger_sweep(struct ledger *ledger, size_t count, bool gently);

/* Gives back all that the bucket has used. */
void ledger_refill(struct ledger *ledger, struct bucket *bucket);

#endif
