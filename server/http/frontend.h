/* HTTP on a network thread, which drives libmicrohttpd.
 *
 * The library's own loop waits again after a full batch of 128 events, before it has served any of
 * them, and so hangs when exactly that many connections are ready. Ours only ever asks it to do
 * what it can without waiting. */
#ifndef SERVER_HTTP_FRONTEND_H
#define SERVER_HTTP_FRONTEND_H

#include "server/net/event_loop.h"

extern const struct frontend_type http_frontend_type;

#endif
