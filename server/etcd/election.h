/* Keeping this node's role in line with etcd's keys. Only the elector may call these. */
#ifndef SERVER_ETCD_ELECTION_H
#define SERVER_ETCD_ELECTION_H

#include "server/etcd/failover_state.h"

/* Does whatever is due: reads the keys, stands for election, changes the role, acknowledges writes
 * or resigns. It fails only if etcd does. Anything else that fails is tried again by the next step.
 */
enum quota_status election_step(struct failover *failover, struct quota_error *err);

/* For when etcd cannot be reached: a primary that has met its successor follows it. */
void election_follow_successor(struct failover *failover);

/* Makes a primary a follower with no primary, and answers its waiting writes. It leaves the leader
 * key alone. */
void election_step_down(struct failover *failover, const char *why);

#endif
