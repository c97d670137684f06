/* Finds a host's address on a thread of its own, since a name server may take many seconds. */
#ifndef STORAGE_REDIS_REDIS_LOOKUP_H
#define STORAGE_REDIS_REDIS_LOOKUP_H

#include "storage/redis/redis_url.h"

/* Returns a descriptor that polls as readable once the look-up has ended, or -1 if the system has
 * no room for one. Closing the descriptor abandons the look-up. */
int redis_lookup_start(const char *host);

/* Reads the outcome from a readable descriptor, and closes it. `out` gets the numeric address, or
 * after false the reason why there is none. */
bool redis_lookup_finish(int fd, char out[REDIS_URL_PART_SIZE]);

#endif
