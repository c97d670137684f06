/* The subjects that an import names, and where. Compact, since there may be a million of them.
 * A zeroed list is empty. */
#ifndef API_TRANSFER_MENTIONS_H
#define API_TRANSFER_MENTIONS_H

#include "api/json/buffer.h"
#include "quota/base/status.h"

struct mentions {
    struct buffer paths, records;
    size_t count;
};

struct mention {
    const char *path; /* lasts until the next addition */
    size_t place;     /* in the file, by whatever measure the caller likes */
};

enum quota_status mentions_add(struct mentions *mentions, const char *path, size_t place,
                               struct quota_error *err);

/* Sorts by path and then by place. `users/U/...` directly follow `users/U`. */
void mentions_sort(struct mentions *mentions);

struct mention mentions_at(const struct mentions *mentions, size_t index);

/* Only once sorted. */
bool mentions_have(const struct mentions *mentions, const char *path);

void mentions_clear(struct mentions *mentions);

#endif
