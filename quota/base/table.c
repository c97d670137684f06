#include "quota/base/table.h"

#include <assert.h>
#include <stdlib.h>

#define FIRST_SLOTS 16
#define SPLIT_LEAD 32

static bool add_segment(struct table *table)
{
    size_t count = table->slots / TABLE_SEGMENT_SLOTS;
    struct entry ***segments = realloc(table->segments, (count + 1) * sizeof *segments);
    if (segments == NULL)
        return false;
    table->segments = segments;
    segments[count] = calloc(TABLE_SEGMENT_SLOTS, sizeof(struct entry *));
    return segments[count] != NULL;
}

bool table_init(struct table *table)
{
    *table = (struct table){0};
    if (!add_segment(table))
        return false;
    table->slots = table->base = FIRST_SLOTS;
    return true;
}

void table_destroy(struct table *table, void (*dispose)(void *item))
{
    assert(dispose != NULL || table->count == 0);
    for (size_t i = 0; dispose != NULL && i < table->slots; i++) {
        for (struct entry *entry = *table_slot(table, i), *next; entry != NULL; entry = next) {
            next = entry->next;
            dispose(entry);
        }
    }
    for (size_t i = 0; i * TABLE_SEGMENT_SLOTS < table->slots; i++)
        free(table->segments[i]);
    free(table->segments);
    *table = (struct table){0};
}

static void attach(struct table *table, struct entry *entry)
{
    struct entry **chain = table_chain(table, entry->hash);
    entry->next = *chain;
    *chain = entry;
}

/* Slots split in order, so the items that the next splits will move can be loaded early. */
__attribute__((always_inline)) static inline void prefetch_splits(const struct table *table)
{
    size_t next = table->slots - table->base;
    const struct entry *soon = *table_slot(table, (next + SPLIT_LEAD / 2) & (table->base - 1));
    __builtin_prefetch(*table_slot(table, (next + SPLIT_LEAD) & (table->base - 1)));
    if (soon != NULL)
        __builtin_prefetch(soon->next);
}

static bool split(struct table *table)
{
    if (table->slots % TABLE_SEGMENT_SLOTS == 0 && !add_segment(table))
        return false;
    prefetch_splits(table);
    struct entry **slot = table_slot(table, table->slots - table->base);
    struct entry *entry = *slot;
    *slot = NULL;
    if (++table->slots == 2 * table->base)
        table->base *= 2;
    for (struct entry *next; entry != NULL; entry = next) {
        next = entry->next;
        attach(table, entry);
    }
    return true;
}

void table_insert(struct table *table, struct entry *entry, uint64_t hash)
{
    entry->hash = hash;
    attach(table, entry);
    table->count++;
    /* Each extra link in a chain is a cache miss, so keep two slots for each item. */
    for (int i = 0; i < 3 && table->count * 2 > table->slots; i++) {
        if (!split(table))
            break;
    }
}

void table_remove(struct table *table, struct entry *entry)
{
    struct entry **at = table_chain(table, entry->hash);
    while (*at != entry)
        at = &(*at)->next;
    *at = entry->next;
    table->count--;
}
