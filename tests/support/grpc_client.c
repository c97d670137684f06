#include "tests/support/grpc_client.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/endpoint.h"

/* So many calls may be between their message and their trailers. */
#define OUTCOMES 4096

struct grpc_client {
    int fd;
    const char *token;
    uint32_t next_stream;
    nghttp2_hd_inflater *inflater;
    struct grpc_outcome outcomes[OUTCOMES];
    struct text unread;
    char input[32768];
};

static void send_all(const struct grpc_client *client, struct scribe *scribe)
{
    struct text bytes = scribe_close(scribe);
    (void)send(client->fd, bytes.bytes, bytes.length, MSG_NOSIGNAL);
    free(scribe->bytes);
}

struct grpc_client *grpc_open(const char *endpoint, const char *token)
{
    struct grpc_client *client = test_allocated(calloc(1, sizeof *client));
    struct scribe preface;

    client->fd = endpoint_connect(endpoint);
    client->token = token;
    client->next_stream = 1;
    client->unread.bytes = client->input;
    assert_true(client->fd >= 0 && nghttp2_hd_inflate_new(&client->inflater) == 0);
    frame_write_preface(scribe_open(&preface), UINT16_MAX);
    send_all(client, &preface);
    return client;
}

void grpc_close(struct grpc_client *client)
{
    close(client->fd);
    nghttp2_hd_inflate_del(client->inflater);
    free(client);
}

void grpc_use_token(struct grpc_client *client, const char *token)
{
    client->token = token;
}

int grpc_socket(const struct grpc_client *client)
{
    return client->fd;
}

static struct grpc_outcome *outcome_of(struct grpc_client *client, uint32_t stream)
{
    return &client->outcomes[stream / 2 % OUTCOMES];
}

uint32_t grpc_send(struct grpc_client *client, const char *path, struct text message)
{
    uint32_t stream = client->next_stream;
    struct scribe frames;

    client->next_stream += 2;
    *outcome_of(client, stream) = (struct grpc_outcome){.stream = stream, .status = GRPC_RESET};
    frame_write_headers(scribe_open(&frames), stream, path, client->token);
    frame_write_message(frames.out, stream, message);
    send_all(client, &frames);
    return stream;
}

uint32_t grpc_send_check(struct grpc_client *client, const char *descriptors, uint32_t hits_addend)
{
    struct scribe request;

    frame_write_request(scribe_open(&request), descriptors, hits_addend);
    uint32_t stream = grpc_send(client, GRPC_RATE_LIMIT_PATH, scribe_close(&request));
    free(request.bytes);
    return stream;
}

void grpc_cancel(struct grpc_client *client, uint32_t stream)
{
    struct scribe reset;

    frame_write(scribe_open(&reset),
                (struct frame){NGHTTP2_RST_STREAM, 0, stream, {"\0\0\0\10", 4}});
    send_all(client, &reset);
}

/* The value of the last field with this number, or 0. */
static int64_t field(struct text message, int wanted, struct text *found)
{
    int64_t value = 0;
    while (message.length > 0) {
        uint64_t number = 0;
        struct text bytes;
        if (frame_take_field(&message, &number, &bytes) != wanted)
            continue;
        value = (int64_t)number;
        if (found != NULL)
            *found = bytes;
    }
    return value;
}

static void read_response(struct text message, struct grpc_outcome *out)
{
    struct text status = {0}, limit = {0}, reset = {0}, header = {0}, key = {0}, value = {0};

    out->code = (int)field(message, 1, NULL);
    for (struct text rest = message; rest.length > 0;) {
        struct text bytes;
        if (frame_take_field(&rest, &(uint64_t){0}, &bytes) != 2)
            continue;
        status = bytes;
        out->statuses++;
        assert_int_equal(field(status, 1, NULL), out->code);
    }
    field(status, 2, &limit);
    field(status, 4, &reset);
    out->amount = field(limit, 1, NULL);
    out->unit = (int)field(limit, 2, NULL);
    out->remaining = field(status, 3, NULL);
    out->reset_sec = field(reset, 1, NULL);
    field(message, 3, &header);
    field(header, 1, &key);
    field(header, 2, &value);
    if (text_equal(key, text_of("retry-after")))
        out->retry_after = text_digits_value(value, INT32_MAX);
}

static void read_headers(struct grpc_client *client, struct text block, struct grpc_outcome *out)
{
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
        nghttp2_nv header;
        ssize_t used = nghttp2_hd_inflate_hd2(client->inflater, &header, &flags,
                                              (const uint8_t *)block.bytes, block.length, 1);
        assert_true(used >= 0);
        block = text_after(block, (size_t)used);
        if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0)
            continue;
        if (strcmp((const char *)header.name, "grpc-status") == 0)
            out->status = (int)strtol((const char *)header.value, NULL, 10);
        if (strcmp((const char *)header.name, "grpc-message") == 0)
            snprintf(out->why, sizeof out->why, "%s", header.value);
    }
    nghttp2_hd_inflate_end_headers(client->inflater);
}

static bool receive_frame(struct grpc_client *client, struct frame *frame)
{
    while (!frame_take(&client->unread, frame)) {
        size_t kept = client->unread.length;
        memmove(client->input, client->unread.bytes, kept);
        ssize_t count = recv(client->fd, client->input + kept, sizeof client->input - kept, 0);
        if (count < 0 && errno == EAGAIN)
            test_abort("no reply came");
        client->unread = (struct text){client->input, kept + (count > 0 ? (size_t)count : 0)};
        if (count <= 0)
            return false;
    }
    return true;
}

struct grpc_outcome grpc_receive(struct grpc_client *client)
{
    for (struct frame frame; receive_frame(client, &frame);) {
        struct grpc_outcome *outcome = outcome_of(client, frame.stream);
        if (frame.type == NGHTTP2_GOAWAY)
            return (struct grpc_outcome){.status = GRPC_GOAWAY};
        if (frame.type == NGHTTP2_DATA)
            read_response(text_after(frame.payload, 5), outcome);
        if (frame.type == NGHTTP2_HEADERS)
            read_headers(client, frame.payload, outcome);
        if ((frame.type == NGHTTP2_HEADERS && (frame.flags & NGHTTP2_FLAG_END_STREAM) != 0) ||
            (frame.type == NGHTTP2_RST_STREAM && outcome->status == GRPC_RESET))
            return *outcome;
    }
    return (struct grpc_outcome){.status = GRPC_CLOSED};
}

struct grpc_outcome grpc_check(struct grpc_client *client, const char *descriptors,
                               uint32_t hits_addend)
{
    (void)grpc_send_check(client, descriptors, hits_addend);
    return grpc_receive(client);
}
