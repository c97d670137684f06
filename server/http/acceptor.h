/* The thread that accepts connections, and gives each to the network thread that has fewest. */
#ifndef SERVER_HTTP_ACCEPTOR_H
#define SERVER_HTTP_ACCEPTOR_H

#include "server/http/worker.h"
#include "server/os/listener.h"

struct acceptor;

/* Borrows a listener for each address and a worker for each thread in the site's options. Raises
 * the limit on open files. The caller owns *out, which is NULL after a failure. */
enum quota_status acceptor_start(struct server_context *server_context,
                                 const struct listener *listeners, struct worker *const *workers,
                                 struct acceptor **out, struct quota_error *err);

/* Takes the connections that are already waiting, and ends. Accepts NULL. */
void acceptor_stop(struct acceptor *acceptor);

#endif
