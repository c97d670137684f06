/* What the engine decided, as JSON. Each function appends members to an object that the caller has
 * just opened, and leaves it open. */
#ifndef API_CHECK_ANSWER_H
#define API_CHECK_ANSWER_H

#include "api/json/buffer.h"
#include "quota/model/check.h"

void answer_check(const struct check *check, const struct decision *decision, struct buffer *out);

void answer_settle(const struct settlement *settlement, struct buffer *out);

/* The members of an answer's `limit`. The check's names spell the subject. */
void answer_quote(const struct check *check, const struct quote *quote, struct buffer *out);

/* Appends the sentence from which an HBase client learns how long to wait, such as `read size limit
 * exceeded - wait 1min, 5sec, 15ms`. It needs no escaping. */
void answer_message(enum type type, int64_t wait_ms, struct buffer *out);

/* Adds `reduced` after other members. */
void answer_reduced(const char *signal, int64_t value, struct buffer *out);

#endif
