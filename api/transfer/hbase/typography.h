/* What word processors, web pages and terminals do to plain text, and how to undo it. */
#ifndef API_TRANSFER_HBASE_TYPOGRAPHY_H
#define API_TRANSFER_HBASE_TYPOGRAPHY_H

#include "quota/base/text.h"

#define TYPOGRAPHY_LINE_SIZE 16384
#define TYPOGRAPHY_TAB_STOP 8

enum glyph {
    GLYPH_PLAIN,
    GLYPH_SPACE,     /* any but the ASCII one */
    GLYPH_INVISIBLE, /* takes no room and means nothing */
    GLYPH_JOINER,    /* invisible too, but part of the spelling in some scripts */
    GLYPH_SINGLE_QUOTE,
    GLYPH_DOUBLE_QUOTE,
};

enum glyph typography_glyph(uint32_t point);

/* Reads the first character of text that is not empty. A stray byte counts as one. */
size_t typography_next(struct text text, uint32_t *point);

/* Whether a quote with this after it ends a string, rather than standing inside a name. */
bool typography_ends_string(struct text after);

/* Takes a line, which may end in LF, CRLF or CR, from text that is not empty. */
struct text typography_take_line(struct text *rest);

struct clean_line {
    char bytes[TYPOGRAPHY_LINE_SIZE + TYPOGRAPHY_TAB_STOP]; /* with room for one more tab */
    size_t length;
    bool altered_quoted; /* a character between quotes was dropped or became a space */
};

/* Drops colour codes and invisible characters, and makes plain spaces of tabs and odd spaces, with
 * every other character left in the column where it was seen. Quotes stay as they are. With
 * is_html, entities are decoded first. Fails only if the line does not fit. */
bool typography_clean(struct text line, bool is_html, struct clean_line *out);

#endif
