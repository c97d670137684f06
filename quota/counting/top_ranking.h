/* Turns the slices of a window into a report. Copying from them is quick, so that their lock can be
 * let go before the sorting. */
#ifndef QUOTA_COUNTING_TOP_RANKING_H
#define QUOTA_COUNTING_TOP_RANKING_H

#include "quota/counting/top.h"
#include "quota/counting/top_slice.h"

struct top_ranking;

/* A slice of the last minute, and what it says of a present rate. */
struct top_recent {
    const struct top_slice *slice;
    enum { TOP_THIS_SECOND, TOP_THIS_SLICE, TOP_LAST_SLICE, TOP_EARLIER } age;
    int64_t later_sec; /* the whole seconds since it ended, as far as the rate covers them */
};

/* Returns NULL when there is no memory. The caller frees the result with free. */
struct top_ranking *top_ranking_create(const struct top_query *query,
                                       const struct top_slice *const *slices, size_t count,
                                       const struct top_recent *recent, size_t recent_count);

/* Fills in all but since_ms. Call it once. */
enum quota_status top_ranking_finish(struct top_ranking *ranking, struct top_report *out,
                                     struct quota_error *err);

#endif
