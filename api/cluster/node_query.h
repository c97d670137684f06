/* `?nodes=all`: one question put to every node, and their answers added up. One thread at a time
 * may use a query. It calls no other node, and keeps no more of an answer than the result can need.
 */
#ifndef API_CLUSTER_NODE_QUERY_H
#define API_CLUSTER_NODE_QUERY_H

#include <jansson.h>

#include "api/core/request.h"

#define NODE_QUERY_TOP_PATH "/v1/cluster/top"
#define NODE_QUERY_EXPLAIN_PATH "/v1/cluster/explain"
#define NODE_QUERY_USAGE_PATH "/v1/cluster/usage"

/* A node gives this many rows of its top, however few were asked for, since a name that is first
 * overall need not be first anywhere. */
#define NODE_QUERY_TOP_ROWS 1000

struct node_query;
struct route;

struct node_query_kind {
    const char *path; /* where a node answers, given the request's own query */
    /* Adds an answer whole, or fails having added none of it unless memory ran out. */
    enum quota_status (*add)(struct node_query *node_query, json_t *answer,
                             struct quota_error *err);
    /* Writes the object that the route gives for one node. */
    void (*write)(struct node_query *node_query, struct buffer *out);
    /* In place of that, for a result that is not JSON. It tells of unavailable nodes itself. */
    void (*write_other)(struct node_query *node_query, struct reply *reply);
    /* Only for a result that has every page of a list. The first moves a round's rows to `written`
     * and appends the cursor that follows them, and the second gives this node's answer in a later
     * round. */
    enum quota_status (*end_round)(struct node_query *node_query, struct buffer *cursor,
                                   struct quota_error *err);
    handler_fn *answer;
    int64_t extra_ms; /* that a node may take to answer, beyond the usual time */
};

extern const struct node_query_kind node_query_of_top, node_query_of_usage, node_query_of_explain;

struct node_query {
    const struct node_query_kind *kind;
    size_t limit; /* of rows in the result */
    json_t *own;  /* this node's answer */
    json_t *rows; /* so far */
    struct buffer unavailable;

    int64_t unlisted_most; /* top: the most that a name which no answer lists can have */
    bool has_more;         /* a list: there are rows past those kept */
    json_t *extents;       /* history: what each answer says that it covers */

    struct buffer written;    /* the rows of earlier rounds */
    struct buffer raw_query;  /* of this round; empty in the first, which has the request's own */
    enum quota_status status; /* a failure of this node between rounds, which ends them */
    struct quota_error failure;
};

/* Reads `?nodes=`. */
enum quota_status node_query_is_asked(const struct query *query, bool *out,
                                      struct quota_error *err);

/* Starts a query from this node's answer, which the reply holds. The query becomes the request's
 * continuation. */
enum quota_status node_query_begin(const struct request *request, const struct reply *reply,
                                   const struct node_query_kind *kind, size_t limit,
                                   struct quota_error *err);

/* Adds a node's answer. After a failure the node should be named as unavailable. */
enum quota_status node_query_add(struct node_query *node_query, struct text answer,
                                 struct quota_error *err);

void node_query_name_unavailable(struct node_query *node_query, const char *id);

/* Call it once every node has answered or been named. If the result needs another page of them all,
 * this starts that round with this node's answer and gives true, and the nodes that have answered
 * every round so far must be asked again. It writes over the reply's body. */
bool node_query_next_round(struct node_query *node_query, const struct route *route,
                           const struct request *request, struct reply *reply);

/* Replaces the reply's body with the result. */
void node_query_write(struct node_query *node_query, struct reply *reply);

/* Accepts NULL. */
void node_query_destroy(struct node_query *node_query);

/* These two serve the kinds of query. The first sorts rows by a comparison of two `json_t **`, and
 * gives a new array of the first `limit`, or NULL if memory is short. */
json_t *node_query_first_rows(const json_t *rows, int (*compare)(const void *, const void *),
                              size_t limit);
void node_query_write_json(struct buffer *out, const json_t *value);

#endif
