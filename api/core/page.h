/* One page of a list that is ordered by a key. `next` is the last key in base64url, so it goes into
 * a URL as it is, and a list that changes between pages neither repeats nor skips what stays. */
#ifndef API_CORE_PAGE_H
#define API_CORE_PAGE_H

#include "api/core/query.h"
#include "api/json/buffer.h"
#include "quota/model/subject.h"

#define PAGE_DEFAULT_SIZE 100
#define PAGE_MAX_SIZE 1000
/* Holds the longest key, a bucket's, and a NUL. */
#define PAGE_KEY_SIZE (SUBJECT_PATH_SIZE + 2 * NAME_SIZE)

struct page {
    struct buffer *out;
    const char *list;
    size_t size, count;
    bool has_more;
    char after[PAGE_KEY_SIZE]; /* "" on the first page */
    char last[PAGE_KEY_SIZE];
};

/* Reads `page_size` and `after`, and writes `{"LIST":[`. */
enum quota_status page_begin(struct page *page, const struct query *query, const char *list,
                             struct buffer *out, struct quota_error *err);

/* Starts the item with this key, for the caller to write. False if the page is full. */
bool page_add(struct page *page, const char *key);

/* Appends the value of `after` that asks for what follows a key of a list. */
void page_write_cursor(struct buffer *out, const char *list, const char *key);

/* Writes `],"next":...}`. */
void page_end(const struct page *page);

#endif
