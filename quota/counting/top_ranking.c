#include "quota/counting/top_ranking.h"

#include <stdlib.h>

/* Sums over the few summaries of a window stay far below 2^63, and are cut to QUOTA_MAX last. */
struct candidate {
    uint64_t hash;
    struct text name;
    uint64_t total, peak, refused;
    uint64_t paid; /* under the measure that ranks */
};

struct top_ranking {
    struct top_query query;
    uint64_t tolls;
    char *names;
    size_t name_bytes, count;
    struct candidate candidates[];
};

struct top_ranking *top_ranking_create(const struct top_query *query, size_t summary_count)
{
    size_t capacity = summary_count * TOP_SUMMARY_NAMES;
    struct top_ranking *ranking = malloc(sizeof *ranking + capacity * sizeof(struct candidate) +
                                         summary_count * TOP_SUMMARY_NAME_BYTES);

    if (ranking != NULL)
        *ranking =
            (struct top_ranking){.query = *query, .names = (char *)&ranking->candidates[capacity]};
    return ranking;
}

void top_ranking_take(struct top_ranking *ranking, const struct top_summary *summary)
{
    enum type type = ranking->query.type;
    enum type ranked = ranking->query.by_refusals ? TOP_REFUSED : type;
    char *names = ranking->names + ranking->name_bytes;

    memcpy(names, summary->names, summary->name_bytes);
    ranking->name_bytes += summary->name_bytes;
    ranking->tolls += summary->tolls.of[ranked];
    for (size_t i = 0; i < summary->count; i++) {
        const uint64_t *sums = summary->sums[i].of;

        if (sums[ranked] == 0 && sums[TOP_REFUSED] == 0 && sums[type] == 0)
            continue;
        ranking->candidates[ranking->count++] = (struct candidate){
            .hash = summary->keys[i].hash,
            .name = {names + summary->keys[i].offset, summary->keys[i].length},
            .total = sums[type],
            .peak = top_summary_peaks(summary, i)->of[type],
            .refused = sums[TOP_REFUSED],
            .paid = top_summary_paid(summary, i)->of[ranked],
        };
    }
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_hash(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;

    return compare_numbers(a->hash, b->hash);
}

static int by_total(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;

    if (a->total != b->total)
        return compare_numbers(b->total, a->total);
    if (a->refused != b->refused)
        return compare_numbers(b->refused, a->refused);

    size_t shared = a->name.length < b->name.length ? a->name.length : b->name.length;
    int order = memcmp(a->name.bytes, b->name.bytes, shared);
    return order != 0 ? order : compare_numbers(a->name.length, b->name.length);
}

static int by_refusals(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;

    return a->refused != b->refused ? compare_numbers(b->refused, a->refused) : by_total(a, b);
}

/* Leaves one candidate for each name in the scope. */
static void combine(struct top_ranking *ranking)
{
    struct candidate *candidates = ranking->candidates;
    size_t kept = 0;

    qsort(candidates, ranking->count, sizeof *candidates, by_hash);
    for (size_t i = 0; i < ranking->count; i++) {
        if (!token_scope_covers_name(ranking->query.scope, ranking->query.level,
                                     candidates[i].name))
            continue;
        if (kept == 0 || candidates[kept - 1].hash != candidates[i].hash) {
            candidates[kept++] = candidates[i];
            continue;
        }

        struct candidate *first = &candidates[kept - 1];
        first->total += candidates[i].total;
        first->refused += candidates[i].refused;
        first->paid += candidates[i].paid;
        if (candidates[i].peak > first->peak)
            first->peak = candidates[i].peak;
    }
    ranking->count = kept;
}

static int64_t saturated(uint64_t value)
{
    return value < QUOTA_MAX ? (int64_t)value : QUOTA_MAX;
}

enum quota_status top_ranking_finish(struct top_ranking *ranking, struct top_report *out,
                                     struct quota_error *err)
{
    const struct top_query *query = &ranking->query;

    combine(ranking);
    qsort(ranking->candidates, ranking->count, sizeof *ranking->candidates,
          query->by_refusals ? by_refusals : by_total);

    size_t count = ranking->count < query->limit ? ranking->count : query->limit;
    while (query->by_refusals && count > 0 && ranking->candidates[count - 1].refused == 0)
        count--;
    struct top_row *rows = calloc(count + 1, sizeof *rows);
    if (rows == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for %zu rows of top", count);

    for (size_t i = 0; i < count; i++) {
        const struct candidate *candidate = &ranking->candidates[i];

        text_copy(rows[i].name, candidate->name);
        rows[i].total = saturated(candidate->total);
        rows[i].peak_per_sec = saturated(candidate->peak);
        rows[i].refused = saturated(candidate->refused);
        rows[i].max_error = saturated(ranking->tolls - candidate->paid);
    }
    out->rows = rows;
    out->count = count;
    out->max_error = saturated(ranking->tolls);
    return QUOTA_OK;
}
