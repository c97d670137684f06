/* RESP on a network thread, so that any Redis client can ask. */
#ifndef SERVER_RESP_FRONTEND_H
#define SERVER_RESP_FRONTEND_H

#include "server/net/event_loop.h"

extern const struct frontend_type resp_frontend_type;

#endif
