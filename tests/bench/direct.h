/* The engine called in this process through libquotad, as a server that links it would. */
#ifndef TESTS_BENCH_DIRECT_H
#define TESTS_BENCH_DIRECT_H

#include "tests/bench/load.h"

struct direct;

#define DIRECT_MAX_BATCH 64

/* batch is the number of checks in one call. With `holds`, each takes a ticket and settles it. */
struct direct *direct_create(const struct workload *workload, size_t batch, bool holds);

/* Accepts NULL. */
void direct_destroy(struct direct *direct);

/* The time covers filling in each request, validation, a clock read and upkeep. */
struct tally direct_run(struct direct *direct, struct stretch stretch);

#endif
