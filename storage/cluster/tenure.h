/* How long a follower belongs to its cluster, and counts among the nodes that share a limit. */
#ifndef STORAGE_CLUSTER_TENURE_H
#define STORAGE_CLUSTER_TENURE_H

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it is an ordinary follower that runs, or that has gone without a word. */
struct tenure {
    bool is_ephemeral;
    bool has_stopped; /* cleanly */
    /* A node that stops without Redis takes along the only record of what it admitted. If the
     * others took its share at once, they would admit that again. So it counts until this instant,
     * when its buckets would have been full. The primary sets it to 0 once it has passed. */
    int64_t counts_until_ms;
};

/* Whether the node counts in amount / nodes. */
static inline bool tenure_counts(struct tenure tenure)
{
    return !tenure.has_stopped || tenure.counts_until_ms != 0;
}

/* Such a node is not listed, polled or waited for, though it may still count. */
static inline bool tenure_has_ended(struct tenure tenure)
{
    return tenure.is_ephemeral && tenure.has_stopped;
}

#endif
