#include "quota/ledger/signal.h"

#include <inttypes.h>
#include <stdlib.h>

#include "quota/ledger/names.h"

/* Of stale signals, to forget before a reading is refused for the cap. */
#define EXPIRIES_PER_READING 256

bool signals_init(struct signals *signals)
{
    list_init(&signals->by_age);
    return table_init(&signals->by_name);
}

static void free_signal(void *item)
{
    struct signal *signal = item;
    for (size_t i = 0; i < signal->reading_count; i++)
        free(signal->readings[i].source);
    free(signal->readings);
    free(signal);
}

void signals_destroy(struct signals *signals)
{
    table_destroy(&signals->by_name, free_signal);
}

struct signal *signal_find(struct signals *signals, struct text name)
{
    uint64_t hash = name_hash(signals->seed, name);
    for (struct entry *at = *table_chain(&signals->by_name, hash); at; at = at->next) {
        if (at->hash == hash && text_equal(text_of(((struct signal *)at)->name), name))
            return (struct signal *)at;
    }
    return NULL;
}

static struct signal *find_or_add(struct signals *signals, struct text name)
{
    struct signal *signal = signal_find(signals, name);
    if (signal != NULL)
        return signal;
    signal = calloc(1, sizeof *signal + name.length + 1);
    if (signal == NULL)
        return NULL;
    list_init(&signal->by_age);
    list_init(&signal->thresholds);
    signal->fresh_until_ns = INT64_MAX;
    text_copy(signal->name, name);
    table_insert(&signals->by_name, &signal->entry, name_hash(signals->seed, name));
    signals->unwatched++;
    return signal;
}

static void drop_if_unused(struct signals *signals, struct signal *signal)
{
    if (signal->reading_count > 0 || !list_is_empty(&signal->thresholds))
        return;
    list_remove(&signal->by_age);
    table_remove(&signals->by_name, &signal->entry);
    signals->unwatched--;
    free_signal(signal);
}

static bool is_reached(const struct threshold *threshold)
{
    return threshold->at > 0 && threshold->signal->value >= threshold->at;
}

static void count_reduced(struct signals *signals, struct threshold *threshold, int64_t count)
{
    signals->metrics->reduced_limits += count - threshold->reduced_count;
    threshold->reduced_count = count;
}

static void follow_value(struct signals *signals, struct threshold *threshold)
{
    if (is_reached(threshold)) {
        signals->metrics->reductions_total += !threshold->in_episode;
        threshold->in_episode = true;
        threshold->reaches++;
        count_reduced(signals, threshold, threshold->watch_count);
    } else if (threshold->signal->value < threshold->clear) {
        threshold->in_episode = false;
        count_reduced(signals, threshold, 0);
    }
}

/* Between readings a value only falls, so looking late misses no threshold. */
static void recompute(struct signals *signals, struct signal *signal)
{
    size_t kept = 0;
    signal->value = 0;
    signal->fresh_until_ns = INT64_MAX;
    for (size_t i = 0; i < signal->reading_count; i++) {
        struct reading reading = signal->readings[i];
        int64_t stale_ns = rate_after_ms(reading.at_ns, signals->ttl_ms);
        if (signals->now->ns >= stale_ns) {
            free(reading.source);
            continue;
        }
        signal->readings[kept++] = reading;
        if (reading.value > signal->value)
            signal->value = reading.value;
        if (stale_ns < signal->fresh_until_ns)
            signal->fresh_until_ns = stale_ns;
    }
    signal->reading_count = kept;
    for (struct list *at = signal->thresholds.next; at != &signal->thresholds; at = at->next)
        follow_value(signals, OWNER_OF(at, struct threshold, siblings));
}

void signal_refresh(struct signals *signals, struct signal *signal)
{
    if (signals->now->ns >= signal->fresh_until_ns)
        recompute(signals, signal);
}

bool signals_expire(struct signals *signals, int steps)
{
    struct list *by_age = &signals->by_age;
    for (struct list *at = by_age->next, *next; at != by_age; at = next) {
        struct signal *signal = OWNER_OF(at, struct signal, by_age);
        next = at->next;
        if (steps-- == 0)
            return false;
        signal_refresh(signals, signal);
        if (signal->reading_count > 0)
            break;
        list_remove(at);
        drop_if_unused(signals, signal);
    }
    return true;
}

/* At the cap the lowest reading goes, even if it is the new one, so the value is still right. */
static bool store_reading(struct signals *signals, struct signal *signal, struct text source,
                          int64_t value, int64_t at_ns)
{
    struct reading *lowest = NULL;
    for (size_t i = 0; i < signal->reading_count; i++) {
        struct reading *reading = &signal->readings[i];
        if (text_equal(text_of(reading->source), source)) {
            *reading = (struct reading){reading->source, value, at_ns};
            return true;
        }
        if (lowest == NULL || reading->value < lowest->value)
            lowest = reading;
    }

    char *copy = malloc(source.length + 1);
    if (copy == NULL)
        return false;
    text_copy(copy, source);
    struct reading added = {copy, value, at_ns};
    if (lowest != NULL && (int64_t)signal->reading_count >= signals->max_sources) {
        signals->metrics->source_overflows_total++;
        if (value < lowest->value) {
            free(copy);
        } else {
            free(lowest->source);
            *lowest = added;
        }
        return true;
    }

    struct reading *readings =
        realloc(signal->readings, (signal->reading_count + 1) * sizeof *readings);
    if (readings == NULL) {
        free(copy);
        return false;
    }
    signal->readings = readings;
    readings[signal->reading_count++] = added;
    return true;
}

enum quota_status signal_record(struct signals *signals, struct text name, struct text source,
                                int64_t reading, int64_t at_ns, int64_t *value,
                                struct quota_error *err)
{
    (void)signals_expire(signals, EXPIRIES_PER_READING);
    if (signals->unwatched >= signals->max_unwatched && signal_find(signals, name) == NULL) {
        signals->metrics->signal_overflows_total++;
        return quota_fail(err, QUOTA_FULL,
                          "there are already %" PRId64 " signals that no limit names; name "
                          "\"%.*s\" in a limit's reduce, or let old readings lapse",
                          signals->unwatched, TEXT_SHOWN(name));
    }

    struct signal *signal = find_or_add(signals, name);
    if (signal == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for a signal");
    signal_refresh(signals, signal);
    if (!store_reading(signals, signal, source, reading, at_ns)) {
        drop_if_unused(signals, signal);
        return quota_fail(err, QUOTA_NOMEM, "no memory for a reading");
    }
    list_move_last(&signals->by_age, &signal->by_age);
    recompute(signals, signal);
    *value = signal->value;
    return QUOTA_OK;
}

static struct threshold *find_or_add_threshold(struct signals *signals, struct signal *signal,
                                               const struct reduce *reduce)
{
    for (struct list *at = signal->thresholds.next; at != &signal->thresholds; at = at->next) {
        struct threshold *threshold = OWNER_OF(at, struct threshold, siblings);
        if (threshold->at == reduce->at && threshold->clear == reduce->clear)
            return threshold;
    }
    struct threshold *threshold = malloc(sizeof *threshold);
    if (threshold == NULL)
        return NULL;
    *threshold = (struct threshold){.signal = signal, .at = reduce->at, .clear = reduce->clear};
    list_init(&threshold->siblings);
    list_init(&threshold->watches);
    signals->unwatched -= list_is_empty(&signal->thresholds);
    list_move_last(&signal->thresholds, &threshold->siblings);
    return threshold;
}

struct watch *signal_watch(struct signals *signals, const struct reduce *reduce)
{
    struct signal *signal = find_or_add(signals, text_of(reduce->signal));
    if (signal == NULL)
        return NULL;
    signal_refresh(signals, signal);
    struct watch *watch = malloc(sizeof *watch);
    struct threshold *threshold = watch ? find_or_add_threshold(signals, signal, reduce) : NULL;
    if (threshold == NULL) {
        free(watch);
        drop_if_unused(signals, signal);
        return NULL;
    }
    *watch = (struct watch){.threshold = threshold, .reaches_before = threshold->reaches};
    list_init(&watch->siblings);
    list_move_last(&threshold->watches, &watch->siblings);
    threshold->watch_count++;
    follow_value(signals, threshold);
    return watch;
}

bool signal_reduces(struct signals *signals, const struct watch *watch)
{
    signal_refresh(signals, watch->threshold->signal);
    return watch->threshold->in_episode && watch->threshold->reaches > watch->reaches_before;
}

void signal_unwatch(struct signals *signals, struct watch *watch)
{
    struct threshold *threshold = watch->threshold;
    if (signal_reduces(signals, watch))
        count_reduced(signals, threshold, threshold->reduced_count - 1);
    list_remove(&watch->siblings);
    free(watch);
    if (--threshold->watch_count > 0)
        return;

    struct signal *signal = threshold->signal;
    list_remove(&threshold->siblings);
    free(threshold);
    signals->unwatched += list_is_empty(&signal->thresholds);
    drop_if_unused(signals, signal);
}
