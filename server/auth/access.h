/* Whether a request may use its route. */
#ifndef SERVER_AUTH_ACCESS_H
#define SERVER_AUTH_ACCESS_H

#include "server/http/connection.h"
#include "server/http/head.h"

/* Sets the exchange's caller and returns true, or writes a 401 or 403 to the connection's reply.
 * `tokens` is NULL for a server without any. */
bool access_admit(struct connection *connection, const struct tokens *tokens,
                  const struct head *head);

#endif
