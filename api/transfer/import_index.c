#include "api/transfer/import_index.h"

#include <stdlib.h>

struct record {
    size_t path_at, place;
};

enum quota_status import_index_add(struct import_index *import_index, const char *path,
                                   size_t place, struct quota_error *err)
{
    const struct record record = {import_index->paths.length, place};
    buffer_append(&import_index->paths, path, strlen(path) + 1);
    buffer_append(&import_index->records, (const char *)&record, sizeof record);
    if (import_index->paths.failed || import_index->records.failed)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the import");
    import_index->count++;
    return QUOTA_OK;
}

static int rank(char byte)
{
    return byte == '/' ? 1 : (unsigned char)byte;
}

static int compare_paths(const char *a, const char *b)
{
    for (; *a == *b && *a != '\0'; a++)
        b++;
    return rank(*a) - rank(*b);
}

static int compare_records(const void *left, const void *right, void *context)
{
    const struct record *a = left;
    const struct record *b = right;
    const char *paths = context;
    int order = compare_paths(paths + a->path_at, paths + b->path_at);
    return order != 0 ? order : (a->place > b->place) - (a->place < b->place);
}

void import_index_sort(struct import_index *import_index)
{
    if (import_index->count > 0)
        qsort_r(import_index->records.bytes, import_index->count, sizeof(struct record),
                compare_records, import_index->paths.bytes);
}

struct mention import_index_at(const struct import_index *import_index, size_t index)
{
    struct record record;
    memcpy(&record, import_index->records.bytes + index * sizeof record, sizeof record);
    return (struct mention){import_index->paths.bytes + record.path_at, record.place};
}

bool import_index_have(const struct import_index *import_index, const char *path)
{
    for (size_t low = 0, high = import_index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_paths(import_index_at(import_index, middle).path, path);
        if (order == 0)
            return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

void import_index_clear(struct import_index *import_index)
{
    buffer_clear(&import_index->paths);
    buffer_clear(&import_index->records);
    import_index->count = 0;
}
