/* What a call's headers and message lead to. The frontend calls these in this order, and none after
 * the stream is answered. */
#ifndef SERVER_GRPC_CALL_H
#define SERVER_GRPC_CALL_H

#include "server/grpc/stream.h"

#define GRPC_MAX_HEADER_BYTES 16384

void grpc_call_take_header(struct grpc_stream *stream, struct text name, struct text value);

/* Refuses a call for its headers, before any of its message is kept. */
void grpc_call_begin(struct grpc_stream *stream);

void grpc_call_take_data(struct grpc_stream *stream, struct text piece);

/* The client has sent all of its request. */
void grpc_call_finish(struct grpc_stream *stream);

#endif
