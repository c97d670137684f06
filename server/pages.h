/* Gives the memory of a large heap block back to the system a little at a time.
 *
 * Freeing the block whole would stop a network thread for about a millisecond for each 10 MB. */
#ifndef SERVER_PAGES_H
#define SERVER_PAGES_H

#include <stddef.h>

/* A larger block has a mapping of its own, so the heap would not use its pages again. */
#define PAGES_MAPPED_BYTES ((size_t)1 << 20)
/* Discarding this much takes some microseconds. */
#define PAGES_STEP_BYTES ((size_t)64 << 10)

/* Says that the block's first `spent` bytes will not be read again, and discards the pages of the
 * last two steps of them. The block must still be freed. */
void pages_discard_behind(char *block, size_t spent);

#endif
