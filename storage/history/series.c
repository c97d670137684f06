/* A read merges two lists that are both by name and time: the file's rows, and a copy of those in
 * the backlog. */
#include "storage/history/series.h"

#include <stdlib.h>

#include "storage/history/outline.h"
#include "storage/history/snapshot.h"

const char *const step_names[STEP_COUNT] = {"minute", "hour", "day", "month"};

#define AS_NAME(id, name) name,
const char *const figure_names[FIGURE_COUNT] = {FIGURES(AS_NAME)};
#undef AS_NAME

struct walk {
    const struct series_query *query;
    struct snapshot snapshot;
    struct outline outline;
    struct series_row *recent; /* from the backlog, with their names after them */
    size_t recent_count, recent_used;
    struct series_row sum; /* of the step that is being added up; its name is NULL if none is */
    struct quota_error *err;
};

static bool is_candidate(const struct series_query *query, const struct counted_name *name)
{
    return name->level == query->level &&
           (query->name == NULL || strcmp(name->text, query->name) == 0) &&
           (query->after_name == NULL || strcmp(name->text, query->after_name) >= 0);
}

static bool copy_recent(void *context, const struct backlog *backlog)
{
    struct walk *walk = context;
    size_t count = 0;
    size_t name_bytes = 0;

    for (size_t i = 0; i < backlog->count; i++) {
        if (is_candidate(walk->query, backlog->rows[i].name)) {
            count++;
            name_bytes += strlen(backlog->rows[i].name->text) + 1;
        }
    }
    walk->recent = malloc(count * sizeof *walk->recent + name_bytes + 1);
    if (walk->recent == NULL)
        return false;

    char *names = (char *)(walk->recent + count);
    for (const struct minute_row *row = backlog->rows; walk->recent_count < count; row++) {
        if (!is_candidate(walk->query, row->name))
            continue;
        walk->recent[walk->recent_count++] = (struct series_row){names, row->minute, row->figures};
        names = stpcpy(names, row->name->text) + 1;
    }
    return true;
}

static int by_name_and_time(const void *left, const void *right)
{
    const struct series_row *a = left;
    const struct series_row *b = right;
    int order = strcmp(a->name, b->name);

    return order != 0 ? order : (a->start_sec > b->start_sec) - (a->start_sec < b->start_sec);
}

/* Keeps the recent rows that are in the range, gives each the start of its step, and sorts them. */
static enum quota_status place_recent(struct walk *walk, struct span range)
{
    size_t kept = 0;

    for (size_t i = 0; i < walk->recent_count; i++) {
        struct series_row row = walk->recent[i];
        struct span step;

        if (row.start_sec < range.start || row.start_sec >= range.end)
            continue;
        TRY(periods_find(&walk->snapshot.periods, walk->query->step, row.start_sec, &step,
                         walk->err));
        row.start_sec = step.start;
        walk->recent[kept++] = row;
    }
    walk->recent_count = kept;
    qsort(walk->recent, kept, sizeof *walk->recent, by_name_and_time);
    return QUOTA_OK;
}

static enum quota_status show_sum(struct walk *walk)
{
    const struct series_query *query = walk->query;
    struct series_row row = walk->sum;

    walk->sum.name = NULL;
    for (int i = 0; i < FIGURE_COUNT; i++)
        row.figures.of[i] = greater(row.figures.of[i], 0);
    if (row.name == NULL || figures_are_empty(&row.figures) ||
        (query->after_name != NULL && row.start_sec <= query->after_sec &&
         strcmp(row.name, query->after_name) == 0))
        return QUOTA_OK;
    return query->visit(query->context, &row);
}

/* Takes the rows of one name, by time. */
static enum quota_status add_to_sum(struct walk *walk, const struct series_row *row)
{
    if (walk->sum.name != NULL && walk->sum.start_sec == row->start_sec) {
        figures_add(&walk->sum.figures, &row->figures);
        return QUOTA_OK;
    }
    TRY(show_sum(walk));
    walk->sum = *row;
    return QUOTA_OK;
}

static const struct series_row *next_recent(const struct walk *walk)
{
    return walk->recent_used < walk->recent_count ? &walk->recent[walk->recent_used] : NULL;
}

/* Takes the next recent rows while they are of this name and start by a time. */
static enum quota_status add_recent(struct walk *walk, const char *name, int64_t until_sec,
                                    bool is_wanted)
{
    for (const struct series_row *row; (row = next_recent(walk)) != NULL &&
                                       row->start_sec <= until_sec && strcmp(row->name, name) == 0;
         walk->recent_used++) {
        if (is_wanted)
            TRY(add_to_sum(walk, row));
    }
    return QUOTA_OK;
}

static enum quota_status read_row(struct walk *walk, int64_t key, struct figures *out, bool *exists)
{
    struct cursor cursor =
        cursor_start(&walk->snapshot.db, "SELECT * FROM use WHERE key = ?", DB_ARGS(DB_INT(key)));

    *exists = cursor_next(&cursor);
    if (*exists)
        use_read_figures(&cursor, 1, out);
    return cursor_end(&cursor, QUOTA_OK, walk->err);
}

struct stored_name {
    const char *text;
    int64_t id;       /* 0 if it is only in the backlog */
    struct span days; /* that it may have rows in */
};

static enum quota_status add_stored(struct walk *walk, const struct stored_name *name)
{
    const struct series_query *query = walk->query;

    for (size_t i = 0; i < walk->outline.count;) {
        const struct outline_entry *entry = &walk->outline.entries[i];
        struct series_row row = {name->text, .start_sec = entry->step_sec};
        bool exists = false;

        if (entry->span.start >= name->days.end)
            break;
        if (entry->span.start >= name->days.start)
            TRY(read_row(walk, use_key(entry->period_id, name->id), &row.figures, &exists));
        if (exists && entry->is_shown) {
            TRY(add_recent(walk, name->text, row.start_sec, true));
            TRY(add_to_sum(walk, &row));
        }
        /* The backlog may add to a row, so one that it has a part of is not judged. */
        const struct series_row *recent = next_recent(walk);
        bool enters = exists && !entry->is_shown &&
                      (query->wants_detail == NULL ||
                       query->wants_detail(query->context, entry->step, &row.figures) ||
                       (recent != NULL && recent->start_sec < entry->span.end &&
                        strcmp(recent->name, name->text) == 0));
        i = enters ? i + 1 : entry->next_after;
    }
    return QUOTA_OK;
}

static enum quota_status show_name(struct walk *walk, const struct stored_name *name)
{
    const struct series_query *query = walk->query;
    bool is_wanted = query->wants_name == NULL || query->wants_name(query->context, name->text);

    if (is_wanted && name->id != 0)
        TRY(add_stored(walk, name));
    TRY(add_recent(walk, name->text, INT64_MAX, is_wanted));
    return show_sum(walk);
}

/* Shows the names that are only in the backlog and sort before one, or all if that is NULL. */
static enum quota_status show_unstored(struct walk *walk, const char *until)
{
    for (const struct series_row *row;
         (row = next_recent(walk)) != NULL && (until == NULL || strcmp(row->name, until) < 0);)
        TRY(show_name(walk, &(struct stored_name){.text = row->name}));
    return QUOTA_OK;
}

static enum quota_status show_names(struct walk *walk, struct span range)
{
    const struct series_query *query = walk->query;
    const char *first = query->name != NULL ? query->name : "";
    enum quota_status status = QUOTA_OK;

    if (query->after_name != NULL && strcmp(query->after_name, first) > 0)
        first = query->after_name;
    struct cursor cursor =
        cursor_start(&walk->snapshot.db,
                     "SELECT name, id, first_day_sec, last_day_sec FROM name "
                     "WHERE level = ? AND name >= ? ORDER BY name",
                     DB_ARGS(db_string(level_table[query->level].name), db_string(first)));
    while (status == QUOTA_OK && cursor_next(&cursor)) {
        struct text text = cursor_text(&cursor, 0);
        struct stored_name name = {
            text.bytes,
            cursor_int(&cursor, 1),
            {cursor_int(&cursor, 2), lesser(cursor_int(&cursor, 3), range.end) + 2 * SEC_PER_DAY}};

        if (query->name != NULL && strcmp(text.bytes, query->name) != 0)
            break;
        if (name.days.end <= range.start || name.days.start >= range.end ||
            text.length >= NAME_SIZE)
            continue;
        status = show_unstored(walk, name.text);
        if (status == QUOTA_OK)
            status = show_name(walk, &name);
    }
    TRY(cursor_end(&cursor, status, walk->err));
    return show_unstored(walk, NULL);
}

/* The finest period that is kept at a second, but none coarser than the step's own rows. */
static enum quota_status finest_at(struct walk *walk, enum step stored, int64_t sec,
                                   struct span *out)
{
    enum step step = STEP_MINUTE;

    while (step < stored && sec < walk->snapshot.since[step])
        step++;
    return periods_find(&walk->snapshot.periods, step, sec, out, walk->err);
}

static enum quota_status read_snapshot(struct walk *walk, struct extent *extent)
{
    const struct series_query *query = walk->query;
    enum step stored = query->step == STEP_MONTH ? STEP_DAY : query->step;
    int64_t oldest = walk->snapshot.since[stored];
    struct span range = query->reading.range;
    struct span first;
    struct span last;

    if (range.start == READING_FROM_OLDEST)
        range.start = lesser(oldest, range.end - 1);
    TRY(finest_at(walk, stored, range.start, &first));
    TRY(finest_at(walk, stored, range.end - 1, &last));
    extent->range = (struct span){first.start, last.end};
    TRY(snapshot_find_gaps(&walk->snapshot, (enum part)stored, extent, walk->err));

    range = (struct span){greater(first.start, oldest), last.end};
    TRY(place_recent(walk, range));
    TRY(outline_read(&walk->snapshot.periods, query->step, range, &walk->outline, walk->err));
    return show_names(walk, range);
}

enum quota_status series_read(const struct series_query *query, struct extent *extent,
                              struct quota_error *err)
{
    struct walk walk = {.query = query, .err = err};
    enum quota_status status =
        snapshot_begin(&walk.snapshot, &query->reading, copy_recent, &walk, err);

    if (status == QUOTA_OK)
        status = read_snapshot(&walk, extent);
    snapshot_end(&walk.snapshot);
    free(walk.outline.entries);
    free(walk.recent);
    return status == STORE_STOP ? QUOTA_OK : status;
}

struct folding {
    const struct totals *totals;
    struct extent *extent;
};

static enum quota_status add_folded_day(void *context, const struct series_row *row)
{
    const struct folding *folding = context;

    extent_add_gap(folding->extent, totals_day_at(folding->totals, row->start_sec), GAP_FOLDED);
    return QUOTA_OK;
}

enum quota_status series_add_folded(const struct reading *reading, enum level level,
                                    const char *name, struct extent *extent,
                                    struct quota_error *err)
{
    struct folding folding = {archive_totals(reading->archive), extent};
    struct series_query query = {
        *reading, level, STEP_DAY, CENSUS_REST, .visit = add_folded_day, .context = &folding};
    struct extent of_rest;

    /* Among servers, `*` has the checks that name none, so its use tells nothing of the others. */
    if (name == NULL || strcmp(name, CENSUS_REST) == 0 || level == LEVEL_SERVER)
        return QUOTA_OK;
    query.reading.range = extent->range;
    return series_read(&query, &of_rest, err);
}
