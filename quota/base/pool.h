/* Cells of one size for the records that every check reads. Unlike malloc's they have no header,
 * start on a cache line if their size is a multiple of one, and in bulk lie on huge pages. A freed
 * cell is used again, and memory goes back to the system only with the pool. */
#ifndef QUOTA_BASE_POOL_H
#define QUOTA_BASE_POOL_H

#include <stdbool.h>
#include <stddef.h>

#define CACHE_LINE 64

/* Zeroed but for cell_size, a multiple of 8, it is empty. */
struct pool {
    size_t cell_size;
    struct pool_link *free_cells, *chunks;
    char *unused;
    size_t unused_size, total_size;
};

/* Uninitialised, or NULL without memory. A record that is larger than a cell comes from malloc. */
void *pool_take(struct pool *pool, size_t size);

/* `size` is what it was taken with. */
void pool_return(struct pool *pool, void *cell, size_t size);

void pool_destroy(struct pool *pool);

#endif
