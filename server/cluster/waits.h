/* Writes with `?wait=`, whose replies are held until every follower has confirmed them. */
#ifndef SERVER_CLUSTER_WAITS_H
#define SERVER_CLUSTER_WAITS_H

#include "server/cluster/parked.h"
#include "server/cluster/primary_state.h"

/* Holds a reply until its goal is confirmed. */
void waits_add(struct primary *primary, struct parked *parked);

/* Ends every wait, and each later one at once, since this node stops being the primary. */
void waits_close(struct primary *primary);

/* Ends the waits that are confirmed or out of time, and returns the next deadline. The caller holds
 * primary->mutex. */
int64_t waits_review(struct primary *primary);

/* Ends every wait as unconfirmed, because the trail was replaced and no node can confirm what they
 * wait for. The caller holds primary->mutex. */
void waits_abandon(struct primary *primary);

#endif
