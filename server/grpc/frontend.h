/* gRPC on a network thread, for Envoy. nghttp2 speaks HTTP/2 over the bytes of a channel. */
#ifndef SERVER_GRPC_FRONTEND_H
#define SERVER_GRPC_FRONTEND_H

#include "server/net/event_loop.h"

extern const struct frontend_type grpc_frontend_type;

#endif
