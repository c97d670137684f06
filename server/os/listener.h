/* A socket that takes connections. */
#ifndef SERVER_OS_LISTENER_H
#define SERVER_OS_LISTENER_H

#include "server/os/address.h"

#define LISTENER_URL_SIZE (ADDRESS_NAME_SIZE + 32)

struct listener {
    struct address address; /* with the real port */
    int fd;                 /* not blocking; -1 when closed */
    bool is_loopback;       /* true for a Unix socket too */
};

/* Binds and listens. With only_local, an address that other machines can reach is refused before
 * it is bound. A socket file that nothing listens on is replaced. After a failure it is closed. */
enum quota_status listener_open(const struct address *address, bool only_local,
                                struct listener *out, struct quota_error *err);

/* Also removes a socket file. Accepts a closed listener. */
void listener_close(struct listener *listener);

void listener_url(const struct listener *listener, bool has_tls, char out[LISTENER_URL_SIZE]);

#endif
