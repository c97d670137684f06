/* The version of its quotas that a node shows to counters, and how it finds that the trail went
 * back.
 *
 * A counter that is ahead of a node usually means that the node is behind. After a restore it means
 * that the counter is on a branch that was given up. No timeout can tell the two apart, but the
 * primary can: a node that has seen revision 10 in a counter, and learns after that that the
 * primary's trail ends at 5, knows that 10 is gone. It then begins a new era, and other nodes join
 * that in the same way. */
#ifndef QUOTA_LEASE_LEASE_VERSION_H
#define QUOTA_LEASE_LEASE_VERSION_H

#include "quota/lease/lease_messages.h"

/* Zeroed, it is at the start of any trail. */
struct lease_version {
    struct counter_version own;
    struct trail_mark furthest;
    /* The newest that a counter has shown since the last confirmation, and before that one. */
    struct counter_version seen, seen_earlier;
};

void lease_version_note(struct lease_version *version, const struct counter_version *of_counter);

/* The node has just been found to have all of its primary's trail. Says whether its version rose.
 */
bool lease_version_confirm(struct lease_version *version, int64_t epoch);

#endif
