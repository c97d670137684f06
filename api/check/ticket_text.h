/* A ticket as callers hold it. They treat it as opaque, so the spelling may change. */
#ifndef API_CHECK_TICKET_TEXT_H
#define API_CHECK_TICKET_TEXT_H

#include "api/json/buffer.h"
#include "quota/model/check.h"

#define TICKET_TEXT_BYTES ((size_t)2 * TICKET_ID_BYTES)

/* Writes it with no NUL, and returns what it wrote. */
struct text ticket_text_spell(const struct ticket_id *ticket, char out[TICKET_TEXT_BYTES]);

/* Appends it as a JSON string. */
void ticket_text_write(const struct ticket_id *ticket, struct buffer *out);

/* Text that is no ticket's gives the id of zeros, which is unknown like any other. */
void ticket_text_read(struct text text, struct ticket_id *out);

#endif
