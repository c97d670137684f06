#include "quota/walk.h"

#include <stdlib.h>

#include "quota/state.h"

struct slice {
    char *items;
    size_t count, capacity;
};

static bool reserve(struct slice *slice, size_t item_size)
{
    if (slice->count < slice->capacity)
        return true;
    size_t capacity = slice->capacity + SLOTS_PER_LOCK;
    char *items = realloc(slice->items, capacity * item_size);
    if (items == NULL)
        return false;
    *slice = (struct slice){items, slice->count, capacity};
    return true;
}

static enum quota_status pick_slot(struct engine *engine, size_t slot, const struct walk *walk,
                                   struct slice *slice)
{
    for (struct entry *at = *table_slot(&engine->buckets.all, slot); at != NULL; at = at->next) {
        struct bucket *bucket = (struct bucket *)at;
        if (!meter_is_live(bucket->meter, engine->now_ns))
            continue;
        bucket_advance(engine, bucket);
        if (walk->item_size == 0)
            (void)walk->pick(engine, bucket, NULL, walk->context);
        else if (reserve(slice, walk->item_size))
            slice->count += walk->pick(
                engine, bucket, slice->items + slice->count * walk->item_size, walk->context);
        else
            return QUOTA_NOMEM;
    }
    return QUOTA_OK;
}

enum quota_status walk_buckets(struct engine *engine, int64_t now_ns, const struct walk *walk)
{
    struct slice slice = {0};
    enum quota_status status = QUOTA_OK;
    size_t slot = 0;

    for (bool is_done = false; !is_done && status == QUOTA_OK;) {
        slice.count = 0;
        state_lock_politely(engine, now_ns);
        size_t slots = engine->buckets.all.slots;
        size_t end = slot + SLOTS_PER_LOCK < slots ? slot + SLOTS_PER_LOCK : slots;
        for (size_t ahead = slot; ahead < end; ahead++)
            __builtin_prefetch(*table_slot(&engine->buckets.all, ahead));
        while (slot < end && status == QUOTA_OK)
            status = pick_slot(engine, slot++, walk, &slice);
        is_done = slot == slots;
        state_unlock(engine);

        for (size_t i = 0; i < slice.count && status == QUOTA_OK; i++)
            status = walk->deliver(slice.items + i * walk->item_size, walk->context);
    }
    free(slice.items);
    return status;
}
