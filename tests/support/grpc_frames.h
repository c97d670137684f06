/* HTTP/2 frames and Envoy's messages, written by hand, so that a test can send what no library
 * would, and shares no mistake with the server's own declarations. */
#ifndef TESTS_SUPPORT_GRPC_FRAMES_H
#define TESTS_SUPPORT_GRPC_FRAMES_H

#include <nghttp2/nghttp2.h>
#include <stdio.h>

#include "quota/base/text.h"

#define GRPC_RATE_LIMIT_PATH "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit"
#define GRPC_HEALTH_PATH "/grpc.health.v1.Health/Check"
#define FRAME_HEAD_BYTES 9

struct frame {
    int type, flags;
    uint32_t stream;
    struct text payload;
};

/* Bytes being written: open it, write to `out`, and then take them. */
struct scribe {
    FILE *out;
    char *bytes;
    size_t length;
};

FILE *scribe_open(struct scribe *scribe);
/* The caller frees scribe->bytes. */
struct text scribe_close(struct scribe *scribe);

void frame_write(FILE *out, struct frame frame);

/* Takes the first frame, if it is all there. */
bool frame_take(struct text *input, struct frame *out);

/* What a client says first, and an acknowledgement of the server's settings. */
void frame_write_preface(FILE *out, uint32_t stream_window);

/* The headers of a call. They enter the server's table, in which a later call may find them as
 * FRAME_KNOWN_HEADERS if this one had a token. `token` may be NULL. */
void frame_write_headers(FILE *out, uint32_t stream, const char *path, const char *token);
#define FRAME_KNOWN_HEADERS "\x83\x86\xc2\xc1\xc0\xbf\xbe"

/* The DATA frames of one message, which end the stream. */
void frame_write_message(FILE *out, uint32_t stream, struct text message);

/* A RateLimitRequest, from descriptors such as `user=alice,table=t;group=g`. The key `#` is a
 * descriptor's own hits_addend. */
void frame_write_request(FILE *out, const char *descriptors, uint32_t hits_addend);

/* Takes a protobuf field, and returns its number. Its value is in *number or *bytes. */
int frame_take_field(struct text *message, uint64_t *number, struct text *bytes);

#endif
