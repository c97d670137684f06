/* Which names history counts apart. The others of a level are counted together, under `*`.
 *
 * Each day, the first `max_names` of a level are let in, and so is any with a quota of its own. As
 * many again are kept for names that were in yesterday or that prove heavy, so that a flood of junk
 * names hides no real tenant. Names are told apart by their seeded 64-bit hash alone. One thread at
 * a time may use a census. */
#ifndef QUOTA_COUNTING_CENSUS_H
#define QUOTA_COUNTING_CENSUS_H

#include "quota/base/table.h"
#include "quota/counting/figures.h"
#include "quota/ledger/names.h"

#define CENSUS_REST "*"
/* A name that was left out is heavy once it has done the work of so many average checks of `*`. */
#define CENSUS_HEAVY_CHECKS 100
#define CENSUS_CANDIDATES 16384

struct counted_name {
    struct entry entry;
    int64_t day; /* the start of the last on which it was let in */

    /* What totals.c has counted in the minute of `second`, and not yet handed on. */
    int64_t second, operations_in_second;
    struct figures figures;
    struct counted_name *next_changed; /* NULL unless it is in the list of those */

    int64_t apart_since_ns; /* what it was charged before then may be under `*` */
    /* For whoever takes the totals, who alone may use this. It starts zeroed. */
    struct {
        size_t row;
        int64_t id, id_generation, last_day;
    } taker;
    uint8_t level;
    char text[]; /* a table's is in its long form */
};

/* Whether the name at this level of a check's names has a quota of its own. */
typedef bool census_has_quota_fn(void *context, const struct text texts[LEVEL_COUNT],
                                 enum level level);

struct census_level {
    struct table names;
    struct counted_name *rest;
    int64_t count;       /* of the names that were let in today */
    int64_t left_out_ns; /* when a name last was */
    /* Today's checks of names that were left out, and the heaviest of those names lately. */
    int64_t rest_checks, rest_operations, rest_bytes;
    struct {
        uint32_t tag, weight;
    } candidates[CENSUS_CANDIDATES];
};

/* Set the first three fields, and zero the rest. */
struct census {
    int64_t max_names;
    census_has_quota_fn *has_quota;
    void *context;

    int64_t today; /* its start */
    struct census_level levels[LEVEL_COUNT];
};

bool census_init(struct census *census);

/* Accepts one that failed to start. */
void census_destroy(struct census *census);

void census_start_day(struct census *census, int64_t start_sec);

static inline struct counted_name *census_find(const struct census *census,
                                               const struct names *names, enum level level)
{
    return (struct counted_name *)table_find(&census->levels[level].names, names->hashes[level]);
}

/* Decides on a name that is not in today, and gives where its work is to be counted. */
struct counted_name *census_consider(struct census *census, const struct names *names,
                                     enum level level, const struct figures *work, int64_t now_ns);

/* Finds or adds a name that was in on a day before a restart. NULL without memory. */
struct counted_name *census_restore(struct census *census, const struct names *names,
                                    enum level level, int64_t day);

/* Frees the names in one slot of a level's table that were last in before a day, and that have
 * nothing for the taker. */
void census_forget(struct census *census, enum level level, size_t slot, int64_t day);

#endif
