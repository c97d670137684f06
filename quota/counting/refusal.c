#include "quota/counting/refusal.h"

#include <stdlib.h>

#define TEXTS_OF(key)                                                            \
    {                                                                            \
        &(key)->user, &(key)->reason, &(key)->subject, &(key)->type, &(key)->per \
    }

struct counted_refusal *refusal_create(const struct refusal_key *key)
{
    struct refusal_key copy = *key;
    const char **texts[] = TEXTS_OF(&copy);
    size_t size = sizeof(struct counted_refusal);

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += strlen(*texts[i]) + 1;
    struct counted_refusal *refusal = malloc(size);
    if (refusal == NULL)
        return NULL;

    char *at = refusal->texts;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct text text = text_of(*texts[i]);

        text_copy(at, text);
        *texts[i] = at;
        at += text.length + 1;
    }
    refusal->key = copy;
    refusal->count = 0;
    return refusal;
}

int refusal_compare(const struct refusal_key *a, const struct refusal_key *b)
{
    const char *const *left[] = TEXTS_OF(a);
    const char *const *right[] = TEXTS_OF(b);

    if (a->minute != b->minute)
        return a->minute < b->minute ? -1 : 1;
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        int order = strcmp(*left[i], *right[i]);

        if (order != 0)
            return order;
    }
    if (a->amount != b->amount)
        return a->amount < b->amount ? -1 : 1;
    return a->is_shadow - b->is_shadow;
}

int refusal_by_key(const void *left, const void *right)
{
    return refusal_compare(&(*(const struct counted_refusal *const *)left)->key,
                           &(*(const struct counted_refusal *const *)right)->key);
}
