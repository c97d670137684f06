/* The bytes of one connection to Redis, plain or under TLS. It never blocks.
 *
 * hiredis connects, spells commands and parses replies, but its own TLS needs OpenSSL and release
 * 1.0. So the bytes pass through here, and under TLS none leaves before the server is verified. */
#ifndef STORAGE_REDIS_REDIS_STREAM_H
#define STORAGE_REDIS_REDIS_STREAM_H

#include <hiredis.h>

#include "storage/redis/redis_tls.h"

/* It must stay where it is while it is open. A zeroed one is closed. */
struct redis_stream {
    redisContext *connection;
    struct redis_tls tls; /* closed on a plain connection */
    char *output;
    size_t sent, length, capacity; /* of the output */
};

/* Starts to connect to `address`, which is at `numeric_host`, with TLS if the URL asks for it.
 * It borrows all but `numeric_host`. After any failure, here or below, close it. */
enum quota_status redis_stream_open(struct redis_stream *stream, const char *numeric_host,
                                    const struct redis_address *address,
                                    const struct redis_url *url,
                                    const struct redis_credentials *credentials,
                                    struct quota_error *err);
void redis_stream_close(struct redis_stream *stream);

static inline bool redis_stream_is_open(const struct redis_stream *stream)
{
    return stream->connection != NULL;
}

bool redis_stream_is_shaking_hands(const struct redis_stream *stream);

/* Adds a command to the output. False if memory is short. */
bool redis_stream_queue(struct redis_stream *stream, size_t count, const char *const *words);

/* Whether it waits for room in the socket. */
bool redis_stream_must_write(const struct redis_stream *stream);

/* Each does what it can without waiting, which may be to take the handshake on. */
enum quota_status redis_stream_write(struct redis_stream *stream, struct quota_error *err);
enum quota_status redis_stream_read(struct redis_stream *stream, struct quota_error *err);

/* Gives the next whole reply that has been read, or NULL. Free it with freeReplyObject. */
enum quota_status redis_stream_take_reply(struct redis_stream *stream, redisReply **out,
                                          struct quota_error *err);

#endif
