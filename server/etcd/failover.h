/* Failover with --etcd, after Patroni: etcd's leases and transactions say who is the primary, and
 * there is no consensus of our own. One thread, the elector, does all the talking but for renewing
 * the lease. No check ever comes here. */
#ifndef SERVER_ETCD_FAILOVER_H
#define SERVER_ETCD_FAILOVER_H

#include "server/cluster/parked.h"
#include "server/etcd/roles.h"

struct failover;

/* The node must be a follower with an idle primary, and `saved` is its role in cluster.db. The
 * caller owns *out, even after a failure. */
enum quota_status failover_create(struct roles roles, const struct roster_self *saved,
                                  struct failover **out, struct quota_error *err);

/* Call it once the lanes run and the server is listening. It does not wait for etcd. */
enum quota_status failover_start(struct failover *failover, struct quota_error *err);

/* Hands over if this node is the primary, and leaves etcd. Call it while the server still answers
 * and its lanes run. Accepts NULL. */
void failover_stop(struct failover *failover);

/* Call it after the primary has stopped. Accepts NULL. */
void failover_destroy(struct failover *failover);

/* Any thread may call the functions below. */

/* On the primary: fails, with the reason, if a write could not be acknowledged at present. */
enum quota_status failover_admit_write(struct failover *failover, struct quota_error *err);

/* Holds the reply to a write until it is acknowledged, and then does its `?wait=`. */
void failover_acknowledge(struct failover *failover, struct parked *parked);

/* Fills in `etcd`, and on a follower that has no primary, `error`. */
void failover_status(struct failover *failover, struct cluster_status *out);

#endif
