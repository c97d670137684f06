/* The primary's one timer, which starts with its first follower. It ends waits and tenures on time,
 * and saves what the nodes have confirmed. A save that a crash loses only makes them confirm it
 * again. */
#ifndef SERVER_CLUSTER_PRIMARY_TIMER_H
#define SERVER_CLUSTER_PRIMARY_TIMER_H

#include "server/cluster/primary_state.h"

/* Does nothing if it is running. */
enum quota_status primary_timer_start(struct primary *primary, struct quota_error *err);

/* Ends every wait, and stops the timer if it is running. */
void primary_timer_stop(struct primary *primary);

/* Saves what the stopped timer has not. */
void primary_timer_flush(struct primary *primary);

/* Writes the roster now, without one node unless that is NULL. The caller holds
 * primary->saving, and not primary->mutex. */
enum quota_status primary_timer_save(struct primary *primary, const struct node *without,
                                     struct quota_error *err);

#endif
