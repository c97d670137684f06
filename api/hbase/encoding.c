#include "api/hbase/encoding.h"

#include <stdlib.h>

/* Reads one character and returns its size, or 0 if the bytes are not one. */
typedef size_t decode_fn(struct text bytes, uint32_t *point);

struct encoding {
    const char *name;
    struct text mark;
    decode_fn *decode;
};

static uint32_t utf16_unit(const char *bytes, bool big_endian)
{
    uint32_t first = (unsigned char)bytes[0];
    uint32_t second = (unsigned char)bytes[1];
    return big_endian ? first << 8 | second : second << 8 | first;
}

static size_t decode_utf16(struct text bytes, bool big_endian, uint32_t *point)
{
    if (bytes.length < 2)
        return 0;
    uint32_t high = utf16_unit(bytes.bytes, big_endian);
    if (high < 0xd800 || high > 0xdfff) {
        *point = high;
        return 2;
    }
    uint32_t low = bytes.length < 4 ? 0 : utf16_unit(bytes.bytes + 2, big_endian);
    if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return 0;
    *point = 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
    return 4;
}

static size_t decode_utf16_le(struct text bytes, uint32_t *point)
{
    return decode_utf16(bytes, false, point);
}

static size_t decode_utf16_be(struct text bytes, uint32_t *point)
{
    return decode_utf16(bytes, true, point);
}

static size_t decode_windows(struct text bytes, uint32_t *point)
{
    /* Bytes 0x80 to 0x9f, where it differs from Latin-1. 0 marks one that is not assigned. */
    static const uint16_t extras[32] = {
        0x20ac, 0,      0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0,      0x017d, 0,      0,      0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0,      0x017e, 0x0178};
    unsigned char byte = (unsigned char)bytes.bytes[0];
    bool is_extra = byte >= 0x80 && byte <= 0x9f;

    *point = is_extra ? extras[byte - 0x80] : byte;
    return is_extra && *point == 0 ? 0 : 1;
}

static const struct encoding utf8 = {"UTF-8", {"\xef\xbb\xbf", 3}, text_decode};
static const struct encoding utf16_le = {"UTF-16", {"\xff\xfe", 2}, decode_utf16_le};
static const struct encoding utf16_be = {"UTF-16", {"\xfe\xff", 2}, decode_utf16_be};
static const struct encoding windows = {"UTF-8 or Windows-1252", {"", 0}, decode_windows};

static bool has_mark(struct text body, const struct encoding *encoding)
{
    return encoding->mark.length > 0 && text_starts_with(body, encoding->mark.bytes);
}

/* Our formats are mostly ASCII, so in UTF-16 most pairs have a NUL, always on the same side. */
static const struct encoding *sniff_utf16(struct text body)
{
    size_t sampled = body.length < 1024 ? body.length : 1024;
    size_t nuls[2] = {0, 0};
    for (size_t i = 0; i < sampled; i++)
        nuls[i % 2] += body.bytes[i] == '\0';
    if (nuls[0] + nuls[1] <= sampled / 8)
        return NULL;
    return nuls[1] > nuls[0] ? &utf16_le : &utf16_be;
}

/* One valid UTF-8 sequence settles it, so that damaged UTF-8 is refused and not misread. */
static const struct encoding *sniff_bytes(struct text body)
{
    bool is_ascii = true;
    for (size_t i = 0; i < body.length; i++) {
        uint32_t point = 0;
        if ((unsigned char)body.bytes[i] < 0x80)
            continue;
        if (text_decode(text_after(body, i), &point) > 0)
            return &utf8;
        is_ascii = false;
    }
    return is_ascii ? &utf8 : &windows;
}

static const struct encoding *detect(struct text body)
{
    if (has_mark(body, &utf8))
        return &utf8;
    if (has_mark(body, &utf16_le))
        return &utf16_le;
    if (has_mark(body, &utf16_be))
        return &utf16_be;
    const struct encoding *encoding = sniff_utf16(body);
    return encoding != NULL ? encoding : sniff_bytes(body);
}

struct survey {
    size_t utf8_length;
    bool has_letters; /* past ASCII; one code page differs from the next in these */
};

static enum quota_status survey_body(struct text body, const struct encoding *encoding,
                                     struct survey *out, struct quota_error *err)
{
    size_t line = 1;
    uint32_t previous = 0;
    while (body.length > 0) {
        uint32_t point = 0;
        size_t size = encoding->decode(body, &point);
        if (size == 0 || point == 0)
            return quota_fail(err, QUOTA_INVALID,
                              "line %zu: %s is not %s text; save the file as plain UTF-8, and "
                              "send it with curl --data-binary @FILE",
                              line, size == 0 ? "a byte" : "a NUL", encoding->name);
        char encoded[4];
        out->utf8_length += point < 0x80 ? 1 : text_encode(point, encoded);
        out->has_letters |= point >= 0xc0 && point < 0x2000;
        line += point == '\r' || (point == '\n' && previous != '\r');
        previous = point;
        body = text_after(body, size);
    }
    return QUOTA_OK;
}

static void convert(struct text body, const struct encoding *encoding, char *out)
{
    while (body.length > 0) {
        uint32_t point = 0;
        body = text_after(body, encoding->decode(body, &point));
        out += text_encode(point, out);
    }
}

enum quota_status encoding_decode(struct text body, struct decoded *out, struct quota_error *err)
{
    *out = (struct decoded){0};
    const struct encoding *encoding = detect(body);
    while (has_mark(body, encoding))
        body = text_after(body, encoding->mark.length);

    struct survey survey = {0};
    enum quota_status status = survey_body(body, encoding, &survey, err);
    if (status != QUOTA_OK)
        return status;
    if (encoding == &utf8) {
        out->text = body.length > 0 ? body : text_of("");
        return QUOTA_OK;
    }

    out->owned = malloc(survey.utf8_length + 1);
    if (out->owned == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to convert the file to UTF-8");
    convert(body, encoding, out->owned);
    out->text = (struct text){out->owned, survey.utf8_length};
    if (encoding == &windows && survey.has_letters)
        out->warning = "the file is not UTF-8, so it was read as Windows-1252; check the names "
                       "that have letters outside ASCII";
    return QUOTA_OK;
}

void encoding_release(struct decoded *decoded)
{
    free(decoded->owned);
    *decoded = (struct decoded){0};
}
