/* When a primary must not take writes, because they would be lost or would fork the cluster.
 *
 * It has lost its trail while it has none and a follower has one. It is replaced for good once a
 * node of its cluster has shown it a higher epoch.
 *
 * A primary that is started from a backup has the same epoch as the one that it replaces, so there
 * the followers decide. A primary is replaced while one of its nodes has left it for another of the
 * same identity and epoch. That ends when the node registers again or is given up on.
 *
 * All three facts are kept in cluster.db. */
#ifndef SERVER_CLUSTER_FENCE_H
#define SERVER_CLUSTER_FENCE_H

#include "server/cluster/primary_state.h"

/* After a start, writes wait this long at most for the followers' first answers. */
#define FENCE_FIRST_ANSWERS_MS 2000

/* Works out primary->fence again, after a change to the trail, the nodes or the rival epoch. The
 * caller holds primary->mutex. */
void fence_review(struct primary *primary);

/* These take note of a higher epoch in a registration, and of what a node said of itself in
 * refusing a push. Each returns whether that is news, which the caller then saves. The caller holds
 * primary->mutex. */
bool fence_note_epoch(struct primary *primary, int64_t epoch);
bool fence_note_rival(struct primary *primary, struct node *node, const struct rival *rival);

/* For the writer lane, before a write. It finds out what could be known by now: the followers'
 * first answers, and whether quota.db has been emptied since the last reload. */
void fence_prepare_write(struct primary *primary);

/* Gives the fence, why it is there ("" if there is none), and the URL of the node that answers as
 * the new primary ("" if none does). Any thread may call it. */
enum fence fence_describe(struct primary *primary, struct quota_error *why,
                          char successor[NODE_URL_SIZE]);

#endif
