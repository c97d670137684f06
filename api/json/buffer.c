#include "api/json/buffer.h"

#include <stdio.h>
#include <stdlib.h>

#include "quota/base/instant.h"

#define FIRST_CAPACITY 512
/* Enough for the answers to the longest array of checks. */
#define KEPT_CAPACITY ((size_t)512 * 1024)

void buffer_reset(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_clear(buffer);
    buffer->length = 0;
    buffer->failed = false;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    if (buffer->failed || extra > SIZE_MAX / 4 - buffer->length) {
        buffer->failed = true;
        return false;
    }
    size_t capacity = buffer->capacity > 0 ? buffer->capacity : FIRST_CAPACITY;
    while (capacity <= buffer->length + extra)
        capacity *= 2;

    char *bytes = realloc(buffer->bytes, capacity);
    if (bytes == NULL) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);

    if (length < 0 || !buffer_reserve(buffer, (size_t)length + 1)) {
        buffer->failed = true;
        return;
    }
    (void)vsnprintf(buffer->bytes + buffer->length, (size_t)length + 1, format, arguments);
    buffer->length += (size_t)length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

/* Appends the first character, which is not plain, and returns its size. */
static size_t append_special(struct buffer *buffer, struct text text)
{
    uint32_t point = 0;
    size_t size = text_decode(text, &point);
    if (size == 0) {
        buffer_put(buffer, "\\ufffd");
        return 1;
    }
    if (point < ' ') {
        buffer_printf(buffer, "\\u%04x", point);
        return size;
    }
    if (point == '"' || point == '\\')
        buffer_put(buffer, "\\");
    buffer_append(buffer, text.bytes, size);
    return size;
}

void buffer_text_value(struct buffer *buffer, struct text text)
{
    buffer_put(buffer, "\"");
    for (size_t at = 0; at < text.length;) {
        size_t start = at;
        while (at < text.length && is_plain((unsigned char)text.bytes[at]))
            at++;
        buffer_append(buffer, text.bytes + start, at - start);
        if (at < text.length)
            at += append_special(buffer, text_after(text, at));
    }
    buffer_put(buffer, "\"");
}

void buffer_string(struct buffer *buffer, const char *string)
{
    if (string == NULL)
        buffer_put(buffer, "null");
    else
        buffer_text_value(buffer, text_of(string));
}

void buffer_integer(struct buffer *buffer, int64_t value)
{
    char digits[sizeof "-9223372036854775808"];
    size_t at = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--at] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (value < 0)
        digits[--at] = '-';
    buffer_append(buffer, digits + at, sizeof digits - at);
}

void buffer_bool(struct buffer *buffer, bool value)
{
    buffer_put(buffer, value ? "true" : "false");
}

void buffer_instant(struct buffer *buffer, int64_t ms)
{
    char instant[INSTANT_SIZE];
    instant_format(ms, instant);
    buffer_string(buffer, instant);
}

void buffer_item(struct buffer *buffer)
{
    if (buffer->length == 0)
        return;
    char last = buffer->bytes[buffer->length - 1];
    if (last != '[' && last != '{')
        buffer_put(buffer, ",");
}

void buffer_key(struct buffer *buffer, const char *name)
{
    buffer_item(buffer);
    buffer_put(buffer, "\"");
    buffer_put(buffer, name);
    buffer_put(buffer, "\":");
}

void buffer_string_member(struct buffer *buffer, const char *name, const char *string)
{
    buffer_key(buffer, name);
    buffer_string(buffer, string);
}

void buffer_integer_member(struct buffer *buffer, const char *name, int64_t value)
{
    buffer_key(buffer, name);
    buffer_integer(buffer, value);
}
