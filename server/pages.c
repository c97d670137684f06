#include "server/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Whole pages only, since the heap keeps its books on either side of a block. */
void pages_discard_behind(char *block, size_t spent)
{
    size_t page = (size_t)getpagesize();
    size_t first = -(uintptr_t)block % page;
    if (spent < first + page)
        return;
    size_t end = spent - (spent - first) % page;
    size_t start = end - first > 2 * PAGES_STEP_BYTES ? end - 2 * PAGES_STEP_BYTES : first;
    (void)madvise(block + start, end - start, MADV_DONTNEED);
}
