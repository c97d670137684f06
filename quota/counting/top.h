/* The heaviest users, groups, tables, namespaces and servers of the recent past, in bounded memory.
 *
 * It stands apart from the engine, behind its own lock, and any thread may call any function. It
 * keeps the latest time that it was given, so a caller that is late to the lock changes nothing.
 */
#ifndef QUOTA_COUNTING_TOP_H
#define QUOTA_COUNTING_TOP_H

#include "quota/counting/use_buffers.h"
#include "quota/model/token_scope.h"

enum top_window { TOP_MINUTE, TOP_HOUR, TOP_DAY, TOP_WINDOW_COUNT };

extern const char *const top_window_names[TOP_WINDOW_COUNT];

struct top;

/* Callers choose names, so the seed should be random. The caller owns *out, which is NULL after a
 * failure. */
enum quota_status top_create(uint64_t seed, struct top **out, struct quota_error *err);

/* Accepts NULL. */
void top_destroy(struct top *top);

/* Counts the work of admitted checks, and the refusals. A settle corrects the count to the work
 * that was really done: its refund comes out of what the name has used in the current second, and
 * no more. */
void top_count(struct top *top, const struct use_event *events, size_t count);

struct top_query {
    enum level level;
    enum type type; /* any but TYPE_CONCURRENCY */
    enum top_window window;
    bool by_refusals; /* ranks by `refused` instead of `total` */
    bool has_rates;   /* asks for each row's rate_per_min */
    bool by_rate;     /* ranks by that; only with has_rates */
    size_t limit;
    const struct token_scope *scope; /* only the names that it covers; may be NULL */
};

struct top_row {
    char name[NAME_SIZE];
    int64_t total, peak_per_sec, refused;
    /* The present rate, whatever the window: over the last 5 to 9 whole seconds, or for a name that
     * is new in the last minute, over those since its first. */
    int64_t rate_per_min;
    int64_t max_error; /* the most that `total`, or `refused` if ranked so, is short by */
};

struct top_report {
    struct top_row *rows; /* heaviest first; the caller frees it */
    size_t count;
    int64_t max_error; /* the same for any name, listed or not */
    int64_t since_ms;  /* where the window starts */
};

/* After a failure *out owns nothing. */
enum quota_status top_report(struct top *top, const struct top_query *query, int64_t now_ns,
                             struct top_report *out, struct quota_error *err);

#endif
