/* Checks are counted in a summary of the current second. When that second is over it joins the
 * summary of each window's newest slice, so a check costs the same however many windows there are.
 * A slice is packed when the next begins. */
#include "quota/counting/top.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "quota/base/instant.h"
#include "quota/base/pages.h"
#include "quota/counting/top_ranking.h"

#define SLICE_COUNT 12
/* So many events have their entries prefetched together, so that the cache misses overlap. */
#define EVENTS_AT_ONCE 16

const char *const top_window_names[TOP_WINDOW_COUNT] = {"1m", "1h", "1d"};

static const int64_t slice_sec[TOP_WINDOW_COUNT] = {60 / SLICE_COUNT, 3600 / SLICE_COUNT,
                                                    86400 / SLICE_COUNT};

struct window_slices {
    int64_t newest; /* a slice's number is its start, in slices since 1970 */
    struct top_summary open[LEVEL_COUNT];
    struct {
        int64_t number;
        struct top_slice levels[LEVEL_COUNT];
    } closed[SLICE_COUNT];
};

struct top {
    pthread_mutex_t lock;
    uint64_t seed;
    int64_t now_sec;
    struct top_summary second[LEVEL_COUNT];
    struct window_slices windows[TOP_WINDOW_COUNT];
};

enum quota_status top_create(uint64_t seed, struct top **out, struct quota_error *err)
{
    struct top *top = pages_reserve(sizeof *top);

    *out = NULL;
    if (top == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for top, which reserves %zu MiB",
                          sizeof *top >> 20);
    pthread_mutex_init(&top->lock, NULL);
    top->seed = seed;
    *out = top;
    return QUOTA_OK;
}

void top_destroy(struct top *top)
{
    if (top == NULL)
        return;
    for (int window = 0; window < TOP_WINDOW_COUNT; window++) {
        for (int i = 0; i < SLICE_COUNT * LEVEL_COUNT; i++)
            top_slice_clear(&top->windows[window].closed[i / LEVEL_COUNT].levels[i % LEVEL_COUNT]);
    }
    pthread_mutex_destroy(&top->lock);
    pages_release(top, sizeof *top);
}

static void start_slice(struct window_slices *window, int64_t number)
{
    window->closed[window->newest % SLICE_COUNT].number = window->newest;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        top_slice_pack(&window->closed[window->newest % SLICE_COUNT].levels[level],
                       &window->open[level]);
        top_summary_clear(&window->open[level]);
    }
    window->newest = number;
}

/* Closes the current second, if a later one has begun. */
static void advance_to(struct top *top, int64_t now_ns)
{
    if (now_ns < (top->now_sec + 1) * NS_PER_SEC)
        return;
    assert(pthread_mutex_trylock(&top->lock) != 0);
    for (int window = 0; window < TOP_WINDOW_COUNT; window++) {
        int64_t number = top->now_sec / slice_sec[window];
        struct window_slices *slices = &top->windows[window];

        if (slices->newest != number)
            start_slice(slices, number);
        for (int level = 0; level < LEVEL_COUNT; level++)
            top_summary_absorb(&slices->open[level], &top->second[level]);
    }
    for (int level = 0; level < LEVEL_COUNT; level++)
        top_summary_clear(&top->second[level]);
    top->now_sec = now_ns / NS_PER_SEC;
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

/* The names of one event, and where each is counted. */
struct entries {
    size_t count;
    struct top_summary *summaries[LEVEL_COUNT];
    struct top_name names[LEVEL_COUNT];
};

static void find_entries(struct top *top, const struct use_event *event, struct entries *out)
{
    struct text names[LEVEL_COUNT];
    size_t count = 0;

    out->count = 0;
    if (event->kind == USE_ESTIMATED || event->kind == USE_SHADOW_REFUSED)
        return;
    use_event_names(event, names);
    /* A table's name is unique only in its namespace, whose hash therefore seeds the table's. */
    struct text namespace = names[LEVEL_NAMESPACE];
    uint64_t namespace_hash = XXH3_64bits_withSeed(namespace.bytes, namespace.length, top->seed);
#pragma GCC unroll 8
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct top_name name = {namespace_hash, .text = names[level]};

        if (name.text.length == 0)
            continue;
        if (level == LEVEL_TABLE)
            name.namespace = namespace;
        if (level != LEVEL_NAMESPACE)
            name.hash = XXH3_64bits_withSeed(name.text.bytes, name.text.length,
                                             level == LEVEL_TABLE ? namespace_hash : top->seed);
        __builtin_prefetch(&top->second[level].slots[name.hash % TOP_SUMMARY_SLOTS]);
        out->summaries[count] = &top->second[level];
        out->names[count++] = name;
    }
    out->count = count;
}

/* Starts to load first the slots of some events' names, and then their entries. */
static void prepare(struct top *top, const struct use_event *events, size_t count,
                    struct entries *out)
{
    for (size_t i = 0; i < count; i++)
        find_entries(top, &events[i], &out[i]);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < out[i].count; k++)
            top_summary_prefetch(out[i].summaries[k], out[i].names[k].hash);
    }
}

static void count_settle(const struct entries *entries, const struct work *estimated,
                         const struct work *done)
{
    struct top_measures refund;
    struct top_measures overrun;

    measure_work(estimated, &refund);
    measure_work(done, &overrun);
    for (int type = 0; type < TYPE_COUNT; type++) {
        uint64_t both = refund.of[type] < overrun.of[type] ? refund.of[type] : overrun.of[type];

        refund.of[type] -= both;
        overrun.of[type] -= both;
    }
    for (size_t i = 0; i < entries->count; i++) {
        top_summary_refund(entries->summaries[i], &entries->names[i], &refund);
        top_summary_add(entries->summaries[i], &entries->names[i], &overrun);
    }
}

void top_count(struct top *top, const struct use_event *events, size_t count)
{
    static const struct top_measures refusal = {.of[TOP_REFUSED] = 1};
    struct entries entries[EVENTS_AT_ONCE];
    /* Neighbours often do the same work, which is then measured once. */
    const struct work *measured = NULL;
    struct top_measures costs;

    pthread_mutex_lock(&top->lock);
    for (size_t i = 0; i < count; i++) {
        const struct use_event *event = &events[i];
        const struct entries *found = &entries[i % EVENTS_AT_ONCE];

        if (found == entries)
            prepare(top, event, count - i < EVENTS_AT_ONCE ? count - i : EVENTS_AT_ONCE, entries);
        advance_to(top, event->now_ns);
        if (event->kind == USE_SETTLED) {
            assert(i > 0 && event[-1].kind == USE_ESTIMATED);
            count_settle(found, &event[-1].work, &event->work);
            continue;
        }
        if (event->kind == USE_ADMITTED &&
            (measured == NULL || !same_work(measured, &event->work))) {
            measured = &event->work;
            measure_work(measured, &costs);
        }
        for (size_t k = 0; k < found->count; k++)
            top_summary_add(found->summaries[k], &found->names[k],
                            event->kind == USE_ADMITTED ? &costs : &refusal);
    }
    pthread_mutex_unlock(&top->lock);
}

static struct top_recent date_slice(const struct top *top, int64_t number,
                                    const struct top_slice *slice)
{
    int64_t length_sec = slice_sec[TOP_MINUTE];
    int64_t age = top->now_sec / length_sec - number;
    int64_t since_start_sec = top->now_sec % length_sec;

    if (age == 0)
        return (struct top_recent){slice, TOP_THIS_SLICE, 0};
    return age == 1 ? (struct top_recent){slice, TOP_LAST_SLICE, since_start_sec}
                    : (struct top_recent){slice, TOP_EARLIER, since_start_sec + length_sec};
}

/* Lists the slices of the last minute, given the two that are not yet packed in it. The caller
 * holds the lock. */
static size_t list_recent(const struct top *top, enum level level, const struct top_slice *second,
                          const struct top_slice *open, struct top_recent out[SLICE_COUNT + 2])
{
    const struct window_slices *minute = &top->windows[TOP_MINUTE];
    int64_t oldest = top->now_sec / slice_sec[TOP_MINUTE] - (SLICE_COUNT - 1);
    size_t count = 0;

    out[count++] = (struct top_recent){second, TOP_THIS_SECOND, 0};
    if (minute->newest >= oldest)
        out[count++] = date_slice(top, minute->newest, open);
    for (int i = 0; i < SLICE_COUNT; i++) {
        if (minute->closed[i].number >= oldest)
            out[count++] =
                date_slice(top, minute->closed[i].number, &minute->closed[i].levels[level]);
    }
    return count;
}

enum quota_status top_report(struct top *top, const struct top_query *query, int64_t now_ns,
                             struct top_report *out, struct quota_error *err)
{
    assert(query->type != TYPE_CONCURRENCY);
    *out = (struct top_report){0};
    const struct window_slices *window = &top->windows[query->window];
    struct top_slice second = {0};
    struct top_slice open = {0};
    const struct top_slice *slices[SLICE_COUNT + 2] = {&second, &open};
    size_t count = 2;
    struct top_slice open_minute = {0};
    struct top_recent recent[SLICE_COUNT + 2];

    pthread_mutex_lock(&top->lock);
    advance_to(top, now_ns);
    int64_t oldest = top->now_sec / slice_sec[query->window] - (SLICE_COUNT - 1);
    bool is_whole = top_slice_pack(&second, &top->second[query->level]) &&
                    (window->newest < oldest || top_slice_pack(&open, &window->open[query->level]));
    for (int i = 0; i < SLICE_COUNT; i++) {
        if (window->closed[i].number >= oldest)
            slices[count++] = &window->closed[i].levels[query->level];
    }
    size_t recent_count = 0;
    if (query->has_rates) {
        is_whole =
            is_whole && top_slice_pack(&open_minute, &top->windows[TOP_MINUTE].open[query->level]);
        recent_count = list_recent(top, query->level, &second, &open_minute, recent);
    }
    struct top_ranking *ranking =
        is_whole ? top_ranking_create(query, slices, count, recent, recent_count) : NULL;
    pthread_mutex_unlock(&top->lock);

    top_slice_clear(&second);
    top_slice_clear(&open);
    top_slice_clear(&open_minute);
    if (ranking == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to rank the names in top");
    out->since_ms = oldest > 0 ? oldest * slice_sec[query->window] * 1000 : 0;
    enum quota_status status = top_ranking_finish(ranking, out, err);
    free(ranking);
    return status;
}
