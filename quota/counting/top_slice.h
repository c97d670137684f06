/* A summary that takes no more names, packed to about a sixth of its size.
 *
 * Each measure's sums, peaks and payments are a column that is as wide as its largest number, so a
 * measure that nobody uses takes no room. */
#ifndef QUOTA_COUNTING_TOP_SLICE_H
#define QUOTA_COUNTING_TOP_SLICE_H

#include "quota/counting/top_summary.h"

enum top_figure { TOP_SUM, TOP_PEAK, TOP_PAID, TOP_FIGURE_COUNT };

/* A zeroed slice is empty. */
struct top_slice {
    size_t count, name_bytes;
    struct top_measures tolls;
    struct top_key *keys; /* owns the names and the columns too, which follow the keys */
    const char *names;
    struct top_column {
        unsigned char *bytes;
        size_t width;
    } columns[TOP_FIGURE_COUNT][TYPE_COUNT];
};

/* Replaces the slice with a copy of the summary. Without memory it has no names, and tolls that are
 * as high as any of them was, and the result is false. */
bool top_slice_pack(struct top_slice *slice, const struct top_summary *summary);

void top_slice_clear(struct top_slice *slice);

uint64_t top_slice_get(const struct top_slice *slice, enum top_figure figure, int measure,
                       size_t entry);

#endif
