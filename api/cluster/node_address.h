/* What a node is called, and where it is. Nothing here looks a name up. */
#ifndef API_CLUSTER_NODE_ADDRESS_H
#define API_CLUSTER_NODE_ADDRESS_H

#include "api/json/buffer.h"
#include "quota/base/status.h"
#include "quota/model/token_scope.h"

#define NODE_ID_SIZE 65
#define NODE_HOST_SIZE 254
#define NODE_URL_SIZE (NODE_HOST_SIZE + sizeof "https://[]:65535")

/* An id has letters, digits and `. _ - :`, so it needs no escaping in a path, JSON or a label. */
enum quota_status node_id_check(struct text id, struct quota_error *err);

struct node_url {
    bool has_tls;
    char host[NODE_HOST_SIZE]; /* without brackets */
    uint16_t port;
};

/* Reads `http://HOST:PORT` or `https://...`. A user, a path and a query are refused. */
enum quota_status node_url_parse(struct text text, struct node_url *out, struct quota_error *err);

void node_url_format(const struct node_url *url, char out[NODE_URL_SIZE]);

/* Settles where a node that registers from the address `peer` is to be reached. A wildcard host
 * stands for that address. Unless the node has shown a token it may name no other, or else anyone
 * could have the primary send requests to a third party. */
enum quota_status node_url_vet(struct node_url *url, const char *peer, bool has_token,
                               struct quota_error *err);

/* Appends a path and a query as they were received, with any byte escaped that would not be safe in
 * a header or a request line. */
void node_url_append_target(struct buffer *out, struct text path, struct text query);

/* Adds a token's scope, unless that is NULL, to a URL that already has a query. */
void node_url_append_scope(struct buffer *out, const struct token_scope *scope);

#endif
