/* The little Ruby that the HBase shell's quota commands need: tokens in, and strings out. */
#ifndef API_TRANSFER_HBASE_RUBY_H
#define API_TRANSFER_HBASE_RUBY_H

#include "api/json/buffer.h"
#include "quota/model/subject.h"

enum ruby_kind {
    RUBY_END, /* of the line; a comment counts as that */
    RUBY_WORD,
    RUBY_STRING,
    RUBY_ARROW,
    RUBY_SIGN, /* any other single character */
};

struct ruby_token {
    enum ruby_kind kind;
    struct text text; /* borrows the line, or for a string `decoded` */
    char decoded[NAME_SIZE];
};

/* Takes the next token from the rest of a cleaned line. Quotes may be curly. */
enum quota_status ruby_take_token(struct text *rest, struct ruby_token *out,
                                  struct quota_error *err);

/* Writes a literal that both Ruby and ruby_take_token read back as the name. Characters that an
 * editor or our own cleaning might alter are escaped. */
void ruby_write_string(struct buffer *out, struct text name);

#endif
