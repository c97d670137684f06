#include "quota/base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "quota/base/text.h"

const char *quota_status_slug(enum quota_status status)
{
#define AS_SLUG(id, slug) slug,
    static const char *const slugs[] = {QUOTA_STATUSES(AS_SLUG)};
    return slugs[status];
}

void quota_describe(struct quota_error *err, const char *format, ...)
{
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    size_t length = strlen(message);
    for (size_t at = 0; at < length;) {
        uint32_t point = 0;
        size_t size = text_decode((struct text){message + at, length - at}, &point);
        if (size == 0 || text_is_control(point))
            message[at++] = '?';
        else
            at += size;
    }
    memcpy(err->message, message, length + 1);
}
