/* The thread that accepts connections, and gives each to the network thread that has fewest. */
#ifndef SERVER_NET_ACCEPTOR_H
#define SERVER_NET_ACCEPTOR_H

#include "server/net/event_loop.h"
#include "server/os/listener.h"

/* It must stay where it is until it is stopped. A zeroed one is not running. */
struct acceptor {
    struct server_context *server_context;
    const struct listener *listeners;
    const struct frontend_type *const *types;
    struct event_loop *const *loops;
    int64_t max_connections;
    struct chore chore;
    int spare_fd; /* given up for a moment to refuse a client when no descriptor is left */
};

/* Borrows a listener for each address, a type for each protocol and a loop for each thread in the
 * server's options. Raises the limit on open files. */
enum quota_status acceptor_start(struct acceptor *acceptor, struct server_context *server_context,
                                 const struct listener *listeners,
                                 const struct frontend_type *const *types,
                                 struct event_loop *const *loops, struct quota_error *err);

/* Takes the connections that are already waiting, and ends. Accepts one that is not running. */
void acceptor_stop(struct acceptor *acceptor);

#endif
