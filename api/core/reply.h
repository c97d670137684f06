/* What a handler answers. A connection keeps one reply and uses it again, so that a check allocates
 * nothing. A zeroed reply is ready for reply_reset. */
#ifndef API_CORE_REPLY_H
#define API_CORE_REPLY_H

#include "api/json/buffer.h"

#define REPLY_MAX_HEADERS 8

struct reply {
    int status;
    const char *content_type; /* a literal; NULL when there is no body */
    struct buffer body;       /* written for HEAD and a 304 too, which get only its length */
    size_t header_count;
    struct {
        const char *name;
        size_t value_at;
    } headers[REPLY_MAX_HEADERS];
    struct buffer header_values;
};

/* Starts afresh: 200, JSON, no headers and an empty body. */
void reply_reset(struct reply *reply);

/* Frees what the reply owns and zeroes it. */
void reply_clear(struct reply *reply);

/* Makes it a 204. */
void reply_no_content(struct reply *reply);

/* Opens the JSON object in the body, or a new one, so that more members can join it. */
void reply_reopen(struct reply *reply);

/* Adds a header. The name is a literal that it does not have yet, and the value must hold no
 * control characters. */
__attribute__((format(printf, 3, 4))) void reply_header(struct reply *reply, const char *name,
                                                        const char *format, ...);

/* The same without a format, which is faster: append the value to the buffer that the first gives.
 */
struct buffer *reply_header_begin(struct reply *reply, const char *name);
void reply_header_end(struct reply *reply);

const char *reply_header_value(const struct reply *reply, size_t index);

#endif
