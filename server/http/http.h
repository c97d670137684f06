/* libmicrohttpd, set up to be driven by one of our threads. */
#ifndef SERVER_HTTP_HTTP_H
#define SERVER_HTTP_HTTP_H

#include "server/http/connection.h"

/* Starts a daemon that has no thread and no listening socket. `notify` is told of each connection's
 * start and end. *out is NULL after a failure. */
enum quota_status http_start(bool has_tls, MHD_NotifyConnectionCallback notify, void *context,
                             struct MHD_Daemon **out, struct quota_error *err);

/* Gives a new TLS connection the current certificate, which it holds from then on. */
void http_present_certificate(struct connection *connection);

#endif
