#include "quota/counting/top_ranking.h"

#include <stdlib.h>

/* Sums over the few slices of a window stay far below 2^63, and are cut to QUOTA_MAX last. */
struct candidate {
    uint64_t hash;
    struct text name;
    uint64_t total, peak, refused;
    uint64_t paid; /* under the measure that ranks */
    /* The present rate is `recent` over `recent_sec`. The second that is under way would make it
     * look low, so that counts only for a name that has nothing older. */
    uint64_t recent, this_second;
    double recent_sec;
};

struct top_ranking {
    struct top_query query;
    uint64_t tolls;
    char *names;
    size_t name_bytes, count;
    struct candidate candidates[];
};

static const char *take_names(struct top_ranking *ranking, const struct top_slice *slice)
{
    char *names = ranking->names + ranking->name_bytes;

    if (slice->count > 0)
        memcpy(names, slice->names, slice->name_bytes);
    ranking->name_bytes += slice->name_bytes;
    return names;
}

static void take_slice(struct top_ranking *ranking, const struct top_slice *slice)
{
    enum type type = ranking->query.type;
    enum type ranked = ranking->query.by_refusals ? TOP_REFUSED : type;
    const char *names = take_names(ranking, slice);

    ranking->tolls += slice->tolls.of[ranked];
    for (size_t i = 0; i < slice->count; i++) {
        struct candidate candidate = {
            .hash = slice->keys[i].hash,
            .name = {names + slice->keys[i].offset, slice->keys[i].length},
            .total = top_slice_get(slice, TOP_SUM, type, i),
            .peak = top_slice_get(slice, TOP_PEAK, type, i),
            .refused = top_slice_get(slice, TOP_SUM, TOP_REFUSED, i),
            .paid = top_slice_get(slice, TOP_PAID, ranked, i),
        };

        if (candidate.total != 0 || candidate.refused != 0)
            ranking->candidates[ranking->count++] = candidate;
    }
}

/* Each sighting gives the time that the rate would cover if it were the name's first, and the
 * longest wins. A slice does not say when in it a name began, but a sum of 600 with a peak of 200
 * took 3 s.
 */
static void take_recent(struct top_ranking *ranking, const struct top_recent *recent)
{
    const struct top_slice *slice = recent->slice;
    const char *names = take_names(ranking, slice);

    for (size_t i = 0; i < slice->count; i++) {
        uint64_t sum = top_slice_get(slice, TOP_SUM, ranking->query.type, i);
        uint64_t peak = top_slice_get(slice, TOP_PEAK, ranking->query.type, i);
        struct candidate candidate = {
            .hash = slice->keys[i].hash,
            .name = {names + slice->keys[i].offset, slice->keys[i].length},
            .recent_sec = (double)recent->later_sec,
        };

        if (sum == 0 || peak == 0)
            continue;
        if (recent->age == TOP_THIS_SECOND) {
            candidate.this_second = sum;
        } else if (recent->age != TOP_EARLIER) {
            candidate.recent = sum;
            candidate.recent_sec += (double)sum / (double)peak;
        }
        ranking->candidates[ranking->count++] = candidate;
    }
}

struct top_ranking *top_ranking_create(const struct top_query *query,
                                       const struct top_slice *const *slices, size_t count,
                                       const struct top_recent *recent, size_t recent_count)
{
    size_t capacity = 0;
    size_t name_bytes = 0;

    for (size_t i = 0; i < count + recent_count; i++) {
        const struct top_slice *slice = i < count ? slices[i] : recent[i - count].slice;
        capacity += slice->count;
        name_bytes += slice->name_bytes;
    }
    struct top_ranking *ranking =
        malloc(sizeof *ranking + capacity * sizeof(struct candidate) + name_bytes);
    if (ranking == NULL)
        return NULL;
    *ranking =
        (struct top_ranking){.query = *query, .names = (char *)&ranking->candidates[capacity]};
    for (size_t i = 0; i < count; i++)
        take_slice(ranking, slices[i]);
    for (size_t i = 0; i < recent_count; i++)
        take_recent(ranking, &recent[i]);
    return ranking;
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

static uint64_t rate_per_min(const struct candidate *candidate)
{
    double rate = candidate->recent_sec > 0 ? 60 * (double)candidate->recent / candidate->recent_sec
                                            : 60 * (double)candidate->this_second;
    return rate < (double)QUOTA_MAX ? (uint64_t)(rate + 0.5) : QUOTA_MAX;
}

static int by_rate(const void *left, const void *right)
{
    int order = compare_numbers(rate_per_min(right), rate_per_min(left));

    return order != 0 ? order : by_total(left, right);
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
        first->recent += candidates[i].recent;
        first->this_second += candidates[i].this_second;
        if (candidates[i].recent_sec > first->recent_sec)
            first->recent_sec = candidates[i].recent_sec;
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
          query->by_refusals ? by_refusals
          : query->by_rate   ? by_rate
                             : by_total);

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
        rows[i].rate_per_min = saturated(rate_per_min(candidate));
        rows[i].refused = saturated(candidate->refused);
        rows[i].max_error = saturated(ranking->tolls - candidate->paid);
    }
    out->rows = rows;
    out->count = count;
    out->max_error = saturated(ranking->tolls);
    return QUOTA_OK;
}
