#include "quota/base/deadline.h"

#include <stdlib.h>

bool deadlines_reserve(struct deadlines *deadlines)
{
    if (deadlines->count < deadlines->capacity)
        return true;
    size_t capacity = deadlines->capacity * 2 + 64;
    struct deadline *heap = realloc(deadlines->heap, capacity * sizeof *heap);
    if (heap == NULL)
        return false;
    deadlines->heap = heap;
    deadlines->capacity = capacity;
    return true;
}

static void put(struct deadlines *deadlines, size_t place, struct deadline deadline)
{
    deadlines->heap[place] = deadline;
    *deadline.place = place;
}

/* Fills the hole at `place`, moving it up or down until the deadline is in order there. */
static void sift(struct deadlines *deadlines, size_t place, struct deadline deadline)
{
    const struct deadline *heap = deadlines->heap;
    for (; place > 0 && deadline.at_ns < heap[(place - 1) / 2].at_ns; place = (place - 1) / 2)
        put(deadlines, place, heap[(place - 1) / 2]);
    for (size_t child = 2 * place + 1; child < deadlines->count; child = 2 * place + 1) {
        child += child + 1 < deadlines->count && heap[child + 1].at_ns < heap[child].at_ns;
        if (heap[child].at_ns >= deadline.at_ns)
            break;
        put(deadlines, place, heap[child]);
        place = child;
    }
    put(deadlines, place, deadline);
}

void deadlines_add(struct deadlines *deadlines, struct deadline deadline)
{
    sift(deadlines, deadlines->count++, deadline);
}

void deadlines_move(struct deadlines *deadlines, size_t place, int64_t at_ns)
{
    sift(deadlines, place, (struct deadline){at_ns, deadlines->heap[place].place});
}

void deadlines_remove(struct deadlines *deadlines, size_t place)
{
    if (place != --deadlines->count)
        sift(deadlines, place, deadlines->heap[deadlines->count]);
}
