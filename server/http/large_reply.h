/* Large replies that their clients have yet to read, within a budget that all of them share.
 *
 * The work behind a reply is done by then, so none is refused. Past the budget, a network thread
 * drops those of its replies that have gone longest without being read. */
#ifndef SERVER_HTTP_LARGE_REPLY_H
#define SERVER_HTTP_LARGE_REPLY_H

#include "server/http/connection.h"

/* A reply that is no longer than this is not counted. */
#define LARGE_REPLY_FREE_BYTES 32768

/* Counts the connection's reply, and gives a response that sends it for as long as it is not
 * dropped. NULL if there is no memory. */
struct MHD_Response *large_reply_add(struct connection *connection);

/* Call it when a request with backlog_bytes ends. */
void large_reply_remove(struct connection *connection);

#endif
