#include "quota/name.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

bool names_init(struct names *names, uint64_t seed)
{
    names->seed = seed;
    names->short_names.cell_size = CACHE_LINE;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (!table_init(&names->by_level[level]))
            return false;
    }
    return true;
}

void names_destroy(struct names *names)
{
    for (int level = 0; level < LEVEL_COUNT; level++)
        table_destroy(&names->by_level[level], NULL);
    pool_destroy(&names->short_names);
}

uint64_t name_hash(const struct names *names, struct text text)
{
    return text.length == 0 ? 0 : XXH3_64bits_withSeed(text.bytes, text.length, names->seed);
}

__attribute__((flatten)) void name_keys_init(struct name_keys *keys, const struct names *names,
                                             const struct text texts[LEVEL_COUNT])
{
    uint64_t *hashes = keys->hashes;
    keys->texts = texts;
#pragma GCC unroll 8
    for (int level = 0; level < LEVEL_COUNT; level++)
        hashes[level] = name_hash(names, texts[level]);
    if (texts[LEVEL_TABLE].length > 0)
        hashes[LEVEL_TABLE] =
            table_mix(table_mix(names->seed, hashes[LEVEL_NAMESPACE]), hashes[LEVEL_TABLE]);
}

/* How many bytes stand before the given text in the long form. */
static size_t prefix_length(const struct name_keys *keys, enum level level)
{
    return level == LEVEL_TABLE ? keys->texts[LEVEL_NAMESPACE].length + 1 : 0;
}

/* Most names are at most 16 bytes, which overlapping loads compare faster than a call does. */
static inline bool same_bytes(const char *a, const char *b, size_t length)
{
    if (length >= 8 && length <= 16)
        return !memcmp(a, b, 8) && !memcmp(a + length - 8, b + length - 8, 8);
    if (length >= 4 && length < 8)
        return !memcmp(a, b, 4) && !memcmp(a + length - 4, b + length - 4, 4);
    if (length >= 1 && length < 4)
        return a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - 1] == b[length - 1];
    return length == 0 || memcmp(a, b, length) == 0;
}

bool name_keys_spell(const struct name_keys *keys, enum level level, struct text text)
{
    struct text given = keys->texts[level];
    size_t prefix = prefix_length(keys, level);
    if (text.length != prefix + given.length ||
        !same_bytes(text.bytes + prefix, given.bytes, given.length))
        return false;
    return prefix == 0 || (text.bytes[prefix - 1] == ':' &&
                           same_bytes(text.bytes, keys->texts[LEVEL_NAMESPACE].bytes, prefix - 1));
}

struct name *name_find(const struct names *names, const struct name_keys *keys, enum level level)
{
    if (keys->texts[level].length == 0)
        return NULL;
    uint64_t hash = keys->hashes[level];
    for (struct entry *at = *table_chain(&names->by_level[level], hash); at; at = at->next) {
        struct name *name = (struct name *)at;
        if (at->hash == hash &&
            name_keys_spell(keys, level, (struct text){name->text, name->length}))
            return name;
    }
    return NULL;
}

static size_t size_for(size_t length)
{
    return offsetof(struct name, text) + length + 1;
}

static struct name *intern(struct names *names, const struct name_keys *keys, enum level level)
{
    size_t prefix = prefix_length(keys, level);
    size_t length = prefix + keys->texts[level].length;
    struct name *name =
        size_for(length) <= CACHE_LINE ? pool_take(&names->short_names) : malloc(size_for(length));
    if (name == NULL)
        return NULL;

    *name = (struct name){.length = (uint16_t)length, .level = (uint8_t)level};
    if (prefix > 0) {
        text_copy(name->text, keys->texts[LEVEL_NAMESPACE]);
        name->text[prefix - 1] = ':';
    }
    text_copy(name->text + prefix, keys->texts[level]);
    table_insert(&names->by_level[level], &name->entry, keys->hashes[level]);
    return name;
}

struct name *name_acquire(struct names *names, const struct name_keys *keys, enum level level)
{
    struct name *name = name_find(names, keys, level);
    if (name == NULL)
        name = intern(names, keys, level);
    if (name != NULL)
        name->references++;
    return name;
}

void name_release(struct names *names, struct name *name)
{
    if (name == NULL || --name->references > 0)
        return;
    table_remove(&names->by_level[name->level], &name->entry);
    if (size_for(name->length) <= CACHE_LINE)
        pool_return(&names->short_names, name);
    else
        free(name);
}

void name_place(struct text texts[LEVEL_COUNT], enum level level, const char *long_form)
{
    const char *colon = level == LEVEL_TABLE ? strchr(long_form, ':') : NULL;
    if (colon != NULL)
        texts[LEVEL_NAMESPACE] = (struct text){long_form, (size_t)(colon - long_form)};
    texts[level] = text_of(colon != NULL ? colon + 1 : long_form);
}
