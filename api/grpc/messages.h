/* The messages of Envoy's rate limit service and of gRPC's health check, to and from checks and
 * decisions. Each is read without gRPC's prefix, and written with it. */
#ifndef API_GRPC_MESSAGES_H
#define API_GRPC_MESSAGES_H

#include <stdalign.h>

#include "api/json/buffer.h"
#include "quota/model/check.h"

#define GRPC_RATE_LIMIT_SERVICE "envoy.service.ratelimit.v3.RateLimitService"
/* A byte that says whether the message is compressed, and four for its length. */
#define GRPC_PREFIX_BYTES ((size_t)5)
#define GRPC_MAX_MESSAGE_BYTES ((size_t)65536)
#define GRPC_MAX_DESCRIPTORS 64

/* Where a message is unpacked, so that reading one allocates nothing. Each read starts afresh. */
struct grpc_arena {
    size_t used;
    bool is_full;
    alignas(max_align_t) char bytes[4 * GRPC_MAX_MESSAGE_BYTES];
};

struct rate_limit_request {
    struct check check; /* prepared; it borrows from the arena */
    size_t descriptor_count;
    bool is_malformed; /* after a failure: it is not this message at all */
};

/* Fails for what quotad cannot make a check of. Unless the message is malformed, the cause may be
 * something that Envoy's client sent, so the answer must be a refusal: Envoy lets errors through.
 */
enum quota_status grpc_read_rate_limit(struct text message, struct grpc_arena *arena,
                                       struct rate_limit_request *out, struct quota_error *err);

/* With no decision, it is a refusal that quotes no limit. */
void grpc_write_rate_limit(const struct decision *decision, size_t descriptor_count,
                           struct buffer *out);

/* Fails with QUOTA_NOT_FOUND if it asks about a service that is not ours. */
enum quota_status grpc_read_health(struct text message, struct grpc_arena *arena,
                                   struct quota_error *err);

void grpc_write_health(bool is_serving, struct buffer *out);

#endif
