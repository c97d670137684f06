/* Growable bytes, with appenders for JSON. A failed allocation sets `failed` and drops the append,
 * so a writer checks once, at the end. A zeroed buffer is empty. The bytes do not end in a NUL. */
#ifndef API_JSON_BUFFER_H
#define API_JSON_BUFFER_H

#include <stdarg.h>

#include "quota/base/text.h"

struct buffer {
    char *bytes; /* from malloc: whoever takes them zeroes the buffer, and frees them later */
    size_t length, capacity;
    bool failed;
};

/* Empties the buffer and keeps its memory, unless one large use made that grow. */
void buffer_reset(struct buffer *buffer);

/* Frees the bytes and zeroes the buffer. */
void buffer_clear(struct buffer *buffer);

/* Reallocates the bytes. Only buffer_reserve calls it, when the room is used up. */
bool buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` bytes past the length, and says whether it could. */
static inline bool buffer_reserve(struct buffer *buffer, size_t extra)
{
    return extra < buffer->capacity - buffer->length || buffer_grow(buffer, extra);
}

static inline void buffer_append(struct buffer *buffer, const char *bytes, size_t length)
{
    if (length > 0 && buffer_reserve(buffer, length)) {
        memcpy(buffer->bytes + buffer->length, bytes, length);
        buffer->length += length;
    }
}

/* Appends a string as it is. The compiler works out a literal's length. */
static inline void buffer_put(struct buffer *buffer, const char *string)
{
    buffer_append(buffer, string, strlen(string));
}

static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->length > 0 ? buffer->bytes : "", buffer->length};
}

__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);

/* Appends a quoted JSON string. A byte that is not UTF-8 becomes U+FFFD. */
void buffer_text_value(struct buffer *buffer, struct text text);

/* The same for a C string; NULL is written as `null`. */
void buffer_string(struct buffer *buffer, const char *string);

void buffer_integer(struct buffer *buffer, int64_t value);
void buffer_bool(struct buffer *buffer, bool value);

/* Appends a quoted RFC 3339 instant. */
void buffer_instant(struct buffer *buffer, int64_t ms);

/* Starts an array's item: appends a comma, unless the array or object has only just been opened. */
void buffer_item(struct buffer *buffer);

/* Starts an object's member: a comma if one is needed, then `"name":`. The name is not escaped. */
void buffer_key(struct buffer *buffer, const char *name);

/* Each appends a whole member: buffer_key, and then the value. */
void buffer_string_member(struct buffer *buffer, const char *name, const char *string);
void buffer_integer_member(struct buffer *buffer, const char *name, int64_t value);

#endif
