#include "api/core/reply.h"

#include <assert.h>

void reply_reset(struct reply *reply)
{
    reply->status = 200;
    reply->content_type = "application/json";
    reply->header_count = 0;
    buffer_reset(&reply->body);
    buffer_reset(&reply->header_values);
}

void reply_clear(struct reply *reply)
{
    buffer_clear(&reply->body);
    buffer_clear(&reply->header_values);
    *reply = (struct reply){0};
}

void reply_no_content(struct reply *reply)
{
    reply->status = 204;
    reply->content_type = NULL;
    buffer_reset(&reply->body);
}

struct buffer *reply_header_begin(struct reply *reply, const char *name)
{
    assert(reply->header_count < REPLY_MAX_HEADERS);
    reply->headers[reply->header_count].name = name;
    reply->headers[reply->header_count].value_at = reply->header_values.length;
    return &reply->header_values;
}

void reply_header_end(struct reply *reply)
{
    buffer_append(&reply->header_values, "", 1);
    if (reply->header_values.failed)
        reply->body.failed = true;
    else
        reply->header_count++;
}

void reply_header(struct reply *reply, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(reply_header_begin(reply, name), format, arguments);
    va_end(arguments);
    reply_header_end(reply);
}

const char *reply_header_value(const struct reply *reply, size_t index)
{
    return reply->header_values.bytes + reply->headers[index].value_at;
}

void reply_reopen(struct reply *reply)
{
    struct text object = text_trim(buffer_text(&reply->body));

    reply->content_type = "application/json";
    if (object.length > 0)
        reply->body.length = object.length - 1;
    else
        buffer_put(&reply->body, "{");
}
