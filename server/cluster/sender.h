/* The thread that pushes the trail to one follower. Each has its own connection and its own reader
 * of the trail, so a slow node delays no other. */
#ifndef SERVER_CLUSTER_SENDER_H
#define SERVER_CLUSTER_SENDER_H

#include "server/cluster/primary_state.h"

/* A push stops at the first entry that takes it past this. */
#define SENDER_BATCH_BYTES ((size_t)512 << 10)

/* The caller owns *out, which is NULL after a failure. The node must outlive it. */
enum quota_status sender_start(struct primary *primary, struct node *node, struct sender **out,
                               struct quota_error *err);

/* Has the sender check whether an attempt is due. This and the functions below accept NULL. */
void sender_wake(struct sender *sender);

/* Wakes the sender, and makes it give up the attempt that is open. */
void sender_break_off(struct sender *sender);

/* Waits for the thread to end, so the caller must not hold primary->mutex. */
void sender_stop(struct sender *sender);

#endif
