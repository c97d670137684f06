/* A heap of deadlines, the earliest first. Its items know their places, so any can be moved. */
#ifndef QUOTA_BASE_DEADLINE_H
#define QUOTA_BASE_DEADLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct deadline {
    int64_t at_ns;
    size_t *place; /* inside the item, and kept equal to this deadline's index */
};

/* Zeroed, it is empty. free() releases `heap`. */
struct deadlines {
    struct deadline *heap;
    size_t count, capacity;
};

/* Makes room for one more. False without memory. */
bool deadlines_reserve(struct deadlines *deadlines);

void deadlines_add(struct deadlines *deadlines, struct deadline deadline);
void deadlines_move(struct deadlines *deadlines, size_t place, int64_t at_ns);
void deadlines_remove(struct deadlines *deadlines, size_t place);

static inline bool deadlines_due(const struct deadlines *deadlines, int64_t now_ns)
{
    return deadlines->count > 0 && deadlines->heap[0].at_ns <= now_ns;
}

#endif
