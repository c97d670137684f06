/* A request's body that has to be kept, within a budget that all such bodies share. */
#ifndef SERVER_NET_BODY_H
#define SERVER_NET_BODY_H

#include <stdatomic.h>

#include "quota/base/text.h"

/* Each body may take this much outside the budget, so that single checks always get through. */
#define BODY_FREE_BYTES 4096

struct body_budget {
    size_t limit;
    atomic_size_t used;
};

/* Changes one holder's share. Returns false, and changes nothing, if a larger one does not fit. */
bool body_budget_change(struct body_budget *budget, size_t from, size_t to);

/* A zeroed body is empty. */
struct body {
    char *bytes;
    size_t length, capacity;
};

/* Adds a piece to a body that will not pass `most` bytes. Memory is taken as bytes arrive, so a
 * length that is only declared costs nothing. Returns false if the budget or the heap has no room.
 */
bool body_append(struct body *body, struct text piece, size_t most, struct body_budget *budget);

/* Frees the bytes and gives their share back. */
void body_clear(struct body *body, struct body_budget *budget);

#endif
