#include "server/grpc/frontend.h"

#include <sys/socket.h>

#include "server/grpc/call.h"

#define MAX_STREAMS 1024
/* Clients may send this much on all their streams before they hear from us. */
#define CONNECTION_WINDOW_BYTES (1 << 20)

static bool is_request(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

/* NULL if it was refused, or needs no more of its request. */
static struct grpc_stream *find_unanswered(nghttp2_session *http2, int32_t id)
{
    struct grpc_stream *stream = nghttp2_session_get_stream_user_data(http2, id);
    return stream != NULL && !stream->is_answered ? stream : NULL;
}

static int on_begin_headers(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    struct grpc_connection *connection = context;
    int32_t id = frame->hd.stream_id;

    if (!is_request(frame))
        return 0;
    struct grpc_stream *stream = grpc_stream_create(connection, id);
    if (stream != NULL)
        return nghttp2_session_set_stream_user_data(http2, id, stream);
    metrics_add(connection->channel.loop->server_context->host.metrics,
                METRIC_refused_requests_total, 1);
    log_write(EVENT_overloaded, "gRPC calls are refused, since open requests fill --max-body-mib");
    return nghttp2_submit_rst_stream(http2, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
}

static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    struct grpc_stream *stream = find_unanswered(http2, frame->hd.stream_id);

    (void)flags;
    (void)context;
    if (stream != NULL && is_request(frame))
        grpc_call_take_header(stream, (struct text){(const char *)name, name_length},
                              (struct text){(const char *)value, value_length});
    return 0;
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t length, void *context)
{
    struct grpc_stream *stream = find_unanswered(http2, id);

    (void)flags;
    (void)context;
    if (stream != NULL)
        grpc_call_take_data(stream, (struct text){(const char *)bytes, length});
    return 0;
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    struct grpc_connection *connection = context;

    if (frame->hd.type == NGHTTP2_SETTINGS)
        connection->channel.owes_input = false;
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)
        return 0;
    struct grpc_stream *stream = find_unanswered(http2, frame->hd.stream_id);
    if (stream != NULL && is_request(frame))
        grpc_call_begin(stream);
    if (stream != NULL && !stream->is_answered && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0)
        grpc_call_finish(stream);
    return 0;
}

/* A client that was answered before it had finished its request is told to send no more of it.
 * nghttp2 itself cuts off one that breaks the protocol, and newer releases one that floods it. */
static int on_frame_sent(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    const struct grpc_connection *connection = context;

    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
        metrics_add(connection->channel.loop->server_context->host.metrics,
                    METRIC_refused_connections_total, 1);
    if (frame->hd.type != NGHTTP2_HEADERS || (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0 ||
        nghttp2_session_get_stream_remote_close(http2, frame->hd.stream_id) != 0)
        return 0;
    return nghttp2_submit_rst_stream(http2, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                     NGHTTP2_NO_ERROR);
}

static int on_stream_close(nghttp2_session *http2, int32_t id, uint32_t code, void *context)
{
    struct grpc_stream *stream = nghttp2_session_get_stream_user_data(http2, id);

    (void)code;
    (void)context;
    if (stream != NULL)
        grpc_stream_destroy(stream);
    return 0;
}

/* GOAWAY tells the client which calls were not begun, so that it can put them to another node. */
static void say_goodbye_if_stopping(struct grpc_connection *connection)
{
    if (connection->has_said_goodbye ||
        !atomic_load_explicit(&connection->channel.loop->server_context->is_stopping,
                              memory_order_relaxed))
        return;
    connection->has_said_goodbye = true;
    (void)nghttp2_submit_goaway(connection->http2, NGHTTP2_FLAG_NONE,
                                nghttp2_session_get_last_proc_stream_id(connection->http2),
                                NGHTTP2_NO_ERROR, NULL, 0);
}

static size_t serve(struct channel *channel, struct text input, struct buffer *out)
{
    struct grpc_connection *connection = (struct grpc_connection *)channel;
    nghttp2_session *http2 = connection->http2;

    connection->now_ms = clock_steady_ms();
    ssize_t code = nghttp2_session_mem_recv(http2, (const uint8_t *)input.bytes, input.length);
    say_goodbye_if_stopping(connection);
    for (const uint8_t *frame = NULL; code >= 0;) {
        code = nghttp2_session_mem_send(http2, &frame);
        if (code <= 0)
            break;
        buffer_append(out, (const char *)frame, (size_t)code);
    }
    if (code < 0 || (!nghttp2_session_want_read(http2) && !nghttp2_session_want_write(http2)))
        channel->is_ending = true;
    channel->is_busy = !list_is_empty(&connection->owing) || !list_is_empty(&connection->waiting);
    return input.length;
}

static bool is_overdue(const struct channel *channel, int64_t now_ms)
{
    const struct list *owing = &((const struct grpc_connection *)channel)->owing;
    if (list_is_empty(owing))
        return false;
    const struct grpc_stream *oldest = OWNER_OF(owing->next, struct grpc_stream, siblings);
    return event_loop_is_overdue(channel->loop, now_ms - oldest->owing_since_ms,
                                 oldest->message.length);
}

static bool open_connection(struct channel *channel)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, GRPC_MAX_HEADER_BYTES},
        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
    };
    struct grpc_connection *connection = (struct grpc_connection *)channel;
    const struct grpc_frontend *frontend = (const struct grpc_frontend *)channel->frontend;
    nghttp2_session *http2 = NULL;

    list_init(&connection->owing);
    list_init(&connection->waiting);
    channel->owes_input = true;
    if (nghttp2_session_server_new2(&http2, frontend->callbacks, connection, frontend->options) !=
        0)
        return false;
    connection->http2 = http2;
    return nghttp2_submit_settings(http2, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) == 0 &&
           nghttp2_session_set_local_window_size(http2, NGHTTP2_FLAG_NONE, 0,
                                                 CONNECTION_WINDOW_BYTES) == 0;
}

static void destroy_streams(struct list *head)
{
    for (struct list *at = head->next, *next; at != head; at = next) {
        next = at->next;
        grpc_stream_destroy(OWNER_OF(at, struct grpc_stream, siblings));
    }
}

/* nghttp2 does not say that the streams close when their session is deleted. */
static void close_connection(struct channel *channel)
{
    struct grpc_connection *connection = (struct grpc_connection *)channel;

    nghttp2_session_del(connection->http2);
    destroy_streams(&connection->owing);
    destroy_streams(&connection->waiting);
}

static enum quota_status open_frontend(struct frontend *base, struct quota_error *err)
{
    static const struct channel_type type = {.size = sizeof(struct grpc_connection),
                                             .alpn = "h2",
                                             .open = open_connection,
                                             .serve = serve,
                                             .is_overdue = is_overdue,
                                             .close = close_connection};
    struct grpc_frontend *frontend = (struct grpc_frontend *)base;

    TRY(channel_frontend_open(base, &type, err));
    frontend->check_route =
        routes_find(&base->loop->server_context->host, "POST", text_of("/v1/check"));
    if (nghttp2_session_callbacks_new(&frontend->callbacks) != 0 ||
        nghttp2_option_new(&frontend->options) != 0)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");

    nghttp2_session_callbacks *callbacks = frontend->callbacks;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_option_set_no_closed_streams(frontend->options, 1);
    return QUOTA_OK;
}

static void close_frontend(struct frontend *base)
{
    struct grpc_frontend *frontend = (struct grpc_frontend *)base;

    channel_frontend_close(base);
    nghttp2_session_callbacks_del(frontend->callbacks);
    nghttp2_option_del(frontend->options);
}

/* Empty SETTINGS, and a GOAWAY with REFUSED_STREAM which says that no call was begun. */
static void turn_away(int fd, const char *why)
{
    static const char frames[] = "\0\0\0\4\0\0\0\0\0"
                                 "\0\0\10\7\0\0\0\0\0\0\0\0\0\0\0\0\7";
    (void)why;
    (void)send(fd, frames, sizeof frames - 1, MSG_NOSIGNAL);
}

const struct frontend_type grpc_frontend_type = {
    .size = sizeof(struct grpc_frontend),
    .open = open_frontend,
    .close = close_frontend,
    .turn_away = turn_away,
    CHANNEL_FRONTEND_PARTS,
};
