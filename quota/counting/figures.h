/* What history keeps of one name for one span of time. */
#ifndef QUOTA_COUNTING_FIGURES_H
#define QUOTA_COUNTING_FIGURES_H

#include "quota/base/bounds.h"
#include "quota/base/calendar.h"

#define SEC_PER_MINUTE INT64_C(60)
#define SEC_PER_HOUR INT64_C(3600)

/* Each figure's field in a reply and column in SQL. All but the last are sums. */
/* clang-format off */
#define FIGURES(X)                  \
    X(READS,       "reads")         \
    X(WRITES,      "writes")        \
    X(READ_BYTES,  "read_bytes")    \
    X(WRITE_BYTES, "write_bytes")   \
    X(HANDLER_MS,  "handler_ms")    \
    X(REFUSED,     "refused")       \
    X(PEAK,        "peak_per_sec")
/* clang-format on */

#define AS_ENUM(id, name) FIGURE_##id,
enum figure { FIGURES(AS_ENUM) FIGURE_COUNT };
#undef AS_ENUM

/* A sum is negative where it stands for a refund of what was stored earlier. */
struct figures {
    int64_t of[FIGURE_COUNT];
};

/* A scan counts as a read, as it does for limits. */
static inline struct figures figures_of_work(const struct work *work)
{
    const int64_t *amounts = work->amounts;

    return (struct figures){{
        [FIGURE_READS] = bounded_sum(amounts[WORK_READS], amounts[WORK_SCANS]),
        [FIGURE_WRITES] = amounts[WORK_WRITES],
        [FIGURE_READ_BYTES] = amounts[WORK_READ_BYTES],
        [FIGURE_WRITE_BYTES] = amounts[WORK_WRITE_BYTES],
        [FIGURE_HANDLER_MS] = amounts[WORK_HANDLER_MS],
    }};
}

static inline int64_t figures_operations(const struct figures *figures)
{
    return bounded_sum(figures->of[FIGURE_READS], figures->of[FIGURE_WRITES]);
}

static inline int64_t figures_bytes(const struct figures *figures)
{
    return bounded_sum(figures->of[FIGURE_READ_BYTES], figures->of[FIGURE_WRITE_BYTES]);
}

/* Adds the sums, which saturate, and keeps the higher peak. */
static inline void figures_add(struct figures *to, const struct figures *more)
{
#pragma GCC unroll 8
    for (int i = 0; i < FIGURE_PEAK; i++)
        to->of[i] = bounded_sum(to->of[i], more->of[i]);
    to->of[FIGURE_PEAK] = greater(to->of[FIGURE_PEAK], more->of[FIGURE_PEAK]);
}

/* Whether every sum is 0. */
static inline bool figures_are_empty(const struct figures *figures)
{
    int64_t bits = 0;

    for (int i = 0; i < FIGURE_PEAK; i++)
        bits |= figures->of[i];
    return bits == 0;
}

/* The start of the minute that has this second. */
static inline int64_t minute_of(int64_t sec)
{
    return sec - sec % SEC_PER_MINUTE;
}

#endif
