#include "server/net/body.h"

#include <assert.h>
#include <stdlib.h>

static size_t share_of(size_t capacity)
{
    return capacity > BODY_FREE_BYTES ? capacity : 0;
}

static bool grow(struct body *body, size_t capacity, struct body_budget *budget)
{
    size_t extra = share_of(capacity) - share_of(body->capacity);
    bool fits = extra == 0 || atomic_fetch_add(&budget->used, extra) + extra <= budget->limit;
    char *bytes = fits ? realloc(body->bytes, capacity) : NULL;
    if (bytes == NULL) {
        atomic_fetch_sub(&budget->used, extra);
        return false;
    }
    body->bytes = bytes;
    body->capacity = capacity;
    return true;
}

bool body_append(struct body *body, struct text piece, size_t most, struct body_budget *budget)
{
    size_t needed = body->length + piece.length;
    assert(piece.length > 0 && needed <= most);
    if (needed > body->capacity) {
        size_t capacity = BODY_FREE_BYTES;
        while (capacity < needed)
            capacity *= 2;
        if (!grow(body, capacity < most ? capacity : most, budget))
            return false;
    }
    memcpy(body->bytes + body->length, piece.bytes, piece.length);
    body->length = needed;
    return true;
}

void body_clear(struct body *body, struct body_budget *budget)
{
    if (share_of(body->capacity) > 0)
        atomic_fetch_sub(&budget->used, body->capacity);
    free(body->bytes);
    *body = (struct body){0};
}
