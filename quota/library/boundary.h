/* Where libquotad's callers meet the engine: the handle, structs of any release, and failures. */
#ifndef QUOTA_LIBRARY_BOUNDARY_H
#define QUOTA_LIBRARY_BOUNDARY_H

#include "quota/engine/engine.h"
#include "quota/library/quotad.h"

/* The name of a multiple, which answers point to until the handle goes. */
struct kept_period {
    struct kept_period *next;
    enum period period;
    struct period_name name;
};

/* Whoever makes the handle supplies the time, since this layer reads no clock. */
struct quotad {
    int64_t (*now_ns)(const struct quotad *quotad);
    struct engine *engine;
    _Atomic(struct kept_period *) periods; /* of every limit that was ever set; it only grows */
};

static inline int64_t boundary_now_ns(const struct quotad *quotad)
{
    return quotad->now_ns(quotad);
}

/* Makes sure that boundary_period_name has the period. Any thread may call either. */
enum quota_status boundary_keep_period(struct quotad *quotad, enum period period,
                                       struct quota_error *err);

/* NULL for a period that was not kept. */
const char *boundary_period_name(const struct quotad *quotad, enum period period);

void boundary_free_periods(struct quotad *quotad);

/* A public struct, which starts with its size as the caller's header had it. */
struct layout {
    const char *name, *macro;
    size_t first_size; /* in the first release */
    size_t size;       /* in this one */
};

/* `last` is the field that ended the struct in the first release. It never changes. */
/* clang-format off */
#define BOUNDARY_LAYOUT(tag, last, macro)                                                      \
    {#tag, #macro, offsetof(struct tag, last) + sizeof(((struct tag *)NULL)->last),            \
     sizeof(struct tag)}

/* The amounts of a request or a report, as the engine's array. */
#define BOUNDARY_AMOUNTS(given)                                                     \
    {[WORK_READS] = (given).reads, [WORK_WRITES] = (given).writes,                  \
     [WORK_SCANS] = (given).scans, [WORK_READ_BYTES] = (given).read_bytes,          \
     [WORK_WRITE_BYTES] = (given).write_bytes, [WORK_HANDLER_MS] = (given).handler_ms}
/* clang-format on */

/* Gives the size of the caller's struct, which is also the step in an array of them. */
enum quota_status boundary_size(const struct layout *layout, const void *theirs, size_t *out,
                                struct quota_error *err);

/* Copies the caller's struct of this size to ours. What theirs lacks is 0, and what ours lacks
 * must be. */
enum quota_status boundary_copy_in(const struct layout *layout, const void *theirs, size_t size,
                                   void *ours, struct quota_error *err);

/* boundary_size and then boundary_copy_in, for a struct that is not in an array. */
enum quota_status boundary_read(const struct layout *layout, const void *theirs, void *ours,
                                struct quota_error *err);

/* Copies as much of ours as fits, and zeroes the rest of theirs. */
void boundary_copy_out(const struct layout *layout, const void *ours, void *theirs, size_t size);

/* Refuses NULL. */
enum quota_status boundary_require(const char *what, const void *pointer, struct quota_error *err);

/* The public form of a status. A failure's message goes to error, unless that is NULL. */
enum quotad_status boundary_result(enum quota_status status, const struct quota_error *err,
                                   struct quotad_error *error);

/* A NULL string is a text that was not given. */
static inline struct text boundary_text(const char *string)
{
    return string != NULL ? text_of(string) : (struct text){0};
}

#endif
