/* The subjects, their limits and the order of checks, which are the same for every contender. */
#ifndef TESTS_BENCH_WORKLOAD_H
#define TESTS_BENCH_WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>

#define WORKLOAD_NAME_SIZE 32

/* The three limits of a check. */
enum tier { TIER_USER, TIER_TABLE, TIER_NAMESPACE, TIER_COUNT };

/* "user", "table" and "namespace". */
extern const char *const tier_names[TIER_COUNT];

struct rate {
    int amount;  /* also the burst */
    int seconds; /* 1, 60 or 86400 */
};

/* A fourth limit, on `servers/ *`. It refills so slowly that under fair shares every user is always
 * a debtor, which is the most work, and its burst is so large that it refuses nobody. */
enum server_limit { SERVER_LIMIT_NONE, SERVER_LIMIT_PLAIN, SERVER_LIMIT_FAIR };

/* Each user works on one table, and each table is in one namespace. */
struct workload {
    int subjects[TIER_COUNT];
    struct rate rates[TIER_COUNT]; /* of each subject */
    size_t check_count;            /* before the order repeats */
    int first_user;                /* the number in the first user's name */
    bool is_cluster;               /* the scope of every limit */
    bool has_plans;                /* each subject holds its tier's plan, which has the limit */
    int gap;                       /* numbers left out between one name and the next */
    enum server_limit server_limit;
};

struct workload_check {
    char names[TIER_COUNT][WORKLOAD_NAME_SIZE];
};

/* 100,000 subjects, under limits too high to refuse anything. */
extern const struct workload workload_standard;

/* "sec", "min" or "day". */
const char *rate_period(struct rate rate);

/* Names a subject, by its number from 0. A table is in its long form. */
void workload_name(const struct workload *workload, enum tier tier, int number,
                   char out[WORKLOAD_NAME_SIZE]);

/* Returns check_count checks, which the caller frees: every user in turn, in an order that is
 * shuffled anew for each pass. */
struct workload_check *workload_checks(const struct workload *workload);

/* A quota for each subject, as a body for /v1/import. The caller frees it. */
char *workload_export(const struct workload *workload);

/* The same for one of `pieces` equal shares of each tier, by its number from 0. */
char *workload_export_piece(const struct workload *workload, int piece, int pieces);

/* The same for one quota in every `pieces`, in order of path, so that it reaches all over. */
char *workload_export_scattered_piece(const struct workload *workload, int piece, int pieces);

/* The same for a piece of the whole in order of path, as a server's export is cut. */
char *workload_export_sorted_piece(const struct workload *workload, int piece, int pieces);

#endif
