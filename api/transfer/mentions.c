#include "api/transfer/mentions.h"

#include <stdlib.h>

struct record {
    size_t path_at, place;
};

enum quota_status mentions_add(struct mentions *mentions, const char *path, size_t place,
                               struct quota_error *err)
{
    const struct record record = {mentions->paths.length, place};
    buffer_append(&mentions->paths, path, strlen(path) + 1);
    buffer_append(&mentions->records, (const char *)&record, sizeof record);
    if (mentions->paths.failed || mentions->records.failed)
        return quota_fail(err, QUOTA_NOMEM, "no memory for the import");
    mentions->count++;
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

void mentions_sort(struct mentions *mentions)
{
    if (mentions->count > 0)
        qsort_r(mentions->records.bytes, mentions->count, sizeof(struct record), compare_records,
                mentions->paths.bytes);
}

struct mention mentions_at(const struct mentions *mentions, size_t index)
{
    struct record record;
    memcpy(&record, mentions->records.bytes + index * sizeof record, sizeof record);
    return (struct mention){mentions->paths.bytes + record.path_at, record.place};
}

bool mentions_have(const struct mentions *mentions, const char *path)
{
    for (size_t low = 0, high = mentions->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_paths(mentions_at(mentions, middle).path, path);
        if (order == 0)
            return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

void mentions_clear(struct mentions *mentions)
{
    buffer_clear(&mentions->paths);
    buffer_clear(&mentions->records);
    mentions->count = 0;
}
