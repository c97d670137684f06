#include "storage/redis/redis_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

/* A larger output buffer is freed when it runs empty. */
#define KEPT_OUTPUT_BYTES ((size_t)256 << 10)

static bool has_tls(const struct redis_stream *stream)
{
    return stream->tls.session != NULL;
}

enum quota_status redis_stream_open(struct redis_stream *stream, const char *numeric_host,
                                    const struct redis_address *address,
                                    const struct redis_url *url,
                                    const struct redis_credentials *credentials,
                                    struct quota_error *err)
{
    stream->connection = redisConnectNonBlock(numeric_host, address->port);
    if (stream->connection != NULL && stream->connection->err != 0)
        return quota_fail(err, QUOTA_SYSTEM, "%s", stream->connection->errstr);
    if (stream->connection == NULL ||
        (url->has_tls &&
         !redis_tls_open(&stream->tls, stream->connection->fd, url, address, credentials)))
        return quota_fail(err, QUOTA_NOMEM, "no memory to connect");
    return has_tls(stream) ? redis_tls_shake_hands(&stream->tls, err) : QUOTA_OK;
}

void redis_stream_close(struct redis_stream *stream)
{
    redis_tls_close(&stream->tls);
    redisFree(stream->connection);
    free(stream->output);
    *stream = (struct redis_stream){0};
}

bool redis_stream_is_shaking_hands(const struct redis_stream *stream)
{
    return has_tls(stream) && !stream->tls.is_established;
}

static bool make_room(struct redis_stream *stream, size_t more)
{
    if (stream->length + more <= stream->capacity)
        return true;
    if (stream->sent > 0)
        memmove(stream->output, stream->output + stream->sent, stream->length - stream->sent);
    stream->length -= stream->sent;
    stream->sent = 0;

    size_t capacity = 2 * (stream->length + more);
    char *output = realloc(stream->output, capacity);
    if (output == NULL)
        return false;
    stream->output = output;
    stream->capacity = capacity;
    return true;
}

bool redis_stream_queue(struct redis_stream *stream, size_t count, const char *const *words)
{
    char *command = NULL;
    long long length = redisFormatCommandArgv(&command, (int)count, (const char **)words, NULL);
    if (length < 0)
        return false;
    bool has_room = make_room(stream, (size_t)length);
    if (has_room) {
        memcpy(stream->output + stream->length, command, (size_t)length);
        stream->length += (size_t)length;
    }
    redisFreeCommand(command);
    return has_room;
}

bool redis_stream_must_write(const struct redis_stream *stream)
{
    return redis_stream_is_shaking_hands(stream) ? redis_tls_must_write(&stream->tls)
                                                 : stream->sent < stream->length;
}

static enum quota_status count_bytes(ssize_t result, size_t *count, struct quota_error *err)
{
    char reason[128];

    *count = result > 0 ? (size_t)result : 0;
    if (result >= 0 || errno == EAGAIN || errno == EINTR)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_SYSTEM, "%s", strerror_r(errno, reason, sizeof reason));
}

static enum quota_status send_some(struct redis_stream *stream, size_t *count,
                                   struct quota_error *err)
{
    struct text rest = {stream->output + stream->sent, stream->length - stream->sent};
    if (has_tls(stream))
        return redis_tls_send(&stream->tls, rest, count, err);
    return count_bytes(send(stream->connection->fd, rest.bytes, rest.length, 0), count, err);
}

enum quota_status redis_stream_write(struct redis_stream *stream, struct quota_error *err)
{
    if (redis_stream_is_shaking_hands(stream))
        return redis_tls_shake_hands(&stream->tls, err);
    while (stream->sent < stream->length) {
        size_t count = 0;
        TRY(send_some(stream, &count, err));
        if (count == 0)
            return QUOTA_OK;
        stream->sent += count;
    }
    stream->sent = stream->length = 0;
    if (stream->capacity > KEPT_OUTPUT_BYTES) {
        free(stream->output);
        stream->output = NULL;
        stream->capacity = 0;
    }
    return QUOTA_OK;
}

static enum quota_status receive_some(struct redis_stream *stream,
                                      char bytes[REDIS_TLS_RECORD_SIZE], size_t *count,
                                      struct quota_error *err)
{
    if (has_tls(stream))
        return redis_tls_receive(&stream->tls, bytes, count, err);
    ssize_t result = recv(stream->connection->fd, bytes, REDIS_TLS_RECORD_SIZE, 0);
    return result == 0 ? quota_fail(err, QUOTA_SYSTEM, "Server closed the connection")
                       : count_bytes(result, count, err);
}

enum quota_status redis_stream_read(struct redis_stream *stream, struct quota_error *err)
{
    char bytes[REDIS_TLS_RECORD_SIZE];
    size_t count = 0;

    if (redis_stream_is_shaking_hands(stream))
        return redis_tls_shake_hands(&stream->tls, err);
    TRY(receive_some(stream, bytes, &count, err));
    if (redisReaderFeed(stream->connection->reader, bytes, count) != REDIS_OK)
        return quota_fail(err, QUOTA_NOMEM, "no memory for a reply");
    return QUOTA_OK;
}

enum quota_status redis_stream_take_reply(struct redis_stream *stream, redisReply **out,
                                          struct quota_error *err)
{
    void *reply = NULL;
    int code = redisGetReplyFromReader(stream->connection, &reply);

    *out = reply;
    return code == REDIS_OK ? QUOTA_OK
                            : quota_fail(err, QUOTA_SYSTEM, "%s", stream->connection->errstr);
}
