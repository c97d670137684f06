/* Keeping whole numbers within bounds. */
#ifndef QUOTA_BASE_BOUNDS_H
#define QUOTA_BASE_BOUNDS_H

#include "quota/model/type.h"

static inline int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Rounds toward minus infinity. The divisor is at least 1. */
static inline int64_t divided_down(int64_t value, int64_t divisor)
{
    return (value < 0 ? value - divisor + 1 : value) / divisor;
}

/* Saturates at QUOTA_MAX either way. */
static inline int64_t bounded_sum(int64_t a, int64_t b)
{
    return greater(lesser(a + b, QUOTA_MAX), -QUOTA_MAX);
}

/* The same, for a factor of at least 1. */
static inline int64_t bounded_product(int64_t value, int64_t factor)
{
    int64_t product;
    if (__builtin_mul_overflow(value, factor, &product))
        return value < 0 ? -QUOTA_MAX : QUOTA_MAX;
    return bounded_sum(product, 0);
}

#endif
