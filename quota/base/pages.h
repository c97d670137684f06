/* Large zeroed memory, of which only the pages that are used become resident. calloc does not
 * promise that, and under ThreadSanitizer it writes every byte. */
#ifndef QUOTA_BASE_PAGES_H
#define QUOTA_BASE_PAGES_H

#include <stddef.h>
#include <sys/mman.h>

/* NULL without memory. */
static inline void *pages_reserve(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages != MAP_FAILED ? pages : NULL;
}

/* Accepts NULL. */
static inline void pages_release(void *pages, size_t size)
{
    if (pages != NULL)
        (void)munmap(pages, size);
}

#endif
