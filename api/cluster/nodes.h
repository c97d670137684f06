/* The followers: /v1/nodes for people, and the two routes by which nodes keep in step. */
#ifndef API_CLUSTER_NODES_H
#define API_CLUSTER_NODES_H

#include "api/core/cluster.h"

/* Appends the member `etcd` to an object, if the node uses etcd. */
void nodes_write_etcd(struct buffer *out, const struct etcd_status *etcd);

#endif
