/* The protocols in which several requests are in flight on one connection: RESP and gRPC. */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "tests/bench/protocol.h"
#include "tests/support/grpc_frames.h"
#include "tests/support/resp_client.h"

#define RESP_ADMITTED "*7\r\n:1\r\n:0\r\n:"
#define RESP_REFUSED "*7\r\n:0\r\n:"

static void greet_resp(int socket, const char *secret)
{
    char *command = test_format("AUTH %s\r\n", secret), reply[sizeof "+OK\r\n"] = "";

    assert_int_equal(send(socket, command, strlen(command), MSG_NOSIGNAL), strlen(command));
    assert_true(recv(socket, reply, sizeof reply - 1, MSG_WAITALL) > 0);
    assert_string_equal(reply, "+OK\r\n");
    free(command);
}

static void write_resp(FILE *out, const struct workload_check *checks, size_t count,
                       const char *secret)
{
    (void)secret;
    for (size_t i = 0; i < count; i++) {
        char *words = test_format("QUOTA.CHECK %s table %s", checks[i].names[TIER_USER],
                                  checks[i].names[TIER_TABLE]);
        char *command = resp_encode(words);
        fputs(command, out);
        free(command);
        free(words);
    }
}

/* An admission has 8 lines, and a refusal one more for its reason. */
static bool read_resp(struct text input, struct verdicts *verdicts)
{
    const char *end = input.bytes + input.length, *last = memrchr(input.bytes, '*', input.length);
    int lines = 0;

    if (last == NULL || memchr(input.bytes, 'E', input.length) != NULL)
        test_abort("an unexpected reply:\n%.*s", TEXT_SHOWN(input));
    for (const char *at = last; at < end; at++)
        lines += *at == '\n';
    if (lines < 8 + text_starts_with((struct text){last, (size_t)(end - last)}, RESP_REFUSED))
        return false;
    for (const char *at = input.bytes; at != NULL;
         at = memchr(at + 1, '*', (size_t)(end - at - 1))) {
        verdicts->admitted += memcmp(at, RESP_ADMITTED, strlen(RESP_ADMITTED)) == 0;
        verdicts->refused += memcmp(at, RESP_REFUSED, strlen(RESP_REFUSED)) == 0;
    }
    return true;
}

static bool ends_call(const struct frame *frame)
{
    return frame->type == NGHTTP2_HEADERS && (frame->flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

/* A first call, which has no message and so charges nothing, puts the headers in the server's
 * table. Later calls only point to them, as Envoy's do. */
static void greet_grpc(int socket, const char *secret)
{
    struct scribe opening;
    char input[1024];
    size_t filled = 0;

    frame_write_preface(scribe_open(&opening), UINT16_MAX);
    frame_write_headers(opening.out, 1, GRPC_RATE_LIMIT_PATH, secret);
    frame_write(opening.out, (struct frame){NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, .stream = 1});
    struct text bytes = scribe_close(&opening);
    assert_int_equal(send(socket, bytes.bytes, bytes.length, MSG_NOSIGNAL), bytes.length);
    free(opening.bytes);
    for (struct frame frame = {0}; !ends_call(&frame);) {
        ssize_t count = recv(socket, input + filled, sizeof input - filled, 0);
        assert_true(count > 0);
        filled += (size_t)count;
        for (struct text rest = {input, filled}; !ends_call(&frame) && frame_take(&rest, &frame);)
            continue;
    }
}

static void write_grpc(FILE *out, const struct workload_check *checks, size_t count,
                       const char *secret)
{
    (void)secret;
    for (size_t i = 0; i < count; i++) {
        char *descriptor = test_format("user=%s,table=%s", checks[i].names[TIER_USER],
                                       checks[i].names[TIER_TABLE]);
        struct scribe request;

        frame_write_request(scribe_open(&request), descriptor, 0);
        frame_write(out, (struct frame){NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 0,
                                        text_of(FRAME_KNOWN_HEADERS)});
        frame_write_message(out, 0, scribe_close(&request));
        free(request.bytes);
        free(descriptor);
    }
}

static void number_streams(char *request, size_t length, uint32_t *calls)
{
    struct frame frame;
    for (struct text rest = {request, length}; frame_take(&rest, &frame);) {
        *calls += frame.type == NGHTTP2_HEADERS;
        memcpy(request + (frame.payload.bytes - request) - sizeof(uint32_t),
               &(uint32_t){htonl(2 * *calls + 1)}, sizeof(uint32_t));
    }
}

/* After the prefix come the overall code, and the first status with its code and then a limit. */
static bool read_grpc(struct text input, struct verdicts *verdicts)
{
    struct verdicts found = {0};
    int64_t ended = 0;

    for (struct frame frame; frame_take(&input, &frame);) {
        const char *message = frame.payload.bytes + 5;
        if (frame.type == NGHTTP2_GOAWAY || frame.type == NGHTTP2_RST_STREAM)
            test_abort("the server ended a call or a connection");
        ended += ends_call(&frame);
        if (frame.type == NGHTTP2_DATA && frame.payload.length > 11 && message[6] == 0x12) {
            found.admitted += message[1] == 1;
            found.refused += message[1] == 2;
        }
    }
    if (input.length > 0 || ended < found.admitted + found.refused)
        return false;
    if (ended > found.admitted + found.refused)
        test_abort("a call ended with no verdict that quotes a limit");
    verdicts->admitted += found.admitted;
    verdicts->refused += found.refused;
    return true;
}

const struct protocol protocol_resp = {write_resp, read_resp, .is_pipelined = true,
                                       .scheme = "redis://", .greet = greet_resp};
const struct protocol protocol_grpc = {write_grpc,           read_grpc,
                                       .is_pipelined = true, .scheme = "grpc://",
                                       .greet = greet_grpc,  .number = number_streams};
