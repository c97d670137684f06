#include "server/grpc/call.h"

#include <arpa/inet.h>

#define SCHEME "Bearer "
/* What HTTP/2 counts for each header, besides its name and value. */
#define HEADER_OVERHEAD_BYTES 32

static struct grpc_frontend *frontend_of(const struct grpc_stream *stream)
{
    return (struct grpc_frontend *)stream->connection->channel.frontend;
}

static void count(const struct grpc_stream *stream, enum metric metric)
{
    metrics_add(stream->connection->channel.loop->server_context->host.metrics, metric, 1);
}

/* One call's headers all come before another's, so the connection's caller can be this call's. */
static void take_token(struct grpc_stream *stream, struct text value)
{
    struct channel *channel = &stream->connection->channel;
    struct quota_error ignored;

    if (stream->has_token || value.length < strlen(SCHEME) ||
        !text_is_word((struct text){value.bytes, strlen(SCHEME)}, SCHEME))
        return;
    stream->has_token = true;
    stream->admission = caller_log_in(&channel->caller, channel->loop,
                                      text_trim(text_after(value, strlen(SCHEME))), &ignored);
}

void grpc_call_take_header(struct grpc_stream *stream, struct text name, struct text value)
{
    stream->header_bytes += name.length + value.length + HEADER_OVERHEAD_BYTES;
    if (text_equal(name, text_of(":path"))) {
        if (text_equal(value, text_of("/" GRPC_RATE_LIMIT_SERVICE "/ShouldRateLimit")))
            stream->method = METHOD_RATE_LIMIT;
        else if (text_equal(value, text_of("/grpc.health.v1.Health/Check")))
            stream->method = METHOD_HEALTH;
    } else if (text_equal(name, text_of(":method"))) {
        stream->is_post = text_equal(value, text_of("POST"));
    } else if (text_equal(name, text_of("content-type"))) {
        stream->is_grpc =
            text_take(&value, "application/grpc") &&
            (value.length == 0 || value.bytes[0] == ';' || text_starts_with(value, "+proto"));
    } else if (text_equal(name, text_of("authorization"))) {
        take_token(stream, value);
    }
}

static void admit(struct grpc_stream *stream)
{
    static const enum grpc_status statuses[] = {[ADMISSION_NO_TOKEN] = GRPC_UNAUTHENTICATED,
                                                [ADMISSION_WRONG_TOKEN] = GRPC_UNAUTHENTICATED,
                                                [ADMISSION_FORBIDDEN] = GRPC_PERMISSION_DENIED,
                                                [ADMISSION_UNAVAILABLE] = GRPC_UNAVAILABLE};
    struct channel *channel = &stream->connection->channel;
    /* A call without a token gains nothing from those before it on the connection. */
    struct caller *caller = stream->has_token ? &channel->caller : &(struct caller){0};
    struct quota_error why;

    if (stream->admission != ADMISSION_GRANTED) {
        grpc_stream_fail(stream, statuses[stream->admission], "the token was not accepted");
        return;
    }
    enum admission admission =
        caller_admit(caller, channel->loop, frontend_of(stream)->check_route, &why);
    if (admission != ADMISSION_GRANTED) {
        grpc_stream_fail(stream, statuses[admission], why.message);
        return;
    }
    stream->scope = caller_scope(caller);
    if (stream->scope != NULL)
        stream->tokens = shared_ref_hold(caller->tokens);
}

void grpc_call_begin(struct grpc_stream *stream)
{
    if (stream->header_bytes > GRPC_MAX_HEADER_BYTES) {
        count(stream, METRIC_refused_requests_total);
        grpc_stream_fail(stream, GRPC_RESOURCE_EXHAUSTED, "headers may take at most 16 KiB");
    } else if (!stream->is_post || !stream->is_grpc) {
        grpc_stream_refuse_http(stream);
    } else if (stream->method == METHOD_UNKNOWN) {
        grpc_stream_fail(stream, GRPC_UNIMPLEMENTED,
                         "quotad has only ShouldRateLimit of " GRPC_RATE_LIMIT_SERVICE
                         ", and Check of grpc.health.v1.Health");
    } else if (stream->method == METHOD_RATE_LIMIT) {
        admit(stream);
    }
}

static void respond_with_refusal(struct grpc_stream *stream, size_t descriptor_count)
{
    buffer_clear(&stream->message);
    grpc_write_rate_limit(NULL, descriptor_count, &stream->message);
    grpc_stream_respond(stream);
}

static size_t declared_length(const struct buffer *message)
{
    uint32_t length = 0;
    if (message->length >= GRPC_PREFIX_BYTES)
        memcpy(&length, message->bytes + 1, sizeof length);
    return ntohl(length);
}

/* Envoy's own client can make a request too large, with a long header, and Envoy lets errors
 * through. So the answer to one is a refusal. A health check needs no token, and gets little room.
 */
void grpc_call_take_data(struct grpc_stream *stream, struct text piece)
{
    bool is_health = stream->method == METHOD_HEALTH;
    size_t most = is_health ? NAME_MAX_BYTES : GRPC_MAX_MESSAGE_BYTES;
    bool fits = stream->message.length + piece.length <= GRPC_PREFIX_BYTES + most;
    bool has_room = !fits || grpc_stream_append(stream, piece);

    if (fits && has_room && declared_length(&stream->message) <= most)
        return;
    count(stream, METRIC_refused_requests_total);
    if (!has_room)
        grpc_stream_fail(stream, GRPC_RESOURCE_EXHAUSTED, "open requests fill --max-body-mib");
    else if (is_health)
        grpc_stream_fail(stream, GRPC_RESOURCE_EXHAUSTED, "the message is too large");
    else
        respond_with_refusal(stream, 0);
}

static struct text request_of(const struct grpc_stream *stream)
{
    return text_after(buffer_text(&stream->message), GRPC_PREFIX_BYTES);
}

static void end_delay(struct event_timer *timer)
{
    struct grpc_stream *stream = OWNER_OF(timer, struct grpc_stream, delay);

    stream->connection->now_ms = clock_steady_ms();
    grpc_stream_respond(stream);
    channel_serve_soon(&stream->connection->channel);
}

struct answer {
    struct grpc_stream *stream;
    size_t descriptor_count;
    int64_t delay_ms;
};

/* The check lies in the arena, so the response can take the request's place. */
static void write_decision(void *context, const struct check *checks,
                           const struct decision *decision, size_t decided)
{
    struct answer *answer = context;

    if (decided == 0)
        return;
    buffer_reset(&answer->stream->message);
    grpc_write_rate_limit(decision, answer->descriptor_count, &answer->stream->message);
    answer->delay_ms = checks->mode == MODE_PEEK ? 0 : decision->delay_ms;
}

/* The message is read anew after a wait. Envoy cannot be told of a queue's delay, so the response
 * sits it out here. */
static void decide(struct grpc_stream *stream, int64_t steady_ns)
{
    struct event_loop *loop = stream->connection->channel.loop;
    const struct server_context *server = loop->server_context;
    struct rate_limit_request request;
    struct quota_error err;

    if (grpc_read_rate_limit(request_of(stream), &frontend_of(stream)->arena, &request, &err) !=
        QUOTA_OK) {
        count(stream, METRIC_invalid_checks_total);
        log_write(EVENT_request, "ShouldRateLimit is refused: %s", err.message);
        if (request.is_malformed)
            grpc_stream_fail(stream, GRPC_INVALID_ARGUMENT, err.message);
        else
            respond_with_refusal(stream, request.descriptor_count);
        return;
    }
    struct answer answer = {stream, request.descriptor_count, 0};
    check_service_decide(server->host.checks, stream->scope, &request.check, 1,
                         clock_at_ns(&server->clock, steady_ns), &stream->progress, write_decision,
                         &answer);
    if (stream->progress.lacks_lease)
        return;
    metrics_time_check(server->host.metrics, clock_steady_ns() - stream->started_ns);
    if (answer.delay_ms == 0) {
        grpc_stream_respond(stream);
        return;
    }
    grpc_stream_hold(stream);
    stream->delay.run = end_delay;
    event_loop_set_timer(loop, &stream->delay, steady_ns / NS_PER_MS + 1 + answer.delay_ms);
}

static void retry(struct check_progress *progress)
{
    struct grpc_stream *stream = OWNER_OF(progress, struct grpc_stream, progress);
    int64_t steady_ns = clock_steady_ns();

    stream->connection->now_ms = steady_ns / NS_PER_MS;
    decide(stream, steady_ns);
    channel_serve_soon(&stream->connection->channel);
}

static void check_health(struct grpc_stream *stream)
{
    struct grpc_frontend *frontend = frontend_of(stream);
    const struct event_loop *loop = stream->connection->channel.loop;
    struct quota_error err;
    enum quota_status status = grpc_read_health(request_of(stream), &frontend->arena, &err);

    if (status != QUOTA_OK) {
        grpc_stream_fail(stream, status == QUOTA_NOT_FOUND ? GRPC_NOT_FOUND : GRPC_INVALID_ARGUMENT,
                         err.message);
        return;
    }
    buffer_reset(&stream->message);
    grpc_write_health(!atomic_load(&loop->server_context->is_stopping) &&
                          caller_can_be_served(loop, frontend->check_route),
                      &stream->message);
    grpc_stream_respond(stream);
}

void grpc_call_finish(struct grpc_stream *stream)
{
    const struct buffer *message = &stream->message;

    stream->is_answered = true;
    if (message->length != GRPC_PREFIX_BYTES + declared_length(message)) {
        grpc_stream_fail(stream, GRPC_INVALID_ARGUMENT, "a call must have one whole message");
    } else if (message->bytes[0] != 0) {
        grpc_stream_fail(stream, GRPC_UNIMPLEMENTED, "messages must not be compressed");
    } else if (stream->method == METHOD_HEALTH) {
        check_health(stream);
    } else {
        stream->started_ns = clock_steady_ns();
        decide(stream, stream->started_ns);
    }
    if (stream->progress.lacks_lease) {
        grpc_stream_hold(stream);
        event_loop_await_lease(stream->connection->channel.loop, &stream->progress,
                               stream->started_ns, retry);
    }
}
