/* One HTTP request to another node, on libcurl. It goes straight to the URL: no proxy from the
 * environment, no redirect, and no scheme but http and https. */
#ifndef SERVER_CLUSTER_CALL_H
#define SERVER_CLUSTER_CALL_H

#include <curl/curl.h>
#include <pthread.h>

#include "api/json/buffer.h"
#include "server/options.h"

/* The token that this node sends to others, and the authorities that it trusts. Any thread may use
 * it. */
struct node_credentials {
    const struct options *options;
    pthread_mutex_t mutex;
    char *authorization; /* the whole header, or NULL */
};

/* Reads --node-token-file, if there is one. After a failure what was read before stays. */
enum quota_status node_credentials_read(struct node_credentials *credentials,
                                        struct quota_error *err);

void node_credentials_clear(struct node_credentials *credentials);

/* Zeroed, it is ready for call_prepare. It must not move after that. */
struct call {
    CURL *easy;
    struct curl_slist *headers;
    struct buffer answer;
    int64_t connected_ms; /* by the steady clock; 0 until the connection is up */
    char error[CURL_ERROR_SIZE];
};

/* Makes a libcurl multi handle ("set") for calls to run in, which keeps their connections. NULL if
 * that fails. */
CURLM *call_create_set(void);

/* Gives the call its libcurl handle, or resets that, with the settings that every request of ours
 * has. `authorities` is a PEM file to trust in place of the system's, or NULL. */
bool call_reset(struct call *call, const char *authorities);

/* Readies a PUT of body, which is borrowed until the call ends; or a GET if that is NULL. */
enum quota_status call_prepare(struct call *call, struct node_credentials *credentials,
                               const char *url, const struct buffer *body, struct quota_error *err);

/* Fails with QUOTA_SYSTEM if a call that has ended got no answer. */
enum quota_status call_check_transfer(const struct call *call, CURLcode code,
                                      struct quota_error *err);

/* Judges a call that has ended: QUOTA_OK for a 2xx, QUOTA_CONFLICT if the node answered otherwise,
 * and QUOTA_SYSTEM if it did not. */
enum quota_status call_outcome(struct call *call, CURLcode code, struct quota_error *err);

/* The call must be in no set. */
void call_clear(struct call *call);

#endif
