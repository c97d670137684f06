/* One client's connection in gRPC, and its streams, each of which carries one call. */
#ifndef SERVER_GRPC_STREAM_H
#define SERVER_GRPC_STREAM_H

#include <nghttp2/nghttp2.h>

#include "api/grpc/messages.h"
#include "server/net/channel.h"

/* Those of gRPC's status codes that we send. */
enum grpc_status {
    GRPC_OK = 0,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_NOT_FOUND = 5,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_UNAVAILABLE = 14,
    GRPC_UNAUTHENTICATED = 16,
};

enum grpc_method { METHOD_UNKNOWN, METHOD_RATE_LIMIT, METHOD_HEALTH };

struct grpc_frontend {
    struct channel_frontend base;
    const struct route *check_route;
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *options;
    struct grpc_arena arena;
};

struct grpc_connection {
    struct channel channel;
    nghttp2_session *http2;
    struct list owing;   /* streams that the client must send or read, the oldest first */
    struct list waiting; /* the others, which wait for a lease or sit out a delay */
    size_t stream_bytes; /* what they all count as */
    int64_t now_ms;      /* steady, as of the input that is being served */
    bool has_said_goodbye;
};

struct grpc_stream {
    struct grpc_connection *connection;
    int32_t id;
    struct list siblings;
    int64_t owing_since_ms;
    size_t counted_bytes;

    /* From the headers. */
    enum grpc_method method;
    bool is_post, is_grpc, has_token;
    enum admission admission; /* of its token */
    size_t header_bytes;
    const struct token_scope *scope;
    struct shared_version *tokens; /* held while there is a scope, which is theirs */

    struct buffer message; /* the request, and then the response */
    size_t sent;           /* of the response */
    bool is_answered;      /* or about to be, so any more of the request is discarded */
    struct check_progress progress;
    int64_t started_ns;
    struct event_timer delay;
};

/* Gives NULL if there is no memory, or no room in --max-body-mib. */
struct grpc_stream *grpc_stream_create(struct grpc_connection *connection, int32_t id);

void grpc_stream_destroy(struct grpc_stream *stream);

/* Adds to the request. Returns false if there is no room. */
bool grpc_stream_append(struct grpc_stream *stream, struct text piece);

/* Stops the client's time, while it is we who keep the call waiting. */
void grpc_stream_hold(struct grpc_stream *stream);

/* Each ends the call: with the stream's message, with an error, or as HTTP that is not gRPC. */
void grpc_stream_respond(struct grpc_stream *stream);
void grpc_stream_fail(struct grpc_stream *stream, enum grpc_status status, const char *why);
void grpc_stream_refuse_http(struct grpc_stream *stream);

#endif
