/* Exact totals of each name and minute, and the refusals, until they are taken to be stored.
 *
 * It stands apart from the engine, behind its own lock. Any thread may count, and counting never
 * waits for a disk. The other functions are for one thread at a time, called the taker. Times in
 * seconds are by the system's clock. */
#ifndef QUOTA_COUNTING_TOTALS_H
#define QUOTA_COUNTING_TOTALS_H

#include "quota/counting/census.h"
#include "quota/counting/refusal.h"
#include "quota/counting/use_buffers.h"

/* What may wait for a taker that is stuck. More is dropped, and reported as lost. */
#define TOTALS_MAX_ROWS (1 << 20)
#define TOTALS_MAX_REFUSALS (1 << 18)

/* From `start` up to, but not including, `end`, in seconds. A zeroed one is empty. */
struct span {
    int64_t start, end;
};

/* Widens a span to cover another. */
static inline void span_extend(struct span *span, struct span more)
{
    if (span->end <= span->start)
        *span = more;
    else if (more.end > more.start)
        *span = (struct span){lesser(span->start, more.start), greater(span->end, more.end)};
}

struct totals_options {
    uint64_t seed; /* callers choose names, so it should be random */
    int64_t max_names;
    census_has_quota_fn *has_quota;
    void *context; /* for has_quota */
    time_zone_fn *zone;
};

struct totals;

/* NULL without memory. */
struct totals *totals_create(const struct totals_options *options, int64_t now_sec);

/* Accepts NULL. */
void totals_destroy(struct totals *totals);

time_zone_fn *totals_zone(const struct totals *totals);

/* The day of the time zone that has this second. */
struct span totals_day_at(const struct totals *totals, int64_t sec);

/* From now_ns on, the system's clock shows running time plus this. Any thread may call it. */
void totals_set_wall_offset(struct totals *totals, int64_t offset_ns, int64_t now_ns);

/* Counts as top_count does, but a refund comes off the minute in which it was charged. */
void totals_count(struct totals *totals, const struct use_event *events, size_t count);

/* A name lasts while its `taker.row` is not 0. Rows of one name and minute add up. */
struct minute_row {
    struct counted_name *name;
    int64_t minute; /* its start */
    struct figures figures;
};

/* Its functions must be quick, since counting waits for some of the calls. */
struct totals_taker {
    void (*take_row)(void *context, const struct minute_row *row);
    /* It comes to own the refusal, whose entry.hash is set. */
    void (*take_refusal)(void *context, struct counted_refusal *refusal);
    void *context;
};

/* Hands on all that was counted since the last call. A refund never comes in an earlier call than
 * its charge. Returns the span of what was dropped for want of memory. */
struct span totals_take(struct totals *totals, const struct totals_taker *taker);

/* Finds or adds a name, in its long form, that was counted apart at a time before a restart. NULL
 * without memory. */
struct counted_name *totals_restore(struct totals *totals, enum level level, const char *name,
                                    int64_t sec);

/* Frees the names that were last active before yesterday. It has work to do once a day. */
void totals_forget_idle(struct totals *totals);

#endif
