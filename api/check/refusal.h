/* The sentence from which an HBase client learns how long to wait. */
#ifndef API_CHECK_REFUSAL_H
#define API_CHECK_REFUSAL_H

#include "api/json/buffer.h"
#include "quota/model/type.h"

/* Appends, for example, `read size limit exceeded - wait 1min, 5sec, 15ms`. It needs no escaping.
 */
void refusal_write(enum type type, int64_t wait_ms, struct buffer *out);

#endif
