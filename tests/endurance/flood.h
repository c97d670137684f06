/* A server with a cap on its memory, and what to flood it with. */
#ifndef TESTS_ENDURANCE_FLOOD_H
#define TESTS_ENDURANCE_FLOOD_H

#include "quota/base/text.h"
#include "tests/endurance/size.h"
#include "tests/endurance/tenant.h"

#define MIB ((int64_t)1 << 20)
/* The kernel counts thread stacks too, though they are barely used. */
#define FLOOD_CAP_BYTES (1024 * MIB)

/* A sanitizer maps terabytes and holds on to freed memory, so there memory is neither capped nor
 * judged. The build without one does that. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define FLOOD_JUDGES_MEMORY false
#else
#define FLOOD_JUDGES_MEMORY true
#endif

/* With the tenants of tenant.h. listen and flags may be NULL. */
struct instance *flood_start(const char *listen, const char *const *flags);

/* Requires that checks, balances and writes have all come through, and stops it. */
void flood_stop(struct instance *server);

/* Opens so many sockets, and sends the opening on each. */
int *flood_open(struct instance *server, const char *endpoint, int64_t count, struct text opening);

/* Closes and frees them, and waits until the server has closed them too. */
void flood_close(struct instance *server, int *sockets, int64_t count);

void flood_cap_memory(const struct instance *server, int64_t bytes);

/* Prints the resident memory, and returns it. */
int64_t flood_note_mib(const struct instance *server, const char *when);

void flood_assert_within(const struct instance *server, const char *when, int64_t most_mib);

/* `before`, `count` pieces and `after`. Each `#` in a piece becomes its number, counted from
 * `first`. The caller frees it. */
char *flood_text(const char *before, const char *piece, int64_t first, int64_t count,
                 const char *after);

#endif
