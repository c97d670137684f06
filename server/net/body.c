#include "server/net/body.h"

#include <assert.h>
#include <stdlib.h>

static size_t share_of(size_t capacity)
{
    return capacity > BODY_FREE_BYTES ? capacity : 0;
}

bool body_budget_change(struct body_budget *budget, size_t from, size_t to)
{
    if (to < from)
        atomic_fetch_sub(&budget->used, from - to);
    if (to <= from || atomic_fetch_add(&budget->used, to - from) + to - from <= budget->limit)
        return true;
    atomic_fetch_sub(&budget->used, to - from);
    return false;
}

static bool grow(struct body *body, size_t capacity, struct body_budget *budget)
{
    if (!body_budget_change(budget, share_of(body->capacity), share_of(capacity)))
        return false;
    char *bytes = realloc(body->bytes, capacity);
    if (bytes == NULL) {
        (void)body_budget_change(budget, share_of(capacity), share_of(body->capacity));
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
    (void)body_budget_change(budget, share_of(body->capacity), 0);
    free(body->bytes);
    *body = (struct body){0};
}
