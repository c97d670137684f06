#include "quota/counting/use_buffers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "quota/base/pages.h"

/* Threads beyond this many share buffers, which is slower and still exact. */
#define BUFFER_COUNT 32
#define PAGE_EVENTS 4096
#define PAGE_NAME_BYTES ((size_t)32 * PAGE_EVENTS)

struct page {
    size_t count, name_bytes;
    size_t merged; /* how many of the events the consumer has taken */
    struct use_event events[PAGE_EVENTS];
    char names[PAGE_NAME_BYTES];
};

/* Its thread fills one page while a merge empties the other. */
struct use_buffer {
    pthread_mutex_t mutex; /* a merge holds it only to swap the pages */
    bool filling;          /* the index of the page that is being filled */
    struct page pages[2];
};

struct use_buffers {
    struct use_consumer consumer;
    pthread_mutex_t merge_mutex;
    _Atomic uint64_t next_order;
    struct use_buffer of[BUFFER_COUNT]; /* pages that no thread uses are never touched */
};

struct use_buffers *use_buffers_create(struct use_consumer consumer)
{
    struct use_buffers *buffers = pages_reserve(sizeof *buffers);
    if (buffers == NULL)
        return NULL;
    buffers->consumer = consumer;
    pthread_mutex_init(&buffers->merge_mutex, NULL);
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        pthread_mutex_init(&buffers->of[i].mutex, NULL);
    return buffers;
}

void use_buffers_destroy(struct use_buffers *buffers)
{
    pages_release(buffers, sizeof *buffers);
}

/* One thread's hold on its buffer. */
struct writer {
    struct use_buffers *buffers;
    struct use_buffer *buffer;
    struct page *page;
    uint64_t order;
    int64_t now_ns;
    bool had_asked;
};

/* A quarter leaves room for what comes while the merge is on its way. */
static bool is_worth_merging(const struct page *page)
{
    return page->count >= PAGE_EVENTS / 4 || page->name_bytes >= PAGE_NAME_BYTES / 4;
}

static struct writer start_writing(struct use_buffers *buffers, int64_t now_ns)
{
    static atomic_uint threads_seen;
    static _Thread_local unsigned thread_number;

    if (thread_number == 0)
        thread_number = atomic_fetch_add(&threads_seen, 1) + 1;
    struct use_buffer *buffer = &buffers->of[thread_number % BUFFER_COUNT];
    pthread_mutex_lock(&buffer->mutex);
    struct page *page = &buffer->pages[buffer->filling];
    uint64_t order = atomic_fetch_add(&buffers->next_order, 1);
    return (struct writer){buffers, buffer, page, order, now_ns, is_worth_merging(page)};
}

static void stop_writing(const struct writer *writer)
{
    bool asks = !writer->had_asked && is_worth_merging(writer->page);

    pthread_mutex_unlock(&writer->buffer->mutex);
    if (asks)
        writer->buffers->consumer.ask_for_merge(writer->buffers->consumer.context);
}

/* Makes room for two events, which is the most that a check or a settle has. */
static inline void make_room(struct writer *writer)
{
    while (writer->page->count > PAGE_EVENTS - 2 ||
           writer->page->name_bytes > PAGE_NAME_BYTES - (size_t)2 * LEVEL_COUNT * NAME_MAX_BYTES) {
        pthread_mutex_unlock(&writer->buffer->mutex);
        use_buffers_merge(writer->buffers);
        *writer = start_writing(writer->buffers, writer->now_ns);
    }
}

/* The caller fills in the work or the refusal. */
static inline struct use_event *add_event(const struct writer *writer, enum use_kind kind,
                                          const struct text names[LEVEL_COUNT])
{
    struct page *page = writer->page;
    struct use_event *event = &page->events[page->count++];
    char *at = page->names + page->name_bytes;

    event->order = writer->order;
    event->now_ns = writer->now_ns;
    event->names = at;
    event->kind = (uint8_t)kind;
#pragma GCC unroll 8
    for (int level = 0; level < LEVEL_COUNT; level++) {
        event->lengths[level] = (uint8_t)names[level].length;
        if (names[level].length > 0)
            at = mempcpy(at, names[level].bytes, names[level].length);
    }
    page->name_bytes = (size_t)(at - page->names);
    return event;
}

static void add_refusal(const struct writer *writer, enum use_kind kind, const struct check *check,
                        enum reason reason, const struct quote *limit)
{
    struct use_event *event = add_event(writer, kind, check->names);

    event->refusal.reason = reason;
    event->refusal.limit = *limit;
}

static inline void add_admission(const struct writer *writer, const struct check *check,
                                 const struct decision *decision)
{
    if (check->mode != MODE_PARTIAL || !decision->has_ticket) {
        struct use_event *event = add_event(writer, USE_ADMITTED, check->names);

        event->work = decision->work;
        /* A refund must find the minute again, and its settlement has only the engine's time. */
        if (decision->has_ticket)
            event->now_ns = decision->issued_ns;
    }
    if (decision->shadow_reason != REASON_NONE)
        add_refusal(writer, USE_SHADOW_REFUSED, check, decision->shadow_reason, &decision->shadow);
}

void use_buffers_add_checks(struct use_buffers *buffers, const struct check *checks,
                            const struct decision *decisions, size_t count, int64_t now_ns)
{
    struct writer writer = start_writing(buffers, now_ns);

    for (size_t i = 0; i < count; i++) {
        if (checks[i].mode == MODE_PEEK)
            continue;
        make_room(&writer);
        if (decisions[i].reason == REASON_NONE)
            add_admission(&writer, &checks[i], &decisions[i]);
        else
            add_refusal(&writer, USE_REFUSED, &checks[i], decisions[i].reason, &decisions[i].limit);
    }
    stop_writing(&writer);
}

void use_buffers_add_settlements(struct use_buffers *buffers, const struct settlement *settlements,
                                 size_t count, int64_t now_ns)
{
    static const struct work no_work;
    struct writer writer = start_writing(buffers, now_ns);

    for (const struct settlement *each = settlements; each < settlements + count; each++) {
        struct text names[LEVEL_COUNT] = {0};

        if (!each->settled)
            continue;
        make_room(&writer);
        struct use_event *estimated = add_event(&writer, USE_ESTIMATED, names);
        estimated->work = each->is_lease && each->first ? no_work : each->before;
        estimated->now_ns = each->issued_ns;
        estimated->is_final = each->is_final;
        memcpy(&estimated->ticket, each->ticket.bytes, sizeof estimated->ticket);
        for (int level = 0; level < LEVEL_COUNT; level++)
            names[level] = text_of(each->names[level]);
        add_event(&writer, USE_SETTLED, names)->work = each->after;
    }
    stop_writing(&writer);
}

/* Swaps the pages of all buffers at one moment, so that no settle is taken without its check.
 * Gives the pages that hold events, and returns their number. */
static size_t swap_pages(struct use_buffers *buffers, struct page *out[BUFFER_COUNT])
{
    size_t count = 0;

    for (size_t i = 0; i < BUFFER_COUNT; i++)
        pthread_mutex_lock(&buffers->of[i].mutex);
    for (struct use_buffer *each = buffers->of; each < buffers->of + BUFFER_COUNT; each++) {
        if (each->pages[each->filling].count > 0) {
            out[count++] = &each->pages[each->filling];
            each->filling = !each->filling;
        }
        pthread_mutex_unlock(&each->mutex);
    }
    return count;
}

void use_buffers_merge(struct use_buffers *buffers)
{
    struct page *pages[BUFFER_COUNT];

    pthread_mutex_lock(&buffers->merge_mutex);
    for (size_t count = swap_pages(buffers, pages); count > 0;) {
        /* The page with the oldest event is taken, up to the oldest event of any other. */
        size_t oldest = 0;
        uint64_t least = UINT64_MAX;
        uint64_t until = UINT64_MAX;
        for (size_t i = 0; i < count; i++) {
            uint64_t order = pages[i]->events[pages[i]->merged].order;

            if (order < least) {
                until = least;
                least = order;
                oldest = i;
            } else if (order < until) {
                until = order;
            }
        }

        struct page *page = pages[oldest];
        size_t first = page->merged;
        while (page->merged < page->count && page->events[page->merged].order < until)
            page->merged++;
        buffers->consumer.take(buffers->consumer.context, &page->events[first],
                               page->merged - first);
        if (page->merged == page->count) {
            page->count = page->name_bytes = page->merged = 0;
            pages[oldest] = pages[--count];
        }
    }
    pthread_mutex_unlock(&buffers->merge_mutex);
}
