/* jansson's parser, made safe for when memory runs out. */
#ifndef API_JSON_PARSER_H
#define API_JSON_PARSER_H

#include <jansson.h>

#include "quota/base/text.h"

/* Use it in place of json_loadb, which skips a byte that it has no room for and goes on, with
 * another name or number than was sent. Without memory this gives NULL and an error with no text.
 * error may be NULL. */
json_t *parser_load(struct text text, size_t flags, json_error_t *error);

/* Call it once a request's trees are freed. If one was huge, this returns its memory to the system,
 * which the C library would keep for this thread. */
void parser_tidy(void);

#endif
