#include "tests/bench/figures.h"

#include <stdlib.h>

#include "quota/base/status.h"

#define STEPS (1 << HISTOGRAM_BITS)

/* Values under 2 * STEPS have a range each. Larger ones are shifted down to lie under that. */
static size_t range_of(int64_t value)
{
    int shift = 63 - __builtin_clzll((uint64_t)value | STEPS) - HISTOGRAM_BITS;
    return (size_t)shift * STEPS + (size_t)(value >> shift);
}

void histogram_add(struct histogram *histogram, int64_t value)
{
    histogram->counts[range_of(value)]++;
    histogram->total++;
}

double histogram_percent_over(const struct histogram *histogram, int64_t value)
{
    int64_t over = histogram->total;
    for (size_t range = 0; range <= range_of(value); range++)
        over -= histogram->counts[range];
    return 100.0 * (double)over / (double)histogram->total;
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
    sum->total += part->total;
    for (size_t i = 0; i < COUNT_OF(sum->counts); i++)
        sum->counts[i] += part->counts[i];
}

int64_t histogram_percentile(const struct histogram *histogram, int percent)
{
    int index = 0;
    for (int64_t seen = histogram->counts[0]; seen * 100 < histogram->total * percent;)
        seen += histogram->counts[++index];
    int shift = index < STEPS ? 0 : index / STEPS - 1;
    return (int64_t)(((uint64_t)(index - shift * STEPS + 1) << shift) - 1);
}

static int compare_values(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double quantile(const double *sorted, size_t count, double share)
{
    double place = share * (double)(count - 1);
    size_t below = (size_t)place, above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (place - (double)below) * (sorted[above] - sorted[below]);
}

struct spread spread_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
    return (struct spread){quantile(values, count, 0.25), quantile(values, count, 0.5),
                           quantile(values, count, 0.75)};
}
