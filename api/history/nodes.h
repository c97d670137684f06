/* What history has to do with the other nodes. Each function accepts a host whose history is off.
 */
#ifndef API_HISTORY_NODES_H
#define API_HISTORY_NODES_H

#include "api/cluster/node_message.h"
#include "api/core/request.h"
#include "storage/history/reading.h"

/* On a primary, notes who the members are now. Any thread may call it. */
void nodes_note_followers(const struct host *host, int64_t now_sec);

/* On a follower, notes the members that a push tells of, if it does. */
void nodes_note_push(const struct host *host, const struct push *push, int64_t now_sec);

/* Adds to the object of one node's part what a sum of parts needs: the node's `ids` with the
 * present one first, the second in which it was `renamed` to that, and the other `members` that it
 * knew in the range, each as [id, first second, last second]. */
void nodes_write_members(const struct host *host, struct span range, int64_t now_sec,
                         struct buffer *out);

#endif
