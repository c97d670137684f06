/* Writing replies in RESP. Its versions 2 and 3 differ, for us, only in nil and in maps. */
#ifndef API_RESP_REPLY_H
#define API_RESP_REPLY_H

#include "api/json/buffer.h"
#include "quota/model/check.h"

struct resp_writer {
    struct buffer *out;
    int version;
};

/* `code` is the first word, by which clients tell errors apart, such as ERR or NOAUTH. */
void resp_write_error(struct resp_writer *writer, const char *code, const struct quota_error *err);

void resp_write_status(struct resp_writer *writer, const char *status);
void resp_write_integer(struct resp_writer *writer, int64_t value);
void resp_write_text(struct resp_writer *writer, struct text text);
void resp_write_nil(struct resp_writer *writer);

/* Each is followed by its items, or by a key and a value for each pair. */
void resp_write_array(struct resp_writer *writer, size_t count);
void resp_write_map(struct resp_writer *writer, size_t pairs);

/* [allowed, wait_ms, remaining, amount, reason, ticket, granted] */
void resp_write_decision(struct resp_writer *writer, const struct decision *decision);

/* [settled, wait_ms] */
void resp_write_settlement(struct resp_writer *writer, const struct settlement *settlement);

#endif
