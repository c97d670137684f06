/* The heavy names of one stream, under sixteen measures at once, in fixed memory.
 *
 * It is weighted Misra-Gries with decrements in batches (Anderson and others, "A High-Performance
 * Algorithm for Identifying Frequent Items in Data Streams", 2017). When the table is full, each
 * measure takes a toll from every name, and names with nothing left under any measure leave.
 *
 * A name keeps its sum and the tolls it has paid apart, so that one which never left is exact:
 *
 *     sum <= the truth <= sum - paid + tolls, and for an absent name, the truth <= tolls.
 *
 * Say tolls of 3 and 4 were taken. A name that came between them with 10 has paid 4, and may have
 * lost up to 3 in the first: the truth is 10 to 13. One thread at a time may use a summary. */
#ifndef QUOTA_COUNTING_TOP_SUMMARY_H
#define QUOTA_COUNTING_TOP_SUMMARY_H

#include "quota/model/subject.h"
#include "quota/model/type.h"

#define TOP_SUMMARY_NAMES 10240
#define TOP_SUMMARY_NAME_BYTES (128 * TOP_SUMMARY_NAMES)
#define TOP_SUMMARY_SLOTS 32768

/* A measure for each rate type. Concurrency has no total, so refusals take its place. */
#define TOP_REFUSED TYPE_CONCURRENCY

struct top_measures {
    uint64_t of[TYPE_COUNT]; /* each 0 to QUOTA_MAX */
};

/* Names are told apart by their seeded 64-bit hash alone. */
struct top_name {
    uint64_t hash;
    struct text namespace; /* of a table; otherwise empty */
    struct text text;
};

struct top_key {
    uint64_t hash;
    uint32_t offset, length; /* in `names` */
};

/* A zeroed summary is empty. Entries are in parallel arrays, so that counting touches only `sums`,
 * and memory that no name has needed is never touched at all. */
struct top_summary {
    size_t count, name_bytes;
    size_t payers; /* later entries have paid nothing, whatever `paid` holds */
    bool has_peaks;
    struct top_measures tolls;
    uint16_t slots[TOP_SUMMARY_SLOTS]; /* an entry's index plus 1 */
    struct top_key keys[TOP_SUMMARY_NAMES];
    struct top_measures sums[TOP_SUMMARY_NAMES];
    struct top_measures paid[TOP_SUMMARY_NAMES];
    struct top_measures peaks[TOP_SUMMARY_NAMES];
    char names[TOP_SUMMARY_NAME_BYTES];
};

/* Starts to load the entry that the name probably has, or will get. That lets the misses
 * of many names overlap. Unless it is inlined early, GCC takes it for a function with no effect and
 * drops the call. */
__attribute__((always_inline)) static inline void
top_summary_prefetch(const struct top_summary *summary, uint64_t hash)
{
    size_t slot = summary->slots[hash % TOP_SUMMARY_SLOTS];
    size_t entry = (slot != 0 ? slot - 1 : summary->count) % TOP_SUMMARY_NAMES;
    const uint64_t *sums = summary->sums[entry].of;

    __builtin_prefetch(&summary->keys[entry]);
    __builtin_prefetch(&sums[0]);
    __builtin_prefetch(&sums[TYPE_COUNT / 2]);
    __builtin_prefetch(&sums[TYPE_COUNT - 1]);
}

void top_summary_clear(struct top_summary *summary);

void top_summary_add(struct top_summary *summary, const struct top_name *name,
                     const struct top_measures *amounts);

/* Takes back as much of the amounts as the name has here and has not paid in tolls. */
void top_summary_refund(struct top_summary *summary, const struct top_name *name,
                        const struct top_measures *amounts);

/* Adds the summary of one second to that of a longer time, which takes nothing else. */
void top_summary_absorb(struct top_summary *summary, const struct top_summary *second);

const struct top_measures *top_summary_paid(const struct top_summary *summary, size_t entry);

/* For the summary of one second, these are its sums. */
const struct top_measures *top_summary_peaks(const struct top_summary *summary, size_t entry);

#endif
