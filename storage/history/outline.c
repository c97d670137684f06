#include "storage/history/outline.h"

#include <stdlib.h>

#define WITHIN(step)                                                     \
    "SELECT id, start_sec, end_sec FROM period WHERE step = '" step "' " \
    "AND start_sec >= ? AND start_sec < ? AND end_sec > ? ORDER BY start_sec"

/* Each step has a statement of its own, since their cursors are open together. */
static const char *const periods_within[] = {WITHIN("minute"), WITHIN("hour"), WITHIN("day")};

struct outlining {
    struct periods *periods;
    enum step step;
    struct span range;
    struct outline *out;
    struct quota_error *err;
};

static enum quota_status append(const struct outlining *outlining, enum step step, int64_t id,
                                struct span span)
{
    struct outline *out = outlining->out;
    struct span shown_as = span;
    bool is_shown =
        step == STEP_MINUTE || (step <= outlining->step && span.start >= outlining->range.start &&
                                span.end <= outlining->range.end);

    if (is_shown && step != outlining->step)
        TRY(periods_find(outlining->periods, outlining->step, span.start, &shown_as,
                         outlining->err));
    if (out->count == out->capacity) {
        size_t capacity = 2 * out->capacity + 64;
        struct outline_entry *entries = realloc(out->entries, capacity * sizeof *entries);

        if (entries == NULL)
            return quota_fail(outlining->err, QUOTA_NOMEM, "no memory to read the history");
        out->entries = entries;
        out->capacity = capacity;
    }
    out->entries[out->count] =
        (struct outline_entry){id, span, step, is_shown, shown_as.start, out->count + 1};
    out->count++;
    return QUOTA_OK;
}

/* It calls itself for the next finer step, so at most twice in a row. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static enum quota_status add_within(const struct outlining *outlining, enum step step,
                                    struct span within)
{
    struct outline *out = outlining->out;
    enum quota_status status = QUOTA_OK;
    struct cursor cursor =
        cursor_start(outlining->periods->db, periods_within[step],
                     DB_ARGS(DB_INT(within.start), DB_INT(lesser(within.end, outlining->range.end)),
                             DB_INT(outlining->range.start)));

    while (status == QUOTA_OK && cursor_next(&cursor)) {
        struct span span = {cursor_int(&cursor, 1), cursor_int(&cursor, 2)};
        size_t index = out->count;

        status = append(outlining, step, cursor_int(&cursor, 0), span);
        if (status != QUOTA_OK || step == STEP_MINUTE || out->entries[index].is_shown)
            continue;
        status = add_within(outlining, step - 1, span);
        out->entries[index].next_after = out->count;
    }
    return cursor_end(&cursor, status, outlining->err);
}

enum quota_status outline_read(struct periods *periods, enum step step, struct span range,
                               struct outline *out, struct quota_error *err)
{
    return add_within(&(struct outlining){periods, step, range, out, err}, STEP_DAY,
                      (struct span){range.start - 2 * SEC_PER_DAY, range.end});
}
