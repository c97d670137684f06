/* What a sum of the nodes' history lacks: the gaps that each node tells of, and the part of each
 * node that any of them knew as a member in the range, and that did not answer. A part that two
 * nodes both have is named too. */
#ifndef API_CLUSTER_NODE_QUERY_MISSING_H
#define API_CLUSTER_NODE_QUERY_MISSING_H

#include "api/cluster/node_query.h"
#include "quota/counting/totals.h"

/* Keeps what an answer says of its extent and of the members, or fails having kept none of it. */
enum quota_status node_query_note_extent(struct node_query *node_query, const json_t *answer,
                                         struct quota_error *err);

/* What this node's own answer covers. */
struct span node_query_range(const struct node_query *node_query);

/* An object with `from`, `to`, `since`, `whole` and `missing`, or NULL without memory. The caller
 * owns it. */
json_t *node_query_sum_extents(const struct node_query *node_query);

#endif
