#include "quota/ledger/names.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "quota/base/table.h"

uint64_t name_hash(uint64_t seed, struct text text)
{
    return text.length == 0 ? 0 : XXH3_64bits_withSeed(text.bytes, text.length, seed);
}

__attribute__((flatten)) void names_init(struct names *names, uint64_t seed,
                                         const struct text texts[LEVEL_COUNT])
{
    uint64_t *hashes = names->hashes;
    names->texts = texts;
#pragma GCC unroll 8
    for (int level = 0; level < LEVEL_COUNT; level++)
        hashes[level] = name_hash(seed, texts[level]);
    if (texts[LEVEL_TABLE].length > 0)
        hashes[LEVEL_TABLE] =
            table_mix(table_mix(seed, hashes[LEVEL_NAMESPACE]), hashes[LEVEL_TABLE]);
}

/* How many bytes stand before the given text in the long form. */
static size_t prefix_length(const struct names *names, enum level level)
{
    return level == LEVEL_TABLE ? names->texts[LEVEL_NAMESPACE].length + 1 : 0;
}

size_t names_long_length(const struct names *names, enum level level)
{
    return prefix_length(names, level) + names->texts[level].length;
}

void names_write_long(const struct names *names, enum level level, char *out)
{
    size_t prefix = prefix_length(names, level);
    if (prefix > 0) {
        text_copy(out, names->texts[LEVEL_NAMESPACE]);
        out[prefix - 1] = ':';
    }
    text_copy(out + prefix, names->texts[level]);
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

bool names_match_long(const struct names *names, enum level level, struct text long_form)
{
    struct text given = names->texts[level];
    size_t prefix = prefix_length(names, level);
    if (long_form.length != prefix + given.length ||
        !same_bytes(long_form.bytes + prefix, given.bytes, given.length))
        return false;
    return prefix == 0 ||
           (long_form.bytes[prefix - 1] == ':' &&
            same_bytes(long_form.bytes, names->texts[LEVEL_NAMESPACE].bytes, prefix - 1));
}

void name_place(struct text texts[LEVEL_COUNT], enum level level, const char *long_form)
{
    const char *colon = level == LEVEL_TABLE ? strchr(long_form, ':') : NULL;
    if (colon != NULL)
        texts[LEVEL_NAMESPACE] = (struct text){long_form, (size_t)(colon - long_form)};
    texts[level] = text_of(colon != NULL ? colon + 1 : long_form);
}
