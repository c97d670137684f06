/* Summaries of measurements. */
#ifndef TESTS_BENCH_FIGURES_H
#define TESTS_BENCH_FIGURES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each power of two is cut into 2^HISTOGRAM_BITS ranges, so a reading is at most 1.6% high. */
#define HISTOGRAM_BITS 6

/* Zeroed, it is empty. */
struct histogram {
    int64_t total;
    int64_t counts[64 << HISTOGRAM_BITS];
};

/* value is 0 or more. */
void histogram_add(struct histogram *histogram, int64_t value);

void histogram_merge(struct histogram *sum, const struct histogram *part);

/* A value that `percent` of those added do not exceed. */
int64_t histogram_percentile(const struct histogram *histogram, int percent);

/* The share of values that lie past the range of this one. */
double histogram_percent_over(const struct histogram *histogram, int64_t value);

struct spread {
    double low, median, high; /* the quartiles */
};

/* Sorts values, of which there is at least one. */
struct spread spread_of(double *values, size_t count);

static inline const char *verdict_word(bool has_held)
{
    return has_held ? "held" : "MISSED";
}

#endif
