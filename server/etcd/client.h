/* Calls to etcd's JSON gateway, on libcurl, with the login and TLS that the options ask for. One
 * thread at a time may use a client. */
#ifndef SERVER_ETCD_CLIENT_H
#define SERVER_ETCD_CLIENT_H

#include <jansson.h>
#include <stdatomic.h>

#include "api/cluster/node_address.h"
#include "server/options.h"

#define ETCD_MAX_ENDPOINTS 16
/* How long one member of etcd may take before the next is tried. */
#define ETCD_TIMEOUT_MS 2000

struct etcd_endpoints {
    char urls[ETCD_MAX_ENDPOINTS][NODE_URL_SIZE];
    size_t count;
};

/* Reads the value of --etcd. */
enum quota_status etcd_endpoints_parse(const char *list, struct etcd_endpoints *out,
                                       struct quota_error *err);

/* Refuses --etcd-* options that do not go together, so that none is ignored in silence. */
enum quota_status etcd_check_options(const struct options *options, struct quota_error *err);

struct etcd_client;

/* Checks that the files which the options name can be read, and connects to nothing. Calls fail
 * soon after *gives_up is set. The caller owns *out, even after a failure. */
enum quota_status etcd_client_create(const struct options *options, const atomic_bool *gives_up,
                                     struct etcd_client **out, struct quota_error *err);

/* Accepts NULL. */
void etcd_client_destroy(struct etcd_client *client);

/* Posts a request to each member in turn until one answers, so it must be safe to repeat, and to
 * arrive late. It releases `request`, for which NULL means that memory ran out. The caller releases
 * *out, which is NULL after a failure. */
enum quota_status etcd_call(struct etcd_client *client, const char *path, json_t *request,
                            json_t **out, struct quota_error *err);

/* The gateway writes a 64-bit number as a string, and leaves out one that is 0. */
int64_t etcd_number(const json_t *object, const char *name);
json_t *etcd_json_number(int64_t number);

/* This host's IP address on its last connection to etcd, or "". */
const char *etcd_client_address(const struct etcd_client *client);

#endif
