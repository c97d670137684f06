#include "api/core/page.h"

#include <assert.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/* A cursor starts with the first letters of its list, so that another list refuses it. */
#define MARK_LENGTH 2

void page_write_cursor(struct buffer *out, const char *list, const char *key)
{
    buffer_printf(out, "%.*s.", MARK_LENGTH, list);
    unsigned bits = 0;
    int count = 0;
    for (; *key != '\0'; key++) {
        bits = bits << 8 | (unsigned char)*key;
        for (count += 8; count >= 6; count -= 6)
            buffer_append(out, &digits[bits >> (count - 6) & 63], 1);
    }
    if (count > 0)
        buffer_append(out, &digits[bits << (6 - count) & 63], 1);
}

static bool read_cursor(const char *cursor, const char *list, char key[PAGE_KEY_SIZE])
{
    if (strncmp(cursor, list, MARK_LENGTH) != 0 || cursor[MARK_LENGTH] != '.')
        return false;
    unsigned bits = 0;
    int count = 0;
    size_t length = 0;
    for (cursor += MARK_LENGTH + 1; *cursor != '\0'; cursor++) {
        const char *digit = strchr(digits, *cursor);
        if (digit == NULL || length == PAGE_KEY_SIZE - 1)
            return false;
        bits = bits << 6 | (unsigned)(digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            key[length++] = (char)(bits >> count);
        }
    }
    key[length] = '\0';
    return length > 0 && strlen(key) == length;
}

enum quota_status page_begin(struct page *page, const struct query *query, const char *list,
                             struct buffer *out, struct quota_error *err)
{
    int64_t size = PAGE_DEFAULT_SIZE;
    TRY(query_integer(query, "page_size", 1, PAGE_MAX_SIZE, &size, err));
    *page = (struct page){.out = out, .list = list, .size = (size_t)size};

    const char *after = query_get(query, "after");
    if (after != NULL && *after != '\0' && !read_cursor(after, list, page->after))
        return quota_fail(err, QUOTA_INVALID,
                          "after must be the `next` of this list's previous page, not '%.255s'",
                          after);
    buffer_printf(out, "{\"%s\":[", list);
    return QUOTA_OK;
}

bool page_add(struct page *page, const char *key)
{
    page->has_more = page->count == page->size;
    if (page->has_more)
        return false;
    assert(strlen(key) < PAGE_KEY_SIZE);
    text_copy(page->last, text_of(key));
    page->count++;
    buffer_item(page->out);
    return true;
}

void page_end(const struct page *page)
{
    buffer_put(page->out, "],\"next\":");
    if (page->has_more) {
        buffer_put(page->out, "\"");
        page_write_cursor(page->out, page->list, page->last);
        buffer_put(page->out, "\"");
    } else {
        buffer_put(page->out, "null");
    }
    buffer_put(page->out, "}");
}
