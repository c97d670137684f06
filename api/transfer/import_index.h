/* The subjects that an import names, and where. Compact, since there may be a million of them.
 * A zeroed list is empty. */
#ifndef API_TRANSFER_IMPORT_INDEX_H
#define API_TRANSFER_IMPORT_INDEX_H

#include "api/json/buffer.h"
#include "quota/base/status.h"

struct import_index {
    struct buffer paths, records;
    size_t count;
};

struct import_entry {
    const char *path; /* lasts until the next addition */
    size_t place;     /* in the file, by whatever measure the caller likes */
};

enum quota_status import_index_add(struct import_index *index, const char *path, size_t place,
                                   struct quota_error *err);

/* Sorts by path and then by place. `users/U/...` directly follow `users/U`. */
void import_index_sort(struct import_index *index);

struct import_entry import_index_at(const struct import_index *index, size_t position);

/* Whether the path was added. The index must be sorted. */
bool import_index_contains(const struct import_index *index, const char *path);

void import_index_clear(struct import_index *index);

#endif
