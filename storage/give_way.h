/* Lets checks have a core that they share with long background work.
 *
 * A network thread that wakes too soon after it last ran does not preempt anybody, and Linux would
 * notice that the other's slice is over only at its next tick, up to 4 ms later. */
#ifndef STORAGE_GIVE_WAY_H
#define STORAGE_GIVE_WAY_H

#include <stddef.h>

/* Lets a waiting thread run, unless it has just done so. It is cheap enough to call for each item
 * of a long loop. */
void give_way(void);

/* The same for a loop over bytes, which calls it with their offset or with how many are left. */
static inline void give_way_at_byte(size_t at)
{
    if (at % 1024 < 4) /* a character may take four */
        give_way();
}

/* Does so between SQLite's reads and writes, which is all that a commit or a checkpoint is. Call it
 * once, before SQLite opens anything. */
void give_way_in_files(void);

#endif
