/* A network thread: an event loop of our own around libmicrohttpd.
 *
 * The library's own loop waits again after a full batch of 128 events, before it has served any of
 * them, and so hangs when exactly that many connections are ready. Ours only ever asks it to do
 * what it can without waiting. */
#ifndef SERVER_HTTP_WORKER_H
#define SERVER_HTTP_WORKER_H

#include "server/http/connection.h"

/* How long open requests have to finish, once the server is stopping. */
#define WORKER_GRACE_MS 5000

struct worker;

/* The caller owns *out, which is NULL after a failure. */
enum quota_status worker_start(struct server_context *server_context, struct worker **out,
                               struct quota_error *err);

/* Tells it to end when its open requests have. Give it no connection afterwards. Accepts NULL. */
void worker_ask_to_stop(struct worker *worker);

/* Waits for the end that was asked for, and closes the connections that are left. Accepts NULL. */
void worker_destroy(struct worker *worker);

/* Takes over a socket that was just accepted. Any thread may call these two. */
void worker_adopt(struct worker *worker, int fd, bool is_unix);
int64_t worker_connection_count(const struct worker *worker);

#endif
