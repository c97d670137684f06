/* Checks that are yet to be counted. Between two requests the kernel pushes the summaries out of
 * the cache, so counting each check at once would mostly wait for memory. */
#ifndef QUOTA_COUNTING_TOP_QUEUE_H
#define QUOTA_COUNTING_TOP_QUEUE_H

#include "quota/model/check.h"

#define TOP_QUEUE_CHECKS 64
#define TOP_QUEUE_NAME_BYTES (64 * TOP_QUEUE_CHECKS)

struct top_queued {
    struct work work;
    bool is_admitted;
    uint8_t lengths[LEVEL_COUNT];
};

/* Zeroed, it is empty. */
struct top_queue {
    size_t count, name_bytes;
    struct top_queued checks[TOP_QUEUE_CHECKS];
    char names[TOP_QUEUE_NAME_BYTES]; /* by check and then level, end to end */
};

_Static_assert(NAME_MAX_BYTES <= UINT8_MAX, "a name's length fits a byte");

static inline bool top_queue_is_full(const struct top_queue *queue)
{
    return queue->count == TOP_QUEUE_CHECKS ||
           queue->name_bytes > TOP_QUEUE_NAME_BYTES - LEVEL_COUNT * NAME_MAX_BYTES;
}

/* The queue must not be full. */
static inline void top_queue_add(struct top_queue *queue, const struct check *check,
                                 const struct decision *decision)
{
    struct top_queued *queued = &queue->checks[queue->count++];

    queued->work = decision->work;
    queued->is_admitted = decision->reason == REASON_NONE;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct text name = check->names[level];

        queued->lengths[level] = (uint8_t)name.length;
        if (name.length > 0)
            memcpy(queue->names + queue->name_bytes, name.bytes, name.length);
        queue->name_bytes += name.length;
    }
}

/* Gives a check's names, which start at `bytes`, and returns where those of the next start. */
static inline const char *top_queued_names(const struct top_queued *queued, const char *bytes,
                                           struct text names[LEVEL_COUNT])
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        names[level] = (struct text){bytes, queued->lengths[level]};
        bytes += queued->lengths[level];
    }
    return bytes;
}

#endif
