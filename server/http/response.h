/* Putting a reply on the wire. */
#ifndef SERVER_HTTP_RESPONSE_H
#define SERVER_HTTP_RESPONSE_H

#include "server/http/connection.h"

/* Queues the connection's reply, whose body must stay as it is until the request has ended. */
enum MHD_Result response_queue(struct connection *connection);

/* Call it when a request ends. It frees what a large reply holds. */
void response_end(struct connection *connection);

/* Frees the connection's reply and whatever is kept with it. */
void response_clear(struct connection *connection);

/* Writes the reply past libmicrohttpd, which cannot answer a request that is half received. The
 * connection is of no use afterwards. */
void response_interrupt(struct connection *connection);

/* The same, on a socket without TLS that libmicrohttpd has never seen. */
void response_turn_away(int fd, const struct reply *reply);

#endif
