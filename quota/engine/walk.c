#include "quota/engine/walk.h"

#include <assert.h>
#include <stdlib.h>

static bool is_past_the_end(const struct walk *walk, const struct bucket *bucket)
{
    char key[SORT_KEY_SIZE];
    if (bucket == NULL || walk->to == NULL)
        return bucket == NULL;
    bucket_sort_key(bucket, key);
    return strcmp(key, walk->to) >= 0;
}

/* A holder that replays an edit may get buckets that sort before this one, as when a change of
 * scope merges its servers' buckets. If so, the cursor goes back to where the holder's begin. */
static bool steps_back(struct ledger *ledger, struct bucket *bucket, struct tree_cursor *cursor)
{
    if (!ledger_is_behind(ledger, bucket->holder))
        return false;
    char key[SORT_KEY_SIZE];
    uint64_t listings = ledger->buckets.listings;
    bucket_sort_key(bucket, key);
    ledger_catch_up(ledger, bucket->holder);
    if (ledger->buckets.listings == listings)
        return false;
    /* A sort key begins with the rule's path and the holder's name, each with a separator. */
    strchr(strchr(key, SORT_KEY_SEPARATOR) + 1, SORT_KEY_SEPARATOR)[1] = '\0';
    cursor->node = buckets_seek(&ledger->buckets, key);
    return true;
}

/* Returns how many items it filled. At the end of the walk the cursor is left on no node. */
static size_t pick_slice(struct engine *engine, const struct walk *walk, struct tree_cursor *cursor,
                         char *items)
{
    size_t count = 0;
    assert(state_is_locked(engine));
    for (int i = 0; i < BUCKETS_PER_LOCK; i++) {
        struct bucket *bucket = bucket_of_node(tree_cursor_take(cursor));
        if (is_past_the_end(walk, bucket)) {
            cursor->node = NULL;
            break;
        }
        if (steps_back(&engine->ledger, bucket, cursor))
            continue;
        ledger_catch_up_bucket(&engine->ledger, bucket);
        count += walk->pick(engine, bucket, items != NULL ? items + count * walk->item_size : NULL,
                            walk->context);
    }
    return count;
}

enum quota_status walk_buckets(struct engine *engine, int64_t now_ns, const struct walk *walk)
{
    struct buckets *buckets = &engine->ledger.buckets;
    struct tree_cursor cursor;
    enum quota_status status = QUOTA_OK;
    char *items = walk->item_size > 0 ? malloc(BUCKETS_PER_LOCK * walk->item_size) : NULL;
    if (items == NULL && walk->item_size > 0)
        return QUOTA_NOMEM;

    state_lock_politely(engine, now_ns);
    tree_cursor_open(&buckets->by_sort_key, &cursor, buckets_seek(buckets, walk->from));
    while (cursor.node != NULL && status == QUOTA_OK) {
        size_t count = pick_slice(engine, walk, &cursor, items);
        state_unlock(engine);
        for (size_t i = 0; i < count && items != NULL && status == QUOTA_OK; i++)
            status = walk->deliver(items + i * walk->item_size, walk->context);
        state_lock_politely(engine, now_ns);
    }
    tree_cursor_close(&buckets->by_sort_key, &cursor);
    state_unlock(engine);
    free(items);
    return status;
}

static bool pick_nothing(struct engine *engine, struct bucket *bucket, void *item,
                         const void *context)
{
    (void)engine, (void)bucket, (void)item, (void)context;
    return false;
}

void walk_catch_up(struct engine *engine, int64_t now_ns)
{
    state_lock_politely(engine, now_ns);
    bool is_needed = engine->ledger.has_stragglers;
    engine->ledger.has_stragglers = false;
    state_unlock(engine);
    if (is_needed)
        (void)walk_buckets(engine, now_ns, &(struct walk){.from = "", .pick = pick_nothing});
}
