/* What a write that succeeded still wants its author to know. A zeroed list is empty. */
#ifndef API_CORE_WARNINGS_H
#define API_CORE_WARNINGS_H

#include "api/core/reply.h"

/* Warnings beyond this many are counted, but not shown. */
#define WARNINGS_MAX_SHOWN 1000

struct warnings {
    struct buffer urgent, ordinary; /* the messages, each with its NUL */
    size_t urgent_count, count;
};

__attribute__((format(printf, 2, 3))) void warnings_add(struct warnings *warnings,
                                                        const char *format, ...);

/* The same, for protection that the write takes away. These are shown first, so that a large
 * import's thousand other warnings cannot hide one. */
__attribute__((format(printf, 2, 3))) void warnings_add_urgent(struct warnings *warnings,
                                                               const char *format, ...);

/* Appends the member `warnings` to an object that is open. */
void warnings_write(const struct warnings *warnings, struct buffer *out);

/* For a reply that can have no body: puts the first and a count of the rest in X-Warnings. */
void warnings_write_header(const struct warnings *warnings, struct reply *reply);

void warnings_clear(struct warnings *warnings);

#endif
