/* Whether a request may use its route. */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "server/http/connection.h"
#include "server/http/head.h"

/* Sets the exchange's caller and returns true, or writes a 401 or 403 to the connection's reply. */
bool access_admit(struct connection *connection, const struct head *head);

#endif
