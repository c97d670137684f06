/* A kept connection to one node, for a thread that makes one call at a time. Any other thread may
 * wake it or break its call off. */
#ifndef SERVER_CLUSTER_LINK_H
#define SERVER_CLUSTER_LINK_H

#include <stdatomic.h>

#include "server/cluster/call.h"

struct link {
    struct node_credentials *credentials;
    int64_t timeout_ms; /* of a call; --push-timeout unless its thread changes it */
    CURLM *set;
    struct call call;
    curl_socket_t socket; /* of the connection that the last call left open, or CURL_SOCKET_BAD */
    atomic_bool is_broken_off;
};

enum quota_status link_open(struct link *link, struct node_credentials *credentials,
                            struct quota_error *err);

/* Accepts a zeroed link. */
void link_close(struct link *link);

/* Sends body to a path of a node, within the timeout. Gives what call_outcome does. The answer
 * is in link->call. */
enum quota_status link_put(struct link *link, const char *node_url, const char *path,
                           const struct buffer *body, struct quota_error *err);

/* Sleeps, unless it has been woken since the last pause or call. */
void link_pause(struct link *link, int64_t ms);

/* Like link_pause, but it returns true at once if the other end closes the kept connection. */
bool link_await_close(struct link *link, int64_t ms);

/* Gives --push-backoff with random jitter. */
int64_t link_backoff_ms(const struct link *link);

void link_wake(struct link *link);

/* Wakes it, and fails the call that is open or else the next. */
void link_break_off(struct link *link);

#endif
