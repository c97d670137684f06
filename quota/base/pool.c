#include "quota/base/pool.h"

#include <stdlib.h>
#include <sys/mman.h>

#define SMALL_CHUNK ((size_t)64 << 10)
#define HUGE_PAGE ((size_t)2 << 20)
/* Enough of them that the slack of aligning a chunk, which is never touched, does not matter. */
#define LARGE_CHUNK (4 * HUGE_PAGE)

struct pool_link {
    struct pool_link *next;
};

/* AddressSanitizer sees misuse and leaks only in what malloc hands out. */
#ifdef __SANITIZE_ADDRESS__
static const bool uses_malloc = true;
#else
static const bool uses_malloc = false;
#endif

static bool add_chunk(struct pool *pool)
{
    bool is_large = pool->total_size >= HUGE_PAGE / 4;
    size_t size = is_large ? LARGE_CHUNK : SMALL_CHUNK;
    struct pool_link *chunk = aligned_alloc(is_large ? HUGE_PAGE : CACHE_LINE, size);
    if (chunk == NULL)
        return false;
    if (is_large)
        (void)madvise(chunk, size, MADV_HUGEPAGE);
    chunk->next = pool->chunks;
    pool->chunks = chunk;
    pool->unused = (char *)chunk + CACHE_LINE;
    pool->unused_size = size - CACHE_LINE;
    pool->total_size += size;
    return true;
}

void *pool_take(struct pool *pool, size_t size)
{
    if (uses_malloc || size > pool->cell_size)
        return malloc(size);
    struct pool_link *cell = pool->free_cells;
    if (cell != NULL) {
        pool->free_cells = cell->next;
        return cell;
    }
    if (pool->unused_size < pool->cell_size && !add_chunk(pool))
        return NULL;
    pool->unused += pool->cell_size;
    pool->unused_size -= pool->cell_size;
    return pool->unused - pool->cell_size;
}

void pool_return(struct pool *pool, void *cell, size_t size)
{
    if (uses_malloc || size > pool->cell_size) {
        free(cell);
        return;
    }
    struct pool_link *link = cell;
    link->next = pool->free_cells;
    pool->free_cells = link;
}

void pool_destroy(struct pool *pool)
{
    for (struct pool_link *chunk = pool->chunks, *next; chunk != NULL; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
}
