#include "api/core/warnings.h"

__attribute__((format(printf, 3, 0))) static void keep(struct buffer *messages, size_t number,
                                                       const char *format, va_list arguments)
{
    if (number > WARNINGS_MAX_SHOWN)
        return;
    buffer_vprintf(messages, format, arguments);
    buffer_append(messages, "", 1);
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    keep(&warnings->ordinary, ++warnings->count, format, arguments);
    va_end(arguments);
}

void warnings_add_urgent(struct warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    warnings->count++;
    keep(&warnings->urgent, ++warnings->urgent_count, format, arguments);
    va_end(arguments);
}

static void write_array(const struct warnings *warnings, size_t most, struct buffer *out)
{
    const struct buffer *lists[] = {&warnings->urgent, &warnings->ordinary};
    size_t shown = 0;
    buffer_put(out, "[");
    for (size_t i = 0; i < 2; i++) {
        out->failed |= lists[i]->failed;
        for (size_t at = 0; !out->failed && at < lists[i]->length && shown < most; shown++) {
            buffer_item(out);
            buffer_string(out, lists[i]->bytes + at);
            at += strlen(lists[i]->bytes + at) + 1;
        }
    }
    if (warnings->count > shown)
        buffer_printf(out, ",\"and %zu more warnings\"", warnings->count - shown);
    buffer_put(out, "]");
}

void warnings_write(const struct warnings *warnings, struct buffer *out)
{
    buffer_key(out, "warnings");
    write_array(warnings, WARNINGS_MAX_SHOWN, out);
}

void warnings_write_header(const struct warnings *warnings, struct reply *reply)
{
    struct buffer array = {0};
    write_array(warnings, 1, &array);
    reply_header(reply, "X-Warnings", "%.*s", (int)array.length, buffer_text(&array).bytes);
    reply->body.failed |= array.failed;
    buffer_clear(&array);
}

void warnings_clear(struct warnings *warnings)
{
    buffer_clear(&warnings->urgent);
    buffer_clear(&warnings->ordinary);
    *warnings = (struct warnings){0};
}
