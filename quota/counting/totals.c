#include "quota/counting/totals.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "quota/base/instant.h"
#include "quota/counting/overruns.h"

/* So many events have their names prefetched together, so that the cache misses overlap. */
#define EVENTS_AT_ONCE 16
/* The taker holds the lock for so many names at a time. */
#define NAMES_PER_LOCK 256

struct totals {
    pthread_mutex_t lock;
    uint64_t seed;
    time_zone_fn *zone;
    int64_t offset_ns, earlier_offset_ns, offset_since_ns;
    struct span today;
    int64_t swept_day; /* the taker's own */
    struct overruns overruns;

    struct counted_name *changed; /* a list that ends in `end_of_list` */
    struct minute_row *closed;    /* of minutes other than the one that their name is in */
    size_t closed_count, closed_capacity;
    struct table refusals;
    struct span lost;

    struct census census;
};

static struct counted_name end_of_list;

time_zone_fn *totals_zone(const struct totals *totals)
{
    return totals->zone;
}

struct span totals_day_at(const struct totals *totals, int64_t sec)
{
    int64_t day = calendar_day_at(totals->zone, sec);
    return (struct span){calendar_day_start(totals->zone, day),
                         calendar_day_start(totals->zone, day + 1)};
}

static void start_day(struct totals *totals, int64_t sec)
{
    totals->today = totals_day_at(totals, sec);
    census_start_day(&totals->census, totals->today.start);
}

struct totals *totals_create(const struct totals_options *options, int64_t now_sec)
{
    struct totals *totals = calloc(1, sizeof *totals);

    if (totals == NULL)
        return NULL;
    pthread_mutex_init(&totals->lock, NULL);
    totals->seed = options->seed;
    totals->zone = options->zone;
    totals->changed = &end_of_list;
    totals->census.max_names = options->max_names;
    totals->census.has_quota = options->has_quota;
    totals->census.context = options->context;
    start_day(totals, now_sec);
    if (overruns_init(&totals->overruns) && census_init(&totals->census) &&
        table_init(&totals->refusals))
        return totals;
    totals_destroy(totals);
    return NULL;
}

void totals_destroy(struct totals *totals)
{
    if (totals == NULL)
        return;
    table_destroy(&totals->refusals, free);
    census_destroy(&totals->census);
    overruns_destroy(&totals->overruns);
    pthread_mutex_destroy(&totals->lock);
    free(totals->closed);
    free(totals);
}

void totals_set_wall_offset(struct totals *totals, int64_t offset_ns, int64_t now_ns)
{
    pthread_mutex_lock(&totals->lock);
    totals->earlier_offset_ns = totals->offset_ns;
    totals->offset_ns = offset_ns;
    totals->offset_since_ns = now_ns;
    pthread_mutex_unlock(&totals->lock);
}

/* What the system's clock showed at a running time. */
static int64_t second_at(const struct totals *totals, int64_t ns)
{
    ns += ns < totals->offset_since_ns ? totals->earlier_offset_ns : totals->offset_ns;
    return greater(ns / NS_PER_SEC, 0);
}

static void note_loss(struct totals *totals, int64_t minute)
{
    span_extend(&totals->lost, (struct span){minute, minute + SEC_PER_MINUTE});
}

static void close_row(struct totals *totals, struct minute_row row)
{
    if (totals->closed_count == totals->closed_capacity) {
        size_t capacity = totals->closed_capacity > 0 ? 2 * totals->closed_capacity : 256;
        struct minute_row *rows =
            capacity <= TOTALS_MAX_ROWS ? realloc(totals->closed, capacity * sizeof row) : NULL;

        if (rows == NULL) {
            note_loss(totals, row.minute);
            return;
        }
        totals->closed = rows;
        totals->closed_capacity = capacity;
    }
    totals->closed[totals->closed_count++] = row;
}

static inline void mark_changed(struct totals *totals, struct counted_name *name)
{
    if (name->next_changed == NULL) {
        name->next_changed = totals->changed;
        totals->changed = name;
    }
}

static bool has_figures(const struct counted_name *name)
{
    return !figures_are_empty(&name->figures) || name->figures.of[FIGURE_PEAK] != 0;
}

/* An event that is a little late, since another thread was quicker, joins the later second. */
static void enter_second(struct totals *totals, struct counted_name *name, int64_t second)
{
    int64_t minute = minute_of(name->second);

    if (minute != minute_of(second)) {
        if (has_figures(name))
            close_row(totals, (struct minute_row){name, minute, name->figures});
        name->figures = (struct figures){0};
    } else if (second < name->second) {
        return;
    }
    name->second = second;
    name->operations_in_second = 0;
}

/* One event, with what is worked out once for all of its names. */
struct counting {
    struct text texts[LEVEL_COUNT];
    struct names names;
    int64_t now_ns, second;
};

/* The default of servers also limits checks that name no server, so those are counted too, under
 * `*`. */
static inline bool is_counted(const struct counting *counting, enum level level)
{
    return level == LEVEL_SERVER || counting->texts[level].length > 0;
}

static inline struct counted_name *find_name(const struct totals *totals,
                                             const struct counting *counting, enum level level)
{
    return counting->texts[level].length > 0 ? census_find(&totals->census, &counting->names, level)
                                             : NULL;
}

/* Gives where the name at a level is counted now. */
static inline struct counted_name *name_for(struct totals *totals, const struct counting *counting,
                                            enum level level, const struct figures *amounts)
{
    if (counting->texts[level].length == 0)
        return totals->census.levels[level].rest;

    struct counted_name *name = census_find(&totals->census, &counting->names, level);
    return name != NULL && name->day == totals->today.start
               ? name
               : census_consider(&totals->census, &counting->names, level, amounts,
                                 counting->now_ns);
}

static inline void charge(struct totals *totals, const struct counting *counting,
                          const struct figures *amounts)
{
    int64_t operations = figures_operations(amounts);

    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (!is_counted(counting, level))
            continue;
        struct counted_name *name = name_for(totals, counting, level, amounts);
        if (name->second != counting->second)
            enter_second(totals, name, counting->second);
        name->operations_in_second = lesser(name->operations_in_second + operations, QUOTA_MAX);
        figures_add(&name->figures, amounts);
        name->figures.of[FIGURE_PEAK] =
            greater(name->figures.of[FIGURE_PEAK], name->operations_in_second);
        mark_changed(totals, name);
    }
}

static void refund(struct totals *totals, const struct counting *counting, struct figures amounts,
                   int64_t charged_ns)
{
    int64_t minute = minute_of(second_at(totals, charged_ns));

    for (int i = 0; i < FIGURE_PEAK; i++)
        amounts.of[i] = -amounts.of[i];
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (!is_counted(counting, level))
            continue;
        struct counted_name *name = find_name(totals, counting, level);
        if (name == NULL || charged_ns < name->apart_since_ns)
            name = totals->census.levels[level].rest;
        if (minute == minute_of(name->second))
            figures_add(&name->figures, &amounts);
        else
            close_row(totals, (struct minute_row){name, minute, amounts});
        mark_changed(totals, name);
    }
}

static void count_settle(struct totals *totals, const struct counting *counting,
                         const struct use_event *estimated, const struct work *done)
{
    struct figures owed = figures_of_work(&estimated->work);
    struct figures overrun = figures_of_work(done);
    struct figures taken;
    int64_t charged_ns = 0;

    for (int i = 0; i < FIGURE_PEAK; i++) {
        int64_t both = lesser(owed.of[i], overrun.of[i]);

        owed.of[i] -= both;
        overrun.of[i] -= both;
    }
    while (overruns_refund(&totals->overruns, estimated->ticket, &owed, &taken, &charged_ns))
        refund(totals, counting, taken, charged_ns);
    if (!figures_are_empty(&owed))
        refund(totals, counting, owed, estimated->now_ns);
    if (!figures_are_empty(&overrun))
        charge(totals, counting, &overrun);
    if (estimated->is_final)
        overruns_end(&totals->overruns, estimated->ticket);
    else
        overruns_add(&totals->overruns, estimated->ticket, &overrun, minute_of(counting->second),
                     counting->now_ns);
}

/* Stands for all of a refusal's key, without spelling the subject's path. */
static uint64_t hash_refusal(const struct totals *totals, const struct counting *counting,
                             const struct use_event *event, const struct counted_name *user)
{
    const struct quote *limit = &event->refusal.limit;
    const uint64_t *hashes = counting->names.hashes;
    uint64_t hash = table_mix(totals->seed, (uintptr_t)user);

    hash = table_mix(hash, (uint64_t)minute_of(counting->second));
    hash = table_mix(hash, (uint64_t)event->refusal.reason << 8 | event->kind);
    if (!limit->present)
        return hash;
    struct shape shape = limit->shape;
    hash = table_mix(hash, (uint64_t)limit->amount);
    hash = table_mix(hash, (uint64_t)limit->period << 32 | (uint64_t)limit->type << 16 |
                               (uint64_t)shape.level << 8 | shape.within);
    if (limit->plan != NULL)
        return table_mix(hash, (uintptr_t)limit->plan);
    hash = table_mix(hash, shape.is_default ? 0 : hashes[shape.level]);
    return table_mix(hash, shape.within != shape.level ? hashes[shape.within] : 0);
}

static struct counted_refusal *create_refusal(const struct counting *counting,
                                              const struct use_event *event,
                                              const struct counted_name *user)
{
    const struct quote *limit = &event->refusal.limit;
    char path[SUBJECT_PATH_SIZE];
    struct period_name per;
    struct refusal_key key = {minute_of(counting->second),
                              user->text,
                              check_reason_names[event->refusal.reason],
                              "",
                              "",
                              "",
                              .is_shadow = event->kind == USE_SHADOW_REFUSED};

    if (limit->present) {
        quote_path(limit, counting->texts, path);
        per = period_name(limit->period);
        key.subject = path;
        key.type = type_table[limit->type].name;
        key.per = per.text;
        key.amount = limit->amount;
    }
    return refusal_create(&key);
}

static void count_refusal(struct totals *totals, const struct counting *counting,
                          const struct use_event *event)
{
    static const struct figures one = {.of[FIGURE_REFUSED] = 1};

    if (event->kind == USE_REFUSED)
        charge(totals, counting, &one);
    const struct counted_name *user = name_for(totals, counting, LEVEL_USER, &one);

    uint64_t hash = hash_refusal(totals, counting, event, user);
    struct counted_refusal *refusal = (struct counted_refusal *)table_find(&totals->refusals, hash);
    if (refusal == NULL) {
        if (totals->refusals.count == TOTALS_MAX_REFUSALS ||
            (refusal = create_refusal(counting, event, user)) == NULL) {
            note_loss(totals, minute_of(counting->second));
            return;
        }
        table_insert(&totals->refusals, &refusal->entry, hash);
    }
    refusal->count++;
}

static void count_event(struct totals *totals, struct counting *counting,
                        const struct use_event *event)
{
    counting->now_ns = event->now_ns;
    counting->second = second_at(totals, event->now_ns);
    /* An event that is only a little late for yesterday does not bring that day back. */
    if (counting->second >= totals->today.end ||
        counting->second < totals->today.start - SEC_PER_MINUTE)
        start_day(totals, counting->second);

    if (event->kind == USE_ADMITTED) {
        struct figures amounts = figures_of_work(&event->work);
        charge(totals, counting, &amounts);
    } else if (event->kind == USE_SETTLED) {
        assert(event[-1].kind == USE_ESTIMATED);
        count_settle(totals, counting, &event[-1], &event->work);
    } else {
        count_refusal(totals, counting, event);
    }
}

/* Hashes the names of some events, and starts to load first their slots and then their entries. */
static void prepare(const struct totals *totals, const struct use_event *events, size_t count,
                    struct counting *out)
{
    struct table_probe probes[EVENTS_AT_ONCE * LEVEL_COUNT];
    size_t loads = 0;

    for (size_t i = 0; i < count; i++) {
        if (events[i].kind == USE_ESTIMATED)
            continue;
        use_event_names(&events[i], out[i].texts);
        names_init(&out[i].names, totals->seed, out[i].texts);
        for (int level = 0; level < LEVEL_COUNT; level++) {
            if (events[i].lengths[level] > 0)
                probes[loads++] = table_probe_start(&totals->census.levels[level].names,
                                                    out[i].names.hashes[level]);
        }
    }
    for (int step = 0; step < 3; step++) {
        for (size_t i = 0; i < loads; i++) {
            const struct counted_name *name =
                (const struct counted_name *)(step == 0 ? *probes[i].link
                                                        : table_probe_step(&probes[i]));

            if (name != NULL) {
                __builtin_prefetch(name);
                __builtin_prefetch(&name->figures.of[FIGURE_READ_BYTES]);
                __builtin_prefetch(&name->next_changed);
            }
        }
    }
}

void totals_count(struct totals *totals, const struct use_event *events, size_t count)
{
    struct counting countings[EVENTS_AT_ONCE];

    pthread_mutex_lock(&totals->lock);
    for (size_t first = 0; first < count; first += EVENTS_AT_ONCE) {
        size_t size = count - first < EVENTS_AT_ONCE ? count - first : EVENTS_AT_ONCE;

        prepare(totals, events + first, size, countings);
        for (size_t i = 0; i < size; i++) {
            if (events[first + i].kind != USE_ESTIMATED)
                count_event(totals, &countings[i], &events[first + i]);
        }
    }
    pthread_mutex_unlock(&totals->lock);
}

/* The caller holds the lock, which this lets go of now and then. */
static void take_changed(struct totals *totals, const struct totals_taker *taker)
{
    struct counted_name *name = totals->changed;

    totals->changed = &end_of_list;
    while (name != &end_of_list) {
        struct minute_row rows[NAMES_PER_LOCK];
        size_t count = 0;

        for (int step = 0; step < NAMES_PER_LOCK && name != &end_of_list; step++) {
            struct counted_name *next = name->next_changed;

            if (has_figures(name))
                rows[count++] = (struct minute_row){name, minute_of(name->second), name->figures};
            name->figures = (struct figures){0};
            name->next_changed = NULL;
            name = next;
        }
        pthread_mutex_unlock(&totals->lock);
        for (size_t i = 0; i < count; i++)
            taker->take_row(taker->context, &rows[i]);
        pthread_mutex_lock(&totals->lock);
    }
}

/* The closed rows are taken last, since names may close some while the lock is let go. */
struct span totals_take(struct totals *totals, const struct totals_taker *taker)
{
    struct table refusals = {0};
    bool has_spare_table = table_init(&refusals);

    pthread_mutex_lock(&totals->lock);
    take_changed(totals, taker);
    struct minute_row *closed = totals->closed;
    size_t closed_count = totals->closed_count;
    struct span lost = totals->lost;
    totals->closed = NULL;
    totals->closed_count = totals->closed_capacity = 0;
    totals->lost = (struct span){0};
    if (has_spare_table) {
        struct table spare = refusals;
        refusals = totals->refusals;
        totals->refusals = spare;
    }
    pthread_mutex_unlock(&totals->lock);

    for (size_t i = 0; i < closed_count; i++)
        taker->take_row(taker->context, &closed[i]);
    free(closed);
    for (size_t slot = 0; refusals.count > 0; slot++) {
        for (struct entry *entry; (entry = *table_slot(&refusals, slot)) != NULL;) {
            table_remove(&refusals, entry);
            taker->take_refusal(taker->context, (struct counted_refusal *)entry);
        }
    }
    table_destroy(&refusals, NULL);
    return lost;
}

struct counted_name *totals_restore(struct totals *totals, enum level level, const char *name,
                                    int64_t sec)
{
    struct text texts[LEVEL_COUNT] = {0};
    struct names names;

    name_place(texts, level, name);
    names_init(&names, totals->seed, texts);
    pthread_mutex_lock(&totals->lock);
    bool is_today = sec >= totals->today.start && sec < totals->today.end;
    struct counted_name *restored = census_restore(
        &totals->census, &names, level, totals->today.start - (is_today ? 0 : SEC_PER_DAY));
    pthread_mutex_unlock(&totals->lock);
    return restored;
}

void totals_forget_idle(struct totals *totals)
{
    pthread_mutex_lock(&totals->lock);
    int64_t today = totals->today.start;
    /* Half a day more allows for days that the clocks make longer. */
    int64_t yesterday = today - SEC_PER_DAY * 3 / 2;
    for (int level = 0; level < LEVEL_COUNT && totals->swept_day != today; level++) {
        for (size_t slot = 0; slot < totals->census.levels[level].names.slots; slot++) {
            census_forget(&totals->census, level, slot, yesterday);
            if (slot % NAMES_PER_LOCK == 0) {
                pthread_mutex_unlock(&totals->lock);
                pthread_mutex_lock(&totals->lock);
            }
        }
    }
    totals->swept_day = today;
    pthread_mutex_unlock(&totals->lock);
}
