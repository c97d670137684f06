/* Ending the connections of clients that are too slow.
 *
 * libmicrohttpd's own timeout counts only silence, so it ends idle connections and spares a client
 * that sends a byte at a time. It is off, and a network thread reviews its connections instead. */
#ifndef SERVER_HTTP_TIMEOUT_H
#define SERVER_HTTP_TIMEOUT_H

#include "server/http/connection.h"

/* Call it for each connection every EVENT_LOOP_REVIEW_MS. `watch_fd` is the thread's epoll set for
 * idle connections. */
void timeout_review(struct connection *connection, int watch_fd, int64_t now_ms);

/* Starts the time of the idle connections that have new input. Call it when watch_fd is readable,
 * before libmicrohttpd takes their bytes. */
void timeout_notice_input(int watch_fd);

/* Call it before the connection is freed. */
void timeout_forget(struct connection *connection, int watch_fd);

#endif
