/* `?nodes=all` for /v1/history and /v1/refusals. */
#ifndef API_CLUSTER_NODE_QUERY_HISTORY_H
#define API_CLUSTER_NODE_QUERY_HISTORY_H

#include "api/cluster/node_query.h"

#define NODE_QUERY_HISTORY_PATH "/v1/cluster/history"
#define NODE_QUERY_REFUSALS_PATH "/v1/cluster/refusals"

/* The second has every row, so it asks in rounds. */
extern const struct node_query_kind node_query_of_history, node_query_of_history_csv,
    node_query_of_refusals;

#endif
