#include "server/grpc/stream.h"

#include <stdio.h>
#include <stdlib.h>

/* What a stream counts as, for our record and nghttp2's, besides its message. */
#define STREAM_BYTES ((size_t)1024)
/* A connection's streams may take this much outside the budget, so that a few always get through.
 */
#define FREE_BYTES ((size_t)16384)

#define HEADER(name, value)                                                         \
    {                                                                               \
        (uint8_t *)(name), (uint8_t *)(value), sizeof(name) - 1, sizeof(value) - 1, \
            NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE            \
    }
#define GRPC_HEADERS HEADER(":status", "200"), HEADER("content-type", "application/grpc")

static size_t share_of(size_t bytes)
{
    return bytes > FREE_BYTES ? bytes - FREE_BYTES : 0;
}

/* Makes the stream count as so many bytes, if the budget allows. A client that has shown no token
 * gets no share of it. */
static bool count_as(struct grpc_stream *stream, size_t bytes)
{
    struct grpc_connection *connection = stream->connection;
    size_t total = connection->stream_bytes - stream->counted_bytes + bytes;

    if (bytes > stream->counted_bytes && total > FREE_BYTES &&
        !caller_is_known(&connection->channel.caller, connection->channel.loop))
        return false;
    if (!body_budget_change(&connection->channel.loop->server_context->body_budget,
                            share_of(connection->stream_bytes), share_of(total)))
        return false;
    connection->stream_bytes = total;
    stream->counted_bytes = bytes;
    return true;
}

static void start_owing(struct grpc_stream *stream)
{
    stream->owing_since_ms = stream->connection->now_ms;
    list_move_last(&stream->connection->owing, &stream->siblings);
}

struct grpc_stream *grpc_stream_create(struct grpc_connection *connection, int32_t id)
{
    struct grpc_stream *stream = malloc(sizeof *stream);
    if (stream == NULL)
        return NULL;
    *stream = (struct grpc_stream){.connection = connection, .id = id};
    if (!count_as(stream, STREAM_BYTES)) {
        free(stream);
        return NULL;
    }
    list_init(&stream->siblings);
    start_owing(stream);
    return stream;
}

void grpc_stream_destroy(struct grpc_stream *stream)
{
    struct event_loop *loop = stream->connection->channel.loop;

    if (stream->progress.lacks_lease)
        check_waits_remove(&loop->lease_waits, &stream->progress);
    event_loop_cancel_timer(loop, &stream->delay);
    (void)count_as(stream, 0);
    list_remove(&stream->siblings);
    shared_ref_release(stream->tokens);
    buffer_clear(&stream->message);
    free(stream);
}

bool grpc_stream_append(struct grpc_stream *stream, struct text piece)
{
    buffer_append(&stream->message, piece.bytes, piece.length);
    return !stream->message.failed && count_as(stream, STREAM_BYTES + stream->message.capacity);
}

void grpc_stream_hold(struct grpc_stream *stream)
{
    list_move_last(&stream->connection->waiting, &stream->siblings);
}

static ssize_t read_response(nghttp2_session *http2, int32_t id, uint8_t *out, size_t room,
                             uint32_t *flags, nghttp2_data_source *source, void *context)
{
    static const nghttp2_nv trailers[] = {HEADER("grpc-status", "0")};
    struct grpc_stream *stream = source->ptr;
    size_t left = stream->message.length - stream->sent;
    size_t length = left < room ? left : room;

    (void)context;
    memcpy(out, stream->message.bytes + stream->sent, length);
    stream->sent += length;
    if (length < left)
        return (ssize_t)length;
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return nghttp2_submit_trailer(http2, id, trailers, COUNT_OF(trailers)) == 0
               ? (ssize_t)length
               : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

/* A call that could not be answered would wait for ever, so its connection ends. */
static void submit(struct grpc_stream *stream, const nghttp2_nv *headers, size_t count,
                   const nghttp2_data_provider *body)
{
    struct grpc_connection *connection = stream->connection;

    stream->is_answered = true;
    start_owing(stream);
    if (nghttp2_submit_response(connection->http2, stream->id, headers, count, body) != 0)
        connection->channel.is_ending = true;
}

void grpc_stream_respond(struct grpc_stream *stream)
{
    static const nghttp2_nv headers[] = {GRPC_HEADERS};

    if (stream->message.failed || !count_as(stream, STREAM_BYTES + stream->message.capacity))
        grpc_stream_fail(stream, GRPC_RESOURCE_EXHAUSTED, "no memory for the response");
    else
        submit(stream, headers, COUNT_OF(headers),
               &(nghttp2_data_provider){{.ptr = stream}, read_response});
}

static nghttp2_nv copied_header(const char *name, struct text value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value.bytes, strlen(name), value.length,
                        NGHTTP2_NV_FLAG_NONE};
}

void grpc_stream_fail(struct grpc_stream *stream, enum grpc_status status, const char *why)
{
    struct buffer encoded = {0};
    char code[4];

    for (const unsigned char *at = (const unsigned char *)why; *at != '\0'; at++)
        buffer_printf(&encoded, *at < ' ' || *at > '~' || *at == '%' ? "%%%02X" : "%c", *at);
    (void)snprintf(code, sizeof code, "%d", status);
    const nghttp2_nv headers[] = {GRPC_HEADERS, copied_header("grpc-status", text_of(code)),
                                  copied_header("grpc-message", buffer_text(&encoded))};
    submit(stream, headers, COUNT_OF(headers), NULL);
    buffer_clear(&encoded);
    buffer_clear(&stream->message);
}

void grpc_stream_refuse_http(struct grpc_stream *stream)
{
    static const nghttp2_nv headers[] = {HEADER(":status", "415")};
    submit(stream, headers, COUNT_OF(headers), NULL);
}
