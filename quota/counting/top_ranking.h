/* Turns the slices of a window into a report. Copying from them is quick, so that their lock can be
 * let go before the sorting. */
#ifndef QUOTA_COUNTING_TOP_RANKING_H
#define QUOTA_COUNTING_TOP_RANKING_H

#include "quota/counting/top.h"
#include "quota/counting/top_slice.h"

struct top_ranking;

/* Returns NULL when there is no memory. The caller frees the result with free. */
struct top_ranking *top_ranking_create(const struct top_query *query,
                                       const struct top_slice *const *slices, size_t count);

/* Fills in all but since_ms. Call it once. */
enum quota_status top_ranking_finish(struct top_ranking *ranking, struct top_report *out,
                                     struct quota_error *err);

#endif
