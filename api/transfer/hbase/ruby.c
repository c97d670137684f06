#include "api/transfer/hbase/ruby.h"

#include "api/transfer/hbase/typography.h"

#define DOUBLE_ARROW 0x21d2 /* what word processors make of => */

static bool is_word_letter(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           text_is_digit(letter) || letter == '_';
}

static bool take_hex(struct text *rest, size_t digits, uint32_t *out)
{
    if (rest->length < digits || !text_to_number((struct text){rest->bytes, digits}, 16, out))
        return false;
    *rest = text_after(*rest, digits);
    return true;
}

/* Takes `00e9` or `{1f600}`. */
static bool take_code_point(struct text *rest, uint32_t *out)
{
    if (!text_take(rest, "{"))
        return take_hex(rest, 4, out);
    return take_hex(rest, text_find(*rest, "}"), out) && text_take(rest, "}") && *out <= 0x10ffff;
}

/* Takes what follows a backslash, writes what it stands for and returns that size, or 0. */
static size_t take_escape(struct text *rest, enum glyph quote, char *out)
{
    uint32_t point = 0;
    size_t size = rest->length > 0 ? typography_next(*rest, &point) : 0;

    if (point == '\\' || typography_glyph(point) == quote) {
        *rest = text_after(*rest, size);
        *out = (char)(point == '\\' ? '\\' : quote == GLYPH_SINGLE_QUOTE ? '\'' : '"');
        return 1;
    }
    if (quote == GLYPH_SINGLE_QUOTE) {
        *out = '\\';
        return 1;
    }
    *rest = text_after(*rest, size);
    if (point == 'u')
        return take_code_point(rest, &point) ? text_encode(point, out) : 0;
    if (point == 'x' ? !take_hex(rest, 2, &point) : point != '#' && point != '\'')
        return 0;
    *out = (char)point;
    return 1;
}

static bool is_interpolation(struct text text)
{
    return text_starts_with(text, "#{") || text_starts_with(text, "#$") ||
           text_starts_with(text, "#@");
}

/* Takes a string from after its opening quote. */
static enum quota_status take_string(struct text *rest, enum glyph quote, struct ruby_token *out,
                                     struct quota_error *err)
{
    const struct text start = *rest;
    size_t length = 0;

    while (rest->length > 0 && length < sizeof out->decoded) {
        if (quote == GLYPH_DOUBLE_QUOTE && is_interpolation(*rest))
            return quota_fail(err, QUOTA_INVALID,
                              "quotad does not run Ruby; write the value in place of \"%.*s",
                              TEXT_SHOWN(start));
        uint32_t point = 0;
        char character[4];
        size_t size = typography_next(*rest, &point);
        memcpy(character, rest->bytes, size);
        *rest = text_after(*rest, size);

        /* A curly quote may also be an apostrophe, as in a surname. */
        if (typography_glyph(point) == quote && (point < 0x80 || typography_ends_string(*rest))) {
            out->text = (struct text){out->decoded, length};
            return QUOTA_OK;
        }
        if (point == '\\')
            size = take_escape(rest, quote, character);
        if (size == 0)
            return quota_fail(err, QUOTA_INVALID,
                              "unknown escape in \"%.*s; write a backslash as \\\\",
                              TEXT_SHOWN(start));
        for (size_t i = 0; i < size && length < sizeof out->decoded; i++)
            out->decoded[length++] = character[i];
    }
    if (length == sizeof out->decoded)
        return quota_fail(err, QUOTA_INVALID, "a string is too long; a name has at most %d bytes",
                          NAME_MAX_BYTES);
    return quota_fail(err, QUOTA_INVALID, "a closing quote is missing after \"%.*s\"",
                      TEXT_SHOWN(start));
}

enum quota_status ruby_take_token(struct text *rest, struct ruby_token *out,
                                  struct quota_error *err)
{
    *rest = text_trim(*rest);
    if (rest->length == 0 || rest->bytes[0] == '#') {
        out->kind = RUBY_END;
        out->text = *rest;
        return QUOTA_OK;
    }

    uint32_t point = 0;
    size_t size = typography_next(*rest, &point);
    enum glyph glyph = typography_glyph(point);
    if (glyph == GLYPH_SINGLE_QUOTE || glyph == GLYPH_DOUBLE_QUOTE) {
        out->kind = RUBY_STRING;
        *rest = text_after(*rest, size);
        return take_string(rest, glyph, out, err);
    }

    out->kind = point == DOUBLE_ARROW ? RUBY_ARROW : RUBY_SIGN;
    if (is_word_letter(rest->bytes[0])) {
        out->kind = RUBY_WORD;
        while (size < rest->length && is_word_letter(rest->bytes[size]))
            size++;
    } else if (text_starts_with(*rest, "=>")) {
        out->kind = RUBY_ARROW;
        size = 2;
    }
    out->text = (struct text){rest->bytes, size};
    *rest = text_after(*rest, size);
    return QUOTA_OK;
}

/* Whether the character must be written as \uXXXX. An & could start an HTML entity. */
static bool needs_escape(uint32_t point)
{
    return point == '&' || (point >= 0x80 && typography_glyph(point) != GLYPH_PLAIN);
}

static bool any_needs_escape(struct text name)
{
    while (name.length > 0) {
        uint32_t point = 0;
        name = text_after(name, typography_next(name, &point));
        if (needs_escape(point))
            return true;
    }
    return false;
}

void ruby_write_string(struct buffer *out, struct text name)
{
    /* Only double quotes have \u, and they also give # a meaning. */
    uint32_t quote = any_needs_escape(name) ? '"' : '\'';

    buffer_printf(out, "%c", (int)quote);
    while (name.length > 0) {
        uint32_t point = 0;
        size_t size = typography_next(name, &point);
        if (point == quote || point == '\\' || (point == '#' && quote == '"'))
            buffer_put(out, "\\");
        if (needs_escape(point))
            buffer_printf(out, "\\u%04x", (unsigned)point);
        else
            buffer_append(out, name.bytes, size);
        name = text_after(name, size);
    }
    buffer_printf(out, "%c", (int)quote);
}
