/* Running a request that has arrived whole, on the lane of its route. */
#ifndef SERVER_HTTP_DISPATCH_H
#define SERVER_HTTP_DISPATCH_H

#include "server/http/connection.h"

/* Answers a request of the inline lane now, unless it is a check that lacks a lease. */
void dispatch_inline(struct connection *connection, struct text body);

/* Suspends the connection of such a check until it is answered. */
void dispatch_to_wait(struct connection *connection);

/* Suspends the connection until its lane has answered. If the lane's queue is full it answers 503
 * itself, and returns false. */
bool dispatch_to_lane(struct connection *connection, struct text body);

#endif
