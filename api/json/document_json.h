/* The quota document as replies give it: always in its long form. */
#ifndef API_JSON_DOCUMENT_JSON_H
#define API_JSON_DOCUMENT_JSON_H

#include "api/json/buffer.h"
#include "quota/model/document.h"

/* Appends the members, all but `revision`, to an object that is open. */
void document_json_write(struct buffer *out, const struct document *document);

/* The same, without a `burst` that equals `amount`. People edit exports, and such a burst would
 * stay behind when they change the amount. */
void document_json_export(struct buffer *out, const struct document *document);

/* Appends a limit's members after `amount` and `per` to an object that is open. */
void document_json_write_terms(struct buffer *out, const struct limit *limit);

#endif
