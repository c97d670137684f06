#include "tests/support/grpc_frames.h"

#include <arpa/inet.h>

#include "tests/support/test.h"

#define MAX_FRAME_BYTES 16384

FILE *scribe_open(struct scribe *scribe)
{
    return scribe->out = test_allocated(open_memstream(&scribe->bytes, &scribe->length));
}

struct text scribe_close(struct scribe *scribe)
{
    assert_int_equal(fclose(scribe->out), 0);
    return (struct text){scribe->bytes, scribe->length};
}

static void write_big_endian(FILE *out, size_t value, int bytes)
{
    while (bytes-- > 0)
        fputc((int)(value >> 8 * bytes & 255), out);
}

void frame_write(FILE *out, struct frame frame)
{
    write_big_endian(out, frame.payload.length, 3);
    fputc(frame.type, out);
    fputc(frame.flags, out);
    write_big_endian(out, frame.stream, 4);
    if (frame.payload.length > 0)
        fwrite(frame.payload.bytes, 1, frame.payload.length, out);
}

bool frame_take(struct text *input, struct frame *out)
{
    const unsigned char *head = (const unsigned char *)input->bytes;
    if (input->length < FRAME_HEAD_BYTES)
        return false;
    size_t length = (size_t)head[0] << 16 | (size_t)head[1] << 8 | head[2];
    if (input->length < FRAME_HEAD_BYTES + length)
        return false;

    uint32_t stream = 0;
    memcpy(&stream, head + 5, sizeof stream);
    *out =
        (struct frame){head[3], head[4], ntohl(stream), {input->bytes + FRAME_HEAD_BYTES, length}};
    *input = text_after(*input, FRAME_HEAD_BYTES + length);
    return true;
}

void frame_write_preface(FILE *out, uint32_t stream_window)
{
    char setting[6] = {0, NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE};

    memcpy(setting + 2, &(uint32_t){htonl(stream_window)}, 4);
    fputs(NGHTTP2_CLIENT_MAGIC, out);
    frame_write(out, (struct frame){NGHTTP2_SETTINGS, .payload = {setting, sizeof setting}});
    frame_write(out, (struct frame){NGHTTP2_WINDOW_UPDATE, .payload = {"\x7f\0\0\0", 4}});
    frame_write(out, (struct frame){NGHTTP2_SETTINGS, .flags = NGHTTP2_FLAG_ACK});
}

static void write_varint(FILE *out, uint64_t value)
{
    for (; value >= 128; value >>= 7)
        fputc((int)(value & 127) | 128, out);
    fputc((int)value, out);
}

static void write_header(FILE *out, const char *name, const char *prefix, const char *value)
{
    size_t length = strlen(prefix) + strlen(value);

    fprintf(out, "\x40%c%s%c", (int)strlen(name), name, length < 127 ? (int)length : 127);
    if (length >= 127)
        write_varint(out, length - 127);
    fprintf(out, "%s%s", prefix, value);
}

/* In frames of the size that every server takes. `last_flag` is for the last of them. */
static void write_pieces(FILE *out, struct frame frame, int later_type, int last_flag)
{
    for (struct text rest = frame.payload; rest.length > 0; frame.type = later_type) {
        frame.payload = (struct text){rest.bytes, rest.length < MAX_FRAME_BYTES ? rest.length
                                                                                : MAX_FRAME_BYTES};
        rest = text_after(rest, frame.payload.length);
        frame.flags = rest.length == 0 ? last_flag : 0;
        frame_write(out, frame);
    }
}

void frame_write_headers(FILE *out, uint32_t stream, const char *path, const char *token)
{
    struct scribe block;

    fputs("\x83\x86", scribe_open(&block)); /* POST and http, from the static table */
    write_header(block.out, ":path", "", path);
    write_header(block.out, ":authority", "", "localhost");
    write_header(block.out, "te", "", "trailers");
    write_header(block.out, "content-type", "", "application/grpc");
    if (token != NULL)
        write_header(block.out, "authorization", "Bearer ", token);
    write_pieces(out, (struct frame){NGHTTP2_HEADERS, 0, stream, scribe_close(&block)},
                 NGHTTP2_CONTINUATION, NGHTTP2_FLAG_END_HEADERS);
    free(block.bytes);
}

void frame_write_message(FILE *out, uint32_t stream, struct text message)
{
    struct scribe data;

    write_big_endian(scribe_open(&data), message.length, 5);
    fwrite(message.bytes, 1, message.length, data.out);
    write_pieces(out, (struct frame){NGHTTP2_DATA, 0, stream, scribe_close(&data)}, NGHTTP2_DATA,
                 NGHTTP2_FLAG_END_STREAM);
    free(data.bytes);
}

static void write_bytes_field(FILE *out, int field, struct text bytes)
{
    fputc(field << 3 | 2, out);
    write_varint(out, bytes.length);
    fwrite(bytes.bytes, 1, bytes.length, out);
}

static void write_entry(FILE *out, struct text value)
{
    struct text key = text_take_until(&value, "=");
    bool is_count = text_equal(key, text_of("#"));
    struct scribe entry;

    scribe_open(&entry);
    if (is_count) {
        fputc(1 << 3, entry.out);
        write_varint(entry.out, strtoull(value.bytes, NULL, 10));
    } else {
        write_bytes_field(entry.out, 1, key);
        write_bytes_field(entry.out, 2, value);
    }
    write_bytes_field(out, is_count ? 3 : 1, scribe_close(&entry));
    free(entry.bytes);
}

void frame_write_request(FILE *out, const char *descriptors, uint32_t hits_addend)
{
    write_bytes_field(out, 1, text_of("edge"));
    for (struct text rest = text_of(descriptors); rest.length > 0;) {
        struct scribe descriptor;
        scribe_open(&descriptor);
        for (struct text entries = text_take_until(&rest, ";"); entries.length > 0;)
            write_entry(descriptor.out, text_take_until(&entries, ","));
        write_bytes_field(out, 2, scribe_close(&descriptor));
        free(descriptor.bytes);
    }
    if (hits_addend > 0) {
        fputc(3 << 3, out);
        write_varint(out, hits_addend);
    }
}

static uint64_t take_varint(struct text *message)
{
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
        assert_true(message->length > 0 && shift < 64);
        unsigned char byte = (unsigned char)message->bytes[0];
        *message = text_after(*message, 1);
        value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return value;
    }
}

int frame_take_field(struct text *message, uint64_t *number, struct text *bytes)
{
    uint64_t tag = take_varint(message);

    *number = take_varint(message);
    *bytes = (struct text){message->bytes, tag % 8 == 2 ? *number : 0};
    assert_true((tag % 8 == 0 || tag % 8 == 2) && bytes->length <= message->length);
    *message = text_after(*message, bytes->length);
    return (int)(tag >> 3);
}
