/* A request's way from its first line to its end. libmicrohttpd calls these, in this order. */
#ifndef SERVER_HTTP_EXCHANGE_H
#define SERVER_HTTP_EXCHANGE_H

#include "server/http/connection.h"

/* The request line has come. Returns the connection, which the others get as *state. */
void *exchange_begin(void *context, const char *target, struct MHD_Connection *http);

/* Called after the headers, for each piece of the body, and then until there is a reply. */
enum MHD_Result exchange_advance(void *context, struct MHD_Connection *http, const char *path,
                                 const char *method, const char *version, const char *piece,
                                 size_t *piece_length, void **state);

/* The reply has gone, or the connection has. */
void exchange_end(void *context, struct MHD_Connection *http, void **state,
                  enum MHD_RequestTerminationCode why);

#endif
