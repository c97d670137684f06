/* Checks are counted in a summary of the current second. When that second is over it joins the
 * newest slice of each window, so a check costs the same however many windows there are. It joins a
 * little with each check, since all at once would hold up checks for over a millisecond. */
#include "quota/counting/top.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "quota/base/instant.h"
#include "quota/counting/top_queue.h"
#include "quota/counting/top_ranking.h"

#define SLICE_COUNT 12
#define CLOSING_STEPS ((size_t)LEVEL_COUNT * TOP_WINDOW_COUNT)
/* More than a check can add, so that steady traffic is done with a second before the next ends. */
#define ENTRIES_PER_CHECK (4 * CLOSING_STEPS)

const char *const top_window_names[TOP_WINDOW_COUNT] = {"1m", "1h", "1d"};

static const int64_t slice_sec[TOP_WINDOW_COUNT] = {60 / SLICE_COUNT, 3600 / SLICE_COUNT,
                                                    86400 / SLICE_COUNT};

struct slice {
    int64_t number; /* its start, in slices since 1970 */
    struct top_summary levels[LEVEL_COUNT];
};

/* The last second, and how far it has been absorbed. */
struct closing {
    const struct top_summary *levels;
    int64_t sec;
    size_t step, entry; /* a step is one level into one window */
};

struct top {
    pthread_mutex_t lock;
    uint64_t seed;
    int64_t now_sec;
    struct top_queue queue;     /* of that second */
    struct top_summary *second; /* by level */
    struct closing closing;
    struct top_summary seconds[2][LEVEL_COUNT];
    struct slice slices[TOP_WINDOW_COUNT][SLICE_COUNT];
};

enum quota_status top_create(uint64_t seed, struct top **out, struct quota_error *err)
{
    struct top *top = calloc(1, sizeof *top);

    *out = NULL;
    if (top == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for top, which reserves %zu MiB",
                          sizeof *top >> 20);
    if (pthread_mutex_init(&top->lock, NULL) != 0) {
        free(top);
        return quota_fail(err, QUOTA_SYSTEM, "cannot make the lock of top");
    }
    top->seed = seed;
    top->second = top->seconds[0];
    top->closing.step = CLOSING_STEPS;
    *out = top;
    return QUOTA_OK;
}

void top_destroy(struct top *top)
{
    if (top == NULL)
        return;
    pthread_mutex_destroy(&top->lock);
    free(top);
}

/* Moves up to `most` entries of the last second into the newest slices. */
static void absorb_last_second(struct top *top, size_t most)
{
    struct closing *closing = &top->closing;
    for (; closing->step < CLOSING_STEPS; closing->step++, closing->entry = 0) {
        size_t level = closing->step / TOP_WINDOW_COUNT;
        size_t window = closing->step % TOP_WINDOW_COUNT;
        const struct top_summary *second = &closing->levels[level];
        struct slice *slice = &top->slices[window][closing->sec / slice_sec[window] % SLICE_COUNT];
        size_t count =
            second->count - closing->entry < most ? second->count - closing->entry : most;

        top_summary_absorb(&slice->levels[level], second, closing->entry, count);
        most -= count;
        closing->entry += count;
        if (closing->entry < second->count)
            return;
    }
}

static void close_second(struct top *top)
{
    absorb_last_second(top, SIZE_MAX);
    for (int window = 0; window < TOP_WINDOW_COUNT; window++) {
        int64_t number = top->now_sec / slice_sec[window];
        struct slice *slice = &top->slices[window][number % SLICE_COUNT];

        for (int level = 0; level < LEVEL_COUNT && slice->number != number; level++)
            top_summary_clear(&slice->levels[level]);
        slice->number = number;
    }
    top->closing = (struct closing){.levels = top->second, .sec = top->now_sec};
    top->second = top->seconds[top->second == top->seconds[0]];
    for (int level = 0; level < LEVEL_COUNT; level++)
        top_summary_clear(&top->second[level]);
}

static void measure_work(const struct work *work, struct top_measures *out)
{
#pragma GCC unroll 16
    for (int type = 0; type < TYPE_COUNT; type++)
        out->of[type] = type_applies(type, work) ? (uint64_t)type_cost(type, work) : 0;
    out->of[TOP_REFUSED] = 0;
}

static bool same_work(const struct work *a, const struct work *b)
{
    return memcmp(a->amounts, b->amounts, sizeof a->amounts) == 0 && a->atomic == b->atomic &&
           a->background == b->background;
}

static inline struct top_name name_at(const struct top *top, const struct text names[LEVEL_COUNT],
                                      enum level level)
{
    struct top_name name = {.hash = top->seed, .text = names[level]};

    if (level == LEVEL_TABLE) {
        name.namespace = names[LEVEL_NAMESPACE];
        name.hash = XXH3_64bits_withSeed(name.namespace.bytes, name.namespace.length, name.hash);
    }
    name.hash = XXH3_64bits_withSeed(name.text.bytes, name.text.length, name.hash);
    return name;
}

/* The names of one check, and where each is counted. */
struct entries {
    size_t count;
    struct top_summary *summaries[LEVEL_COUNT];
    struct top_name names[LEVEL_COUNT];
};

static inline void find_entries(struct top *top, const struct text names[LEVEL_COUNT],
                                struct entries *out)
{
    size_t count = 0;

    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (names[level].length > 0) {
            out->names[count] = name_at(top, names, level);
            out->summaries[count] = &top->second[level];
            top_summary_prefetch(out->summaries[count], out->names[count].hash);
            count++;
        }
    }
    out->count = count;
}

typedef void change_fn(struct top_summary *summary, const struct top_name *name,
                       const struct top_measures *amounts);

static inline void change_entries(const struct entries *entries, change_fn *change,
                                  const struct top_measures *amounts)
{
    for (size_t i = 0; i < entries->count; i++)
        change(entries->summaries[i], &entries->names[i], amounts);
}

static void count_queue(struct top *top)
{
    static const struct top_measures refusal = {.of[TOP_REFUSED] = 1};
    struct top_queue *queue = &top->queue;
    struct entries entries[TOP_QUEUE_CHECKS];
    const char *bytes = queue->names;
    size_t count = queue->count;

    for (size_t i = 0; i < count; i++) {
        struct text names[LEVEL_COUNT];

        bytes = top_queued_names(&queue->checks[i], bytes, names);
        find_entries(top, names, &entries[i]);
    }

    /* Neighbours often do the same work, which is then measured once. */
    const struct work *measured = NULL;
    struct top_measures costs;
    for (size_t i = 0; i < count; i++) {
        const struct top_queued *check = &queue->checks[i];

        if (check->is_admitted && (measured == NULL || !same_work(measured, &check->work))) {
            measured = &check->work;
            measure_work(measured, &costs);
        }
        change_entries(&entries[i], top_summary_add, check->is_admitted ? &costs : &refusal);
    }
    queue->count = queue->name_bytes = 0;
}

static void lock_at(struct top *top, int64_t now_ns)
{
    pthread_mutex_lock(&top->lock);
    if (now_ns / NS_PER_SEC > top->now_sec) {
        count_queue(top);
        close_second(top);
        top->now_sec = now_ns / NS_PER_SEC;
    }
}

void top_count_checks(struct top *top, const struct check *checks, const struct decision *decisions,
                      size_t count, int64_t now_ns)
{
    lock_at(top, now_ns);
    absorb_last_second(top, count * ENTRIES_PER_CHECK);
    for (size_t i = 0; i < count; i++) {
        bool is_lease = checks[i].mode == MODE_PARTIAL && decisions[i].has_ticket;

        if (checks[i].mode == MODE_PEEK || is_lease)
            continue;
        top_queue_add(&top->queue, &checks[i], &decisions[i]);
        if (top_queue_is_full(&top->queue))
            count_queue(top);
    }
    pthread_mutex_unlock(&top->lock);
}

static void count_settlement(struct top *top, const struct settlement *settlement)
{
    struct top_measures counted = {0};
    struct top_measures used;
    struct entries entries;
    struct text names[LEVEL_COUNT];

    for (int level = 0; level < LEVEL_COUNT; level++)
        names[level] = text_of(settlement->names[level]);
    if (!(settlement->is_lease && settlement->first))
        measure_work(&settlement->before, &counted);
    measure_work(&settlement->after, &used);

    /* What is left of each is the refund and the overrun. */
    for (int type = 0; type < TYPE_COUNT; type++) {
        uint64_t both = counted.of[type] < used.of[type] ? counted.of[type] : used.of[type];

        counted.of[type] -= both;
        used.of[type] -= both;
    }
    find_entries(top, names, &entries);
    change_entries(&entries, top_summary_refund, &counted);
    change_entries(&entries, top_summary_add, &used);
}

void top_count_settlements(struct top *top, const struct settlement *settlements, size_t count,
                           int64_t now_ns)
{
    lock_at(top, now_ns);
    absorb_last_second(top, count * ENTRIES_PER_CHECK);
    count_queue(top); /* a refund needs what its check added */
    for (size_t i = 0; i < count; i++) {
        if (settlements[i].settled)
            count_settlement(top, &settlements[i]);
    }
    pthread_mutex_unlock(&top->lock);
}

enum quota_status top_report(struct top *top, const struct top_query *query, int64_t now_ns,
                             struct top_report *out, struct quota_error *err)
{
    assert(query->type != TYPE_CONCURRENCY);
    *out = (struct top_report){0};
    struct top_ranking *ranking = top_ranking_create(query, SLICE_COUNT + 1);
    if (ranking == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to rank the names in top");

    lock_at(top, now_ns);
    count_queue(top);
    absorb_last_second(top, SIZE_MAX);
    int64_t oldest = top->now_sec / slice_sec[query->window] - (SLICE_COUNT - 1);
    top_ranking_take(ranking, &top->second[query->level]);
    for (int i = 0; i < SLICE_COUNT; i++) {
        const struct slice *slice = &top->slices[query->window][i];

        if (slice->number >= oldest)
            top_ranking_take(ranking, &slice->levels[query->level]);
    }
    pthread_mutex_unlock(&top->lock);

    out->since_ms = oldest > 0 ? oldest * slice_sec[query->window] * 1000 : 0;
    enum quota_status status = top_ranking_finish(ranking, out, err);
    top_ranking_destroy(ranking);
    return status;
}
