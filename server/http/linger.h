/* Closing a connection whose client may still be sending.
 *
 * A plain close would answer the unread bytes with a reset, and a client that writes its whole body
 * before it reads would never see our refusal. A thread discards what still comes, for a while. */
#ifndef SERVER_HTTP_LINGER_H
#define SERVER_HTTP_LINGER_H

#include "quota/base/status.h"

#define LINGER_MAX_SOCKETS 64

struct lingerer;

/* The caller owns *out, which is NULL after a failure. */
enum quota_status linger_start(struct lingerer **out, struct quota_error *err);

/* Closes the sockets that are left. Accepts NULL. */
void linger_stop(struct lingerer *linger);

/* Takes over a socket that does not block. With no room it is closed at once. Any thread may call.
 */
void linger_close(struct lingerer *linger, int fd);

#endif
