/* Closing a connection whose client may still be sending.
 *
 * A plain close would answer the unread bytes with a reset, and a client that writes its whole body
 * before it reads would never see our refusal. A thread discards what still comes, for a while. */
#ifndef SERVER_NET_LINGER_H
#define SERVER_NET_LINGER_H

#include "server/jobs/chore.h"

#define LINGER_MAX_SOCKETS 64

struct closing_socket {
    int fd;
    int64_t until_ms;
};

/* It must stay where it is until it is stopped. A zeroed one is not running. */
struct lingerer {
    struct chore chore;
    pthread_mutex_t mutex;
    /* Others only append, so the chore may use those it has counted without the mutex. */
    struct closing_socket sockets[LINGER_MAX_SOCKETS];
    size_t count;
};

enum quota_status linger_start(struct lingerer *linger, struct quota_error *err);

/* Closes the sockets that are left. Accepts one that is not running. */
void linger_stop(struct lingerer *linger);

/* Takes over a socket that does not block. With no room it is closed at once. Any thread may call.
 */
void linger_close(struct lingerer *linger, int fd);

#endif
