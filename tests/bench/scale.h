/* What the parts of the scale benchmark share. */
#ifndef TESTS_BENCH_SCALE_H
#define TESTS_BENCH_SCALE_H

#include "tests/bench/load.h"
#include "tests/support/instance.h"

/* The large table has this many times the quotas of the small one. */
#define SCALE_FACTOR 10
#define SCALE_MAX_ROUNDS 100
/* For work on a whole table, on a slow or busy machine. */
#define SCALE_PATIENCE_MS 900000

enum size { SIZE_SMALL, SIZE_LARGE, SIZE_COUNT };

struct scale {
    int small_quotas;
    int rounds;         /* 0 leaves it to each part */
    bool is_quick;      /* only to show that the benchmark works, so no core is claimed */
    const char *tables; /* the folder that holds a data folder for each size */
};

/* The parts. */
void scale_import(const struct scale *scale);
void scale_import_mixed(const struct scale *scale);
void scale_start(const struct scale *scale);
void scale_buckets(const struct scale *scale);
void scale_writes(const struct scale *scale);
void scale_plans(const struct scale *scale);
void scale_stalls_small(const struct scale *scale);
void scale_stalls_large(const struct scale *scale);
void scale_verify(const struct scale *scale);
void scale_sealing(const struct scale *scale);
void scale_history_day(const struct scale *scale);
void scale_history_reads(const struct scale *scale);
void scale_move(const struct scale *scale);
void scale_outage(const struct scale *scale);

int scale_quotas(const struct scale *scale, enum size size);
int scale_rounds(const struct scale *scale, int usual);

/* Users have daily limits, so their buckets stay alive and are saved. The small table has every
 * tenth name of the large, so that the quotas of both are of one size. */
struct workload scale_workload(const struct scale *scale, enum size size);

/* Starts quotad on the server's core with one network thread. Either pointer may be NULL. The
 * second also waits until it has verified its audit trail, which would disturb a measurement. */
struct instance *scale_launch(const struct scale *scale, const char *data,
                              const char *const *flags);
struct instance *scale_serve(const struct scale *scale, const char *data, const char *const *flags);

/* A new data folder with the quotas of that size. They are imported when first needed. */
const char *scale_copy_table(const struct scale *scale, enum size size);

/* Stops the server and deletes its databases, which are large. */
void scale_discard(struct instance *server);

/* Checks each of the workload's users once. */
void scale_touch_users(struct instance *server, const struct workload *workload);

double scale_file_bytes(const char *path);

/* One figure from each round. */
struct samples {
    size_t count;
    double values[SCALE_MAX_ROUNDS];
};

void samples_add(struct samples *samples, double value);
double samples_median(struct samples samples);

#define NO_TARGET 0 /* as a bound */

/* Prints a row: both medians, the ratio within a round, and whether it is at most `bound`. */
void samples_compare(const char *what, const char *unit, const struct samples *samples,
                     const struct samples *base, double bound);

#endif
