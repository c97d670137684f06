/* The ledger: holders and their buckets, kept in step with time and with edits.
 *
 * An edit of a holder's own rule reaches its buckets at once. An edit of a default touches none: it
 * leaves a version, and each holder replays the versions that it missed when it is next used. So
 * editing a default with a million holders is cheap, and still exact. */
#ifndef QUOTA_LEDGER_LEDGER_H
#define QUOTA_LEDGER_LEDGER_H

#include "quota/ledger/edit.h"

/* A default as an edit left it. It lasts until a sweep has been past every bucket. */
struct version {
    struct version *older, *newer; /* of the same default */
    struct version *next;          /* of any */
    struct holder *of;
    uint32_t edition;
    uint16_t change;
    struct moment at;
    struct rule *rule; /* a copy without watches, in the same memory; NULL after a deletion */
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
};

/* For one that is zeroed, and will not move. */
bool ledger_init(struct ledger *ledger, uint64_t seed);

/* Every rule must have gone. Accepts one that failed to start. */
void ledger_destroy(struct ledger *ledger);

/* Memory for a version of a rule with so many meters, or NULL. free() releases one that is unused.
 */
struct version *ledger_new_version(size_t meters);

/* The two rules that the holder is under now. */
struct supply ledger_supply(const struct ledger *ledger, const struct holder *holder);

/* Brings the holder's buckets through the edits of its default that they missed. */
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

/* Call it just before holder->rule changes. */
void ledger_prepare_edit(struct ledger *ledger, struct holder *holder);

/* Says that holder->rule has changed. A default needs a version, unless there are no buckets. The
 * ledger owns that from here on. */
void ledger_note_edit(struct ledger *ledger, struct holder *holder, struct version *version);

/* Looks at the next `count` buckets, and drops those that say nothing. With `gently`, full ones in
 * recent use stay. */
void ledger_sweep(struct ledger *ledger, size_t count, bool gently);

/* Gives back all that the bucket has used. */
void ledger_refill(struct ledger *ledger, struct bucket *bucket);

#endif
