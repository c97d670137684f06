/* A connection whose bytes we read and write ourselves, as RESP's and gRPC's are.
 *
 * Input is read into a buffer of the thread's, and output is written from another, so the usual
 * request costs one read, one write and no allocation. A channel has memory of its own only for
 * half a request, and for what the client has been too slow to read. It goes on reading while it
 * holds such output, because many clients write a whole pipeline before they read any of it. */
#ifndef SERVER_NET_CHANNEL_H
#define SERVER_NET_CHANNEL_H

#include "server/net/caller.h"
#include "server/net/transport.h"

#define CHANNEL_READ_BYTES ((size_t)65536)
/* The most of one request that a protocol may leave unconsumed, unless it has paused. */
#define CHANNEL_MAX_REQUEST_BYTES ((size_t)65536)
#define CHANNEL_MAX_UNSENT_BYTES ((size_t)16 << 20)

/* It is the first field of what a protocol keeps for a connection. */
struct channel {
    struct channel_frontend *frontend;
    struct event_loop *loop;
    struct caller caller;

    /* The protocol sets these while it serves. */
    bool is_paused;  /* read nothing more until it has been served again */
    bool is_ending;  /* close once the output has gone */
    bool owes_input; /* the client must send more in time, as it must after half a request */
    bool is_busy;    /* requests are open, which a server that is stopping waits for */

    struct transport transport;
    struct event_source source;
    uint32_t events; /* that epoll watches for */
    struct body held, unsent;
    size_t sent; /* of `unsent` */
    bool is_closed;

    /* Serving only notes that a wait began, so that it reads no clock: the next review does. */
    bool has_new_wait;
    size_t wait_bytes;
    int64_t waiting_since_ms;

    struct list siblings, in_due;
};

struct channel_type {
    size_t size;
    const char *alpn; /* the protocol's name in a TLS handshake, or NULL */
    /* Sets up a zeroed connection. `close` follows even a failure. */
    bool (*open)(struct channel *channel);
    /* Returns how much of the input it has consumed. The rest comes again, with what follows. */
    size_t (*serve)(struct channel *channel, struct text input, struct buffer *out);
    /* Whether the client is too slow in a way that only the protocol sees. May be NULL. */
    bool (*is_overdue)(const struct channel *channel, int64_t now_ms);
    void (*close)(struct channel *channel);
};

struct channel_frontend {
    struct frontend base;
    const struct channel_type *type;
    gnutls_priority_t tls_versions; /* NULL without TLS */
    struct list channels;
    struct list due; /* to be served again, or freed */
    struct buffer output;
    char input[CHANNEL_MAX_REQUEST_BYTES + CHANNEL_READ_BYTES];
};

/* Has the channel served later in this turn, with whatever input it holds. */
void channel_serve_soon(struct channel *channel);

/* The parts of a frontend_type. The protocol's own `open` calls the first, and its `close` the
 * last. */
enum quota_status channel_frontend_open(struct frontend *base, const struct channel_type *type,
                                        struct quota_error *err);
void channel_frontend_adopt(struct frontend *base, int fd, bool is_unix);
void channel_frontend_run(struct frontend *base);
void channel_frontend_review(struct frontend *base, int64_t now_ms);
bool channel_frontend_is_busy(const struct frontend *base, bool is_patient);
void channel_frontend_close(struct frontend *base);

#define CHANNEL_FRONTEND_PARTS                                    \
    .adopt = channel_frontend_adopt, .run = channel_frontend_run, \
    .review = channel_frontend_review, .is_busy = channel_frontend_is_busy

#endif
