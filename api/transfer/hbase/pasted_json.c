#include "api/transfer/hbase/pasted_json.h"

#include <stdlib.h>

#include "api/transfer/hbase/markup.h"
#include "api/transfer/hbase/typography.h"

static bool is_blank(uint32_t point)
{
    enum glyph glyph = typography_glyph(point);
    return point == ' ' || point == '\r' || point == '\n' || glyph == GLYPH_SPACE ||
           glyph == GLYPH_INVISIBLE || glyph == GLYPH_JOINER;
}

static struct text skip_blanks(struct text text)
{
    while (text.length > 0) {
        uint32_t point = 0;
        size_t size = typography_next(text, &point);
        if (!is_blank(point))
            break;
        text = text_after(text, size);
    }
    return text;
}

/* What is between the code fences, from the line ending of the first; or all of the text. */
static struct text inside_fences(struct text text)
{
    struct text rest = skip_blanks(text);
    if (rest.length == 0)
        return text;
    struct text first = typography_take_line(&rest);
    if (!markup_is_fence(text_trim(first)))
        return text;

    struct text inside = text_after(text, (size_t)(first.bytes + first.length - text.bytes));
    size_t last = inside.length;
    while (last > 0 && is_blank((unsigned char)inside.bytes[last - 1]))
        last--;
    while (last > 0 && inside.bytes[last - 1] != '\n' && inside.bytes[last - 1] != '\r')
        last--;
    if (markup_is_fence(text_trim(text_after(inside, last))))
        inside.length = last;
    return inside;
}

bool pasted_json_detect(struct text text)
{
    text = skip_blanks(inside_fences(text));
    /* A bracket alone may also start a prompt such as `[ops@host ~]$`, or a table of TOML. */
    bool is_list = text_starts_with(text, "[");
    if (is_list)
        text = skip_blanks(text_after(text, 1));
    return text_starts_with(text, "{") || (is_list && text_starts_with(text, "]"));
}

static bool is_ascii(struct text text)
{
    for (size_t i = 0; i < text.length; i++) {
        if ((unsigned char)text.bytes[i] >= 0x80)
            return false;
    }
    return true;
}

/* Copies a string, from after its opening quote. One that a straight quote opened is plain JSON,
 * and any curly quote in it is part of a name. */
static char *copy_string(struct text *rest, bool is_curly, char *out)
{
    bool is_escaped = false;
    *out++ = '"';
    while (rest->length > 0) {
        uint32_t point = 0;
        size_t size = typography_next(*rest, &point);
        struct text character = {rest->bytes, size};
        *rest = text_after(*rest, size);

        bool is_quote =
            point == '"' || (is_curly && typography_glyph(point) == GLYPH_DOUBLE_QUOTE &&
                             (is_escaped || typography_ends_string(*rest)));
        if (is_quote)
            character = text_of("\"");
        out = mempcpy(out, character.bytes, character.length);
        if (is_quote && !is_escaped)
            break;
        is_escaped = point == '\\' && !is_escaped;
    }
    return out;
}

/* Never writes more than it reads. */
static char *straighten(struct text rest, char *out)
{
    while (rest.length > 0) {
        uint32_t point = 0;
        struct text character = {rest.bytes, typography_next(rest, &point)};
        rest = text_after(rest, character.length);
        if (typography_glyph(point) == GLYPH_DOUBLE_QUOTE)
            out = copy_string(&rest, point != '"', out);
        else if (point >= 0x80 && is_blank(point))
            *out++ = ' ';
        else
            out = mempcpy(out, character.bytes, character.length);
    }
    return out;
}

enum quota_status pasted_json_repair(struct text text, struct decoded *out, struct quota_error *err)
{
    struct text inside = inside_fences(text);
    *out = (struct decoded){0};
    if (inside.length == text.length && is_ascii(text)) {
        out->text = text;
        return QUOTA_OK;
    }

    out->owned = malloc(text.length + 1);
    if (out->owned == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to read the file");
    char *end = out->owned;
    for (const char *before = text.bytes; before < inside.bytes; before++) {
        if (*before == '\n' || *before == '\r')
            *end++ = *before;
    }
    end = straighten(inside, end);
    out->text = (struct text){out->owned, (size_t)(end - out->owned)};
    return QUOTA_OK;
}
