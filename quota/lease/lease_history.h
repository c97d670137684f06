/* The latest writes in the trail, kept so that a counter can be taken through those that it missed.
 *
 * An edit touches no counter, and the node that next visits one may never have had its bucket. So
 * every node remembers what each quota was before each write. Going back from the present rules,
 * the functions of supply.h then tell what each write did to any bucket, just as they told the
 * ledger. What is too old to be remembered errs on the side of keeping use. */
#ifndef QUOTA_LEASE_LEASE_HISTORY_H
#define QUOTA_LEASE_LEASE_HISTORY_H

#include "quota/lease/lease_messages.h"
#include "quota/ledger/rules.h"

/* Of edits, and of resets. */
#define LEASE_HISTORY_MAX 65536

struct lease_history {
    struct rules *rules;
    struct table edits; /* the newest of each subject */
    struct table resets;
    struct list edits_by_age, resets_by_age;
    size_t edit_count;
    int64_t lost_revision; /* edits up to this one may be missing */
    int64_t latest_ms;     /* of any write that it was given */
    bool has_news;         /* for shared buckets; its owner clears this */
};

/* For one that is zeroed. */
bool lease_history_init(struct lease_history *history, struct rules *rules);

/* Accepts one that failed to start. */
void lease_history_destroy(struct lease_history *history);

void lease_history_forget_edits(struct lease_history *history);
void lease_history_forget_all(struct lease_history *history);

/* Both take writes in the order of the trail, and are false without memory. Giving one again
 * changes nothing. */
bool lease_history_add_edit(struct lease_history *history, const struct document *before,
                            struct trail_mark mark);
bool lease_history_add_reset(struct lease_history *history, const struct subject *subject,
                             struct trail_mark mark);

/* Fills in the steps of the bucket's order, up to the version that is set in it. */
void lease_history_read(const struct lease_history *history, const struct bucket *bucket,
                        struct lease_order *order);

#endif
