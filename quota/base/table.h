/* An intrusive hash table that grows one slot at a time (Litwin's linear hashing), so that no
 * insertion pauses for long.
 *
 * With 4 <= slots < 8, say 6, a hash's last three bits name its slot; 6 and 7 do not exist yet, and
 * their items are still in 2 and 3. Growing splits slot 2 into 2 and 6. Items only ever move to a
 * higher slot, so a walk by index may be paused and misses nothing. */
#ifndef QUOTA_BASE_TABLE_H
#define QUOTA_BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TABLE_SEGMENT_SLOTS 4096

/* The first member of each item. */
struct entry {
    struct entry *next;
    uint64_t hash;
};

struct table {
    struct entry ***segments;
    size_t count, slots;
    size_t base; /* the greatest power of two up to slots */
};

bool table_init(struct table *table);

/* Passes each item to dispose, which may be NULL if there are none, then frees the table. Accepts a
 * zeroed table. */
void table_destroy(struct table *table, void (*dispose)(void *item));

/* Cannot fail: without memory to grow, chains get longer. */
void table_insert(struct table *table, struct entry *entry, uint64_t hash);

void table_remove(struct table *table, struct entry *entry);

static inline struct entry **table_slot(const struct table *table, size_t index)
{
    return &table->segments[index / TABLE_SEGMENT_SLOTS][index % TABLE_SEGMENT_SLOTS];
}

static inline struct entry **table_chain(const struct table *table, uint64_t hash)
{
    size_t index = hash & (2 * table->base - 1);
    return table_slot(table, index < table->slots ? index : index - table->base);
}

/* For items whose hash is their whole key. */
static inline struct entry *table_find(const struct table *table, uint64_t hash)
{
    struct entry *entry = *table_chain(table, hash);
    while (entry != NULL && entry->hash != hash)
        entry = entry->next;
    return entry;
}

/* A search whose loads from memory are started ahead. Searches that each take a step in turn wait
 * for their loads together. */
struct table_probe {
    struct entry *const *link; /* to the entry that is looked at next */
    uint64_t hash;
};

static inline struct table_probe table_probe_start(const struct table *table, uint64_t hash)
{
    struct table_probe probe = {table_chain(table, hash), hash};
    __builtin_prefetch(probe.link);
    return probe;
}

/* Passes an entry of another hash, and gives the one that it is then at, or NULL. */
static inline const struct entry *table_probe_step(struct table_probe *probe)
{
    if (*probe->link != NULL && (*probe->link)->hash != probe->hash)
        probe->link = &(*probe->link)->next;
    return *probe->link;
}

/* Folds value into hash. Order matters. */
static inline uint64_t table_mix(uint64_t hash, uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#endif
