#include "api/transfer/hbase/typography.h"

#include "quota/base/status.h"

#define ESCAPE '\x1b'

enum glyph typography_glyph(uint32_t point)
{
    static const struct {
        uint32_t first, last;
        enum glyph glyph;
    } ranges[] = {
        {'\t', '\t', GLYPH_SPACE},
        {'\v', '\f', GLYPH_SPACE},
        {0x001a, 0x001a, GLYPH_INVISIBLE}, /* how DOS ends a file */
        {'"', '"', GLYPH_DOUBLE_QUOTE},
        {'\'', '\'', GLYPH_SINGLE_QUOTE},
        {0x00a0, 0x00a0, GLYPH_SPACE},
        {0x00ab, 0x00ab, GLYPH_DOUBLE_QUOTE},
        {0x00ad, 0x00ad, GLYPH_INVISIBLE}, /* soft hyphen */
        {0x00bb, 0x00bb, GLYPH_DOUBLE_QUOTE},
        {0x2000, 0x200a, GLYPH_SPACE},
        {0x200b, 0x200b, GLYPH_INVISIBLE},
        {0x200c, 0x200d, GLYPH_JOINER},
        {0x200e, 0x200f, GLYPH_INVISIBLE}, /* these and the two ranges below set a direction */
        {0x2018, 0x201b, GLYPH_SINGLE_QUOTE},
        {0x201c, 0x201f, GLYPH_DOUBLE_QUOTE},
        {0x202a, 0x202e, GLYPH_INVISIBLE},
        {0x202f, 0x202f, GLYPH_SPACE},
        {0x205f, 0x205f, GLYPH_SPACE},
        {0x2060, 0x2069, GLYPH_INVISIBLE},
        {0x3000, 0x3000, GLYPH_SPACE},
        {0xfeff, 0xfeff, GLYPH_INVISIBLE},
    };

    if (point > '\'' && point < 0xa0)
        return GLYPH_PLAIN;
    for (size_t i = 0; i < COUNT_OF(ranges) && point >= ranges[i].first; i++) {
        if (point <= ranges[i].last)
            return ranges[i].glyph;
    }
    return GLYPH_PLAIN;
}

size_t typography_next(struct text text, uint32_t *point)
{
    *point = (unsigned char)text.bytes[0];
    size_t size = *point < 0x80 ? 1 : text_decode(text, point);
    return size > 0 ? size : 1;
}

bool typography_ends_string(struct text after)
{
    while (after.length > 0) {
        uint32_t point = 0;
        after = text_after(after, typography_next(after, &point));
        enum glyph glyph = typography_glyph(point);
        if (point != ' ' && glyph != GLYPH_SPACE && glyph != GLYPH_INVISIBLE)
            return point > 0 && point < 0x80 && strchr(",:;=#)]}\r\n", (int)point) != NULL;
    }
    return true;
}

struct text typography_take_line(struct text *rest)
{
    size_t length = 0;
    while (length < rest->length && rest->bytes[length] != '\n' && rest->bytes[length] != '\r')
        length++;
    struct text line = {rest->bytes, length};

    *rest = text_after(*rest, length);
    /* CR CR LF is a CRLF that was converted twice. */
    if (!text_take(rest, "\r\r\n")) {
        text_take(rest, "\r");
        text_take(rest, "\n");
    }
    return line;
}

/* The size of the terminal control sequence that starts text, or 0. */
static size_t control_sequence_size(struct text text)
{
    if (text.length < 2 || text.bytes[0] != ESCAPE)
        return 0;
    if (text.bytes[1] == ']') { /* a window title, which ends with the BEL character */
        size_t end = text_find(text, "\a");
        return end < text.length ? end + 1 : 0;
    }
    bool has_parameters = text.bytes[1] == '[';
    char last_inner = has_parameters ? '?' : '/';
    size_t size = has_parameters ? 2 : 1;
    while (size < text.length && text.bytes[size] >= ' ' && text.bytes[size] <= last_inner)
        size++;
    return size < text.length && text.bytes[size] >= '0' && text.bytes[size] <= '~' ? size + 1 : 0;
}

static bool read_entity_name(struct text name, uint32_t *point)
{
    static const struct {
        const char *name;
        uint32_t point;
    } entities[] = {{"gt", '>'},       {"lt", '<'},      {"amp", '&'},      {"quot", '"'},
                    {"apos", '\''},    {"nbsp", ' '},    {"lsquo", 0x2018}, {"rsquo", 0x2019},
                    {"ldquo", 0x201c}, {"rdquo", 0x201d}};

    if (text_take(&name, "#")) {
        bool is_hex = text_take(&name, "x") || text_take(&name, "X");
        return text_to_number(name, is_hex ? 16 : 10, point) && *point >= ' ' && *point <= 0x10ffff;
    }
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        if (text_is_word(name, entities[i].name)) {
            *point = entities[i].point;
            return true;
        }
    }
    return false;
}

static size_t next_character(struct text text, bool is_html, uint32_t *point)
{
    if (is_html && text.bytes[0] == '&') {
        size_t longest = sizeof "&#x10ffff;";
        struct text start = {text.bytes, text.length < longest ? text.length : longest};
        size_t end = text_find(start, ";");
        if (end < start.length && read_entity_name((struct text){text.bytes + 1, end - 1}, point))
            return end + 1;
    }
    return typography_next(text, point);
}

/* How many times the character shows: a tab becomes several spaces, and some vanish. */
static size_t width_of(uint32_t point, enum glyph glyph, uint32_t previous, size_t column)
{
    if (point == '\t')
        return TYPOGRAPHY_TAB_STOP - column % TYPOGRAPHY_TAB_STOP;
    if (glyph == GLYPH_JOINER)
        return previous >= 0x80 && typography_glyph(previous) == GLYPH_PLAIN ? 1 : 0;
    return glyph == GLYPH_INVISIBLE ? 0 : 1;
}

bool typography_clean(struct text line, bool is_html, struct clean_line *out)
{
    size_t column = 0;
    uint32_t previous = 0;
    bool is_quoted = false;

    out->length = 0;
    out->altered_quoted = false;
    while (line.length > 0) {
        size_t skipped = control_sequence_size(line);
        if (skipped > 0) {
            line = text_after(line, skipped);
            continue;
        }
        uint32_t point = 0;
        line = text_after(line, next_character(line, is_html, &point));
        enum glyph glyph = typography_glyph(point);
        size_t width = width_of(point, glyph, previous, column);
        is_quoted ^= glyph == GLYPH_SINGLE_QUOTE || glyph == GLYPH_DOUBLE_QUOTE;
        out->altered_quoted |= is_quoted && (width == 0 || glyph == GLYPH_SPACE);
        for (size_t i = 0; i < width; i++)
            out->length +=
                text_encode(glyph == GLYPH_SPACE ? ' ' : point, out->bytes + out->length);
        if (out->length > TYPOGRAPHY_LINE_SIZE)
            return false;
        column += width;
        previous = point;
    }
    return true;
}
