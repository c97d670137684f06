/* The thread that carries out one node's feed. Each has its own connection and its own reader of
 * the trail, so a slow node delays no other. */
#ifndef SERVER_CLUSTER_SENDER_H
#define SERVER_CLUSTER_SENDER_H

#include "server/cluster/primary_state.h"

/* A push stops at the first entry that takes it past this. */
#define SENDER_BATCH_BYTES ((size_t)512 << 10)

/* The caller owns *out, which is NULL after a failure. The node must outlive it. */
enum quota_status sender_start(struct primary *primary, struct node *node, struct sender **out,
                               struct quota_error *err);

/* Each of these accepts NULL. Has it look at its feed again. */
void sender_wake(struct sender *sender);

/* The same, giving up an attempt that is open. */
void sender_break_off(struct sender *sender);

/* Without the primary's mutex held. */
void sender_stop(struct sender *sender);

#endif
