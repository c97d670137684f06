/* Writes with `?wait=`, whose replies are held until every follower has confirmed them. */
#ifndef SERVER_CLUSTER_WAITS_H
#define SERVER_CLUSTER_WAITS_H

#include "server/cluster/parked.h"
#include "server/cluster/primary_state.h"

/* Holds a reply for what is now in force. From the writer lane, straight after the write. */
void waits_add(struct primary *primary, struct parked *parked);

/* Ends every wait, and each later one at once, since the server is stopping. */
void waits_close(struct primary *primary);

/* With the mutex held: ends those that are confirmed or out of time. Returns the next deadline. */
int64_t waits_review(struct primary *primary);

/* With the mutex held: the trail was replaced, so no node can confirm what they wait for. */
void waits_abandon(struct primary *primary);

#endif
