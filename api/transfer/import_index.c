#include "api/transfer/import_index.h"

#include <stdlib.h>

struct record {
    size_t path_at, place;
};

enum quota_status import_index_add(struct import_index *index, const char *path, size_t place,
                                   struct quota_error *err)
{
    const struct record record = {index->paths.length, place};
    buffer_append(&index->paths, path, strlen(path) + 1);
    buffer_append(&index->records, (const char *)&record, sizeof record);
    if (index->paths.failed || index->records.failed)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the import");
    index->count++;
    return QUOTA_OK;
}

/* A slash sorts before any byte of a name, so that nothing comes between a user and their rules. */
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

void import_index_sort(struct import_index *index)
{
    if (index->count > 0)
        qsort_r(index->records.bytes, index->count, sizeof(struct record), compare_records,
                index->paths.bytes);
}

struct import_entry import_index_at(const struct import_index *index, size_t position)
{
    struct record record;
    memcpy(&record, index->records.bytes + position * sizeof record, sizeof record);
    return (struct import_entry){index->paths.bytes + record.path_at, record.place};
}

bool import_index_contains(const struct import_index *index, const char *path)
{
    for (size_t low = 0, high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_paths(import_index_at(index, middle).path, path);
        if (order == 0)
            return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

void import_index_clear(struct import_index *index)
{
    buffer_clear(&index->paths);
    buffer_clear(&index->records);
    index->count = 0;
}
