/* What nodes say to each other, as JSON. Nothing here does I/O. A reader ignores fields that it
 * does not know, so that releases can be mixed.
 *
 *     follower                                     primary
 *         PUT /v1/cluster/join     join     ->
 *                              <-  push     PUT /v1/cluster/changes
 *                                  receipt  ->
 */
#ifndef API_CLUSTER_NODE_MESSAGE_H
#define API_CLUSTER_NODE_MESSAGE_H

#include <jansson.h>

#include "api/cluster/node_address.h"
#include "storage/cluster/replica.h"
#include "storage/cluster/tenure.h"

/* Both are PUT, which a web page cannot send to another site without its consent. */
#define NODE_JOIN_PATH "/v1/cluster/join"
#define NODE_PUSH_PATH "/v1/cluster/changes"

/* Names the node that answers a poll, since another may have taken over an address. */
#define NODE_ID_HEADER "Quotad-Node"

#define NODE_MAX_FOLLOWERS 1000
/* No number in a message is larger than this. */
#define NODE_MAX_NUMBER ((INT64_C(1) << 53) - 1)

/* The identity of a node of release 0.1, which does not tell it. */
#define NODE_IDENTITY_UNTOLD (-1)

/* Whether two nodes are known to hold the trails of different clusters. */
static inline bool node_is_foreign(int64_t identity, int64_t other)
{
    return identity > 0 && other > 0 && identity != other;
}

/* A message leaves out this zone, and so does every message of release 0.1. */
#define NODE_USUAL_ZONE "UTC"
#define NODE_ZONE_SIZE 65

struct join {
    char id[NODE_ID_SIZE];
    struct node_url url;
    int64_t epoch;    /* the highest that it has followed; 0 if its copy is bound to no cluster */
    int64_t key;      /* random at each start; a push that lacks it is from someone else */
    int64_t identity; /* of its copy */
    char time_zone[NODE_ZONE_SIZE]; /* "" for the usual one */
    bool is_ephemeral;
    bool has_stopped;  /* this is its last message, and no registration */
    int64_t refill_ms; /* if it has stopped, how long it should still count; see struct tenure */
};

struct push {
    int64_t epoch, key;
    int64_t turn;                   /* from the latest receipt; 0 only asks for a receipt */
    char time_zone[NODE_ZONE_SIZE]; /* as in a join */
    struct replica_batch batch;
    const char **followers; /* the ids of them all, or NULL if the receiver has those */
    struct tenure *tenures; /* one for each of those */
    size_t follower_count;
    const char *sender; /* the primary's id, if it tells that with the followers; or NULL */
    json_t *source;     /* owns the strings of a push that was read */
};

struct receipt {
    bool is_taken; /* if the batch was a last one, it is also in force */
    int64_t turn;  /* for the next push to quote */
    struct copy copy;
    int64_t time_ms; /* by its system's clock; 0 if it does not tell */
};

/* What a node says of itself when it refuses a push, so that a replaced primary can find out.
 * The problem's detail starts with one of these phrases and the epoch. */
#define NODE_LEADS_EPOCH "this node is the primary of epoch "
#define NODE_FOLLOWS_EPOCH "this node follows epoch "
/* A follower that is in touch with a primary other than the sender goes on with this and its id. */
#define NODE_FOLLOWS_AS " as node "

struct rival {
    int64_t epoch, identity;
    bool is_primary;
    char follower_id[NODE_ID_SIZE]; /* "" unless it is in touch with another primary */
};

void join_write(struct buffer *out, const struct join *join);
enum quota_status join_read(struct text body, struct join *out, struct quota_error *err);

/* A push is written in three steps, so that its entries need not be held. The last writes all else,
 * and does not read push->batch.entries. */
void push_write_begin(struct buffer *out);
void push_write_entry(struct buffer *out, const struct audit_entry *entry);
void push_write_end(struct buffer *out, const struct push *push);

/* The caller clears *out, also after a failure. Entries are in rising order, past batch.after. */
enum quota_status push_read(struct text body, struct push *out, struct quota_error *err);
void push_clear(struct push *push);

void receipt_write(struct buffer *out, const struct receipt *receipt);
enum quota_status receipt_read(struct text body, struct receipt *out, struct quota_error *err);

/* Adds the identity to the problem that `out` holds. */
void rival_write_identity(struct buffer *out, int64_t identity);

/* Gives the epoch 0 for a body that tells of no rival. */
struct rival rival_read(struct text body);

#endif
