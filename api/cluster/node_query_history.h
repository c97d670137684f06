/* `?nodes=all` for /v1/history and /v1/refusals. */
#ifndef API_CLUSTER_NODE_QUERY_HISTORY_H
#define API_CLUSTER_NODE_QUERY_HISTORY_H

#include "api/cluster/node_query.h"

#define NODE_QUERY_HISTORY_PATH "/v1/cluster/history"
#define NODE_QUERY_REFUSALS_PATH "/v1/cluster/refusals"

/* For the second, a node gives every row in one answer. */
extern const struct node_query_kind node_query_of_history, node_query_of_history_csv,
    node_query_of_refusals;

#endif
