/* Reading a command of RESP, the protocol of Redis: an array of bulk strings, as clients send it,
 * or a line of words, as a person types it. */
#ifndef API_RESP_COMMAND_H
#define API_RESP_COMMAND_H

#include "api/check/form.h"

#define RESP_MAX_WORDS 1024
#define RESP_MAX_LINE_BYTES ((size_t)4096)

struct resp_command {
    size_t size;  /* in bytes; 0 if the command has not all come yet */
    size_t count; /* 0 for an empty line or array, which gets no reply */
    struct text words[RESP_MAX_WORDS];
};

/* Reads the command at the start of the input, which the words borrow from. It fails as soon as the
 * input cannot be a command of at most so many bytes, and nothing after that can be trusted. The
 * first line of an HTTP request or of a TLS handshake fails, so a web page can run no command. */
enum quota_status resp_read_command(struct text input, size_t most_bytes, struct resp_command *out,
                                    struct quota_error *err);

/* Fills and prepares an item from the value of its first field, and pairs of a name and a value. A
 * reply has no place to list unknown fields, so those are errors. */
enum quota_status resp_read_item(const struct form *form, const struct text *words, size_t count,
                                 void *item, struct quota_error *err);

#endif
