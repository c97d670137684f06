#include "api/transfer/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#define WINDOWS "WINDOWS-1252"

/* The length of the valid UTF-8 that text starts with. */
static size_t utf8_span(struct text text)
{
    size_t at = 0;
    uint32_t point = 0;
    for (size_t size = 1; at < text.length && size > 0; at += size)
        size = (unsigned char)text.bytes[at] < 0x80 ? 1 : text_decode(text_after(text, at), &point);
    return at;
}

/* The encoding's name for iconv, or NULL for UTF-8. Statistical detectors are no help here: a file
 * of ours is short and nearly all ASCII. */
static const char *name_encoding(struct text body)
{
    /* In UTF-16, each ASCII character has a NUL on the same side. */
    size_t sampled = body.length < 1024 ? body.length : 1024;
    size_t nuls[2] = {0, 0};
    for (size_t i = 0; i < sampled; i++)
        nuls[i % 2] += body.bytes[i] == '\0';
    if (text_starts_with(body, "\xff\xfe") || text_starts_with(body, "\xfe\xff"))
        return body.bytes[0] == '\xff' ? "UTF-16LE" : "UTF-16BE";
    if (nuls[0] + nuls[1] > sampled / 8)
        return nuls[1] > nuls[0] ? "UTF-16LE" : "UTF-16BE";

    /* One valid UTF-8 sequence settles it, so that damaged UTF-8 is refused and not misread. */
    const char *name = NULL;
    uint32_t point = 0;
    for (size_t i = 0; i < body.length; i++) {
        if ((unsigned char)body.bytes[i] < 0x80)
            continue;
        if (text_decode(text_after(body, i), &point) > 0)
            return NULL;
        name = WINDOWS;
    }
    return name;
}

/* Converts as much as is valid, and leaves the rest in *body. It asks for wide characters because
 * glibc makes UTF-8 by way of a buffer of its own, which it would free with the secrets in it. */
static enum quota_status convert(const char *encoding, struct text *body, struct decoded *out,
                                 struct quota_error *err)
{
    iconv_t converter = iconv_open("WCHAR_T", encoding);
    if ((intptr_t)converter == -1)
        return quota_fail(err, QUOTA_SYSTEM, "iconv cannot read %s; save the file as UTF-8",
                          encoding);
    out->text.bytes = out->owned = calloc(3 * body->length + 1, 1);
    wchar_t points[1024];
    for (bool has_more = out->owned != NULL; has_more;) {
        char *end = (char *)points;
        size_t room = sizeof points;
        has_more = iconv(converter, (char **)&body->bytes, &body->length, &end, &room) != 0 &&
                   errno == E2BIG;
        for (size_t i = 0; i < (sizeof points - room) / sizeof *points; i++) {
            out->text.length += text_encode((uint32_t)points[i], out->owned + out->text.length);
            /* One code page differs from the next in its letters, and not in its punctuation. */
            if (points[i] >= 0xc0 && points[i] < 0x2000 && strcmp(encoding, WINDOWS) == 0)
                out->warning = "the file is not UTF-8, so it was read as Windows-1252; check the "
                               "names that have letters outside ASCII";
        }
    }
    explicit_bzero(points, sizeof points);
    iconv_close(converter);
    return out->owned != NULL
               ? QUOTA_OK
               : quota_fail(err, QUOTA_NOMEM, "no memory to convert the file to UTF-8");
}

/* The number of the line on which text ends. */
static size_t last_line(struct text text)
{
    size_t line = 1;
    for (size_t i = 0; i < text.length; i++)
        line += text.bytes[i] == '\r' ||
                (text.bytes[i] == '\n' && (i == 0 || text.bytes[i - 1] != '\r'));
    return line;
}

enum quota_status encoding_decode(struct text body, struct decoded *out, struct quota_error *err)
{
    *out = (struct decoded){0};
    const char *encoding = name_encoding(body);
    if (encoding != NULL) {
        TRY(convert(encoding, &body, out, err));
    } else {
        out->text = (struct text){body.length > 0 ? body.bytes : "", utf8_span(body)};
        body = text_after(body, out->text.length);
    }

    size_t before_nul = strnlen(out->text.bytes, out->text.length);
    if (body.length > 0 || before_nul < out->text.length) {
        quota_describe(err,
                       "line %zu: %s is not %s text; save the file as plain UTF-8, and send it "
                       "with curl --data-binary @FILE",
                       last_line((struct text){out->text.bytes, before_nul}),
                       before_nul < out->text.length ? "a NUL" : "a byte",
                       encoding == NULL                 ? "UTF-8"
                       : strcmp(encoding, WINDOWS) == 0 ? "UTF-8 or Windows-1252"
                                                        : "UTF-16");
        encoding_release(out);
        return QUOTA_INVALID;
    }
    while (text_take(&out->text, "\ufeff"))
        continue;
    return QUOTA_OK;
}

void encoding_release(struct decoded *decoded)
{
    if (decoded->owned != NULL)
        explicit_bzero((char *)decoded->text.bytes, decoded->text.length);
    free(decoded->owned);
    *decoded = (struct decoded){0};
}
