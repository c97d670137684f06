#include "api/resp/reply.h"

#include "api/check/ticket_text.h"

static inline void write_number(struct buffer *out, const char *mark, int64_t value)
{
    buffer_put(out, mark);
    buffer_integer(out, value);
    buffer_put(out, "\r\n");
}

/* A message has no control characters, so a caller's text in it cannot end the line. */
void resp_write_error(struct resp_writer *writer, const char *code, const struct quota_error *err)
{
    buffer_printf(writer->out, "-%s %s\r\n", code, err->message);
}

void resp_write_status(struct resp_writer *writer, const char *status)
{
    buffer_put(writer->out, "+");
    buffer_put(writer->out, status);
    buffer_put(writer->out, "\r\n");
}

void resp_write_integer(struct resp_writer *writer, int64_t value)
{
    write_number(writer->out, ":", value);
}

void resp_write_text(struct resp_writer *writer, struct text text)
{
    write_number(writer->out, "$", (int64_t)text.length);
    buffer_append(writer->out, text.bytes, text.length);
    buffer_put(writer->out, "\r\n");
}

void resp_write_nil(struct resp_writer *writer)
{
    if (writer->version == 2)
        buffer_put(writer->out, "$-1\r\n");
    else
        buffer_put(writer->out, "_\r\n");
}

void resp_write_array(struct resp_writer *writer, size_t count)
{
    write_number(writer->out, "*", (int64_t)count);
}

void resp_write_map(struct resp_writer *writer, size_t pairs)
{
    if (writer->version == 2)
        resp_write_array(writer, 2 * pairs);
    else
        write_number(writer->out, "%", (int64_t)pairs);
}

static inline void write_integer_if(struct resp_writer *writer, bool applies, int64_t value)
{
    if (applies)
        resp_write_integer(writer, value);
    else
        resp_write_nil(writer);
}

__attribute__((flatten)) void resp_write_decision(struct resp_writer *writer,
                                                  const struct decision *decision)
{
    bool is_allowed = decision->reason == REASON_NONE;
    char ticket[TICKET_TEXT_BYTES];

    if (is_allowed) {
        write_number(writer->out, "*7\r\n:1\r\n:", decision->delay_ms);
    } else {
        buffer_put(writer->out, "*7\r\n:0\r\n");
        write_integer_if(writer, decision->retry_after_ms > 0, decision->retry_after_ms);
    }
    write_integer_if(writer, decision->limit.present, decision->limit.remaining);
    write_integer_if(writer, decision->limit.present, decision->limit.amount);
    if (is_allowed)
        resp_write_nil(writer);
    else
        resp_write_text(writer, text_of(check_reason_names[decision->reason]));
    if (decision->has_ticket)
        resp_write_text(writer, ticket_text_spell(&decision->ticket, ticket));
    else
        resp_write_nil(writer);
    write_integer_if(writer, decision->granted > 0, decision->granted);
}

void resp_write_settlement(struct resp_writer *writer, const struct settlement *settlement)
{
    resp_write_array(writer, 2);
    resp_write_integer(writer, settlement->settled);
    resp_write_integer(writer, settlement->retry_after_ms);
}
