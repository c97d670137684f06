#include "storage/history/backlog.h"

#include <stdlib.h>

#define FIRST_CAPACITY 1024

bool backlog_init(struct backlog *backlog)
{
    *backlog = (struct backlog){0};
    return table_init(&backlog->refusals);
}

void backlog_destroy(struct backlog *backlog)
{
    table_destroy(&backlog->refusals, free);
    free(backlog->rows);
}

static void note_loss(struct backlog *backlog, int64_t minute)
{
    span_extend(&backlog->lost, (struct span){minute, minute + SEC_PER_MINUTE});
}

static bool make_room(struct backlog *backlog)
{
    if (backlog->count < backlog->capacity)
        return true;
    size_t capacity = backlog->capacity > 0 ? 2 * backlog->capacity : FIRST_CAPACITY;
    struct minute_row *rows =
        capacity <= BACKLOG_MAX_ROWS ? realloc(backlog->rows, capacity * sizeof *rows) : NULL;
    if (rows == NULL)
        return false;
    backlog->rows = rows;
    backlog->capacity = capacity;
    return true;
}

void backlog_add_row(struct backlog *backlog, const struct minute_row *row)
{
    size_t *latest = &row->name->taker.row;

    backlog->has_changed = true;
    if (*latest != 0 && backlog->rows[*latest - 1].minute == row->minute) {
        figures_add(&backlog->rows[*latest - 1].figures, &row->figures);
    } else if (make_room(backlog)) {
        backlog->rows[backlog->count++] = *row;
        if (*latest == 0 || backlog->rows[*latest - 1].minute < row->minute)
            *latest = backlog->count;
    } else {
        note_loss(backlog, row->minute);
    }
}

void backlog_add_refusal(struct backlog *backlog, struct counted_refusal *refusal)
{
    struct counted_refusal *same =
        (struct counted_refusal *)table_find(&backlog->refusals, refusal->entry.hash);

    backlog->has_changed = true;
    if (same == NULL && backlog->refusals.count < BACKLOG_MAX_REFUSALS) {
        table_insert(&backlog->refusals, &refusal->entry, refusal->entry.hash);
        return;
    }
    if (same != NULL)
        same->count += refusal->count;
    else
        note_loss(backlog, refusal->key.minute);
    free(refusal);
}

static void take_row(void *backlog, const struct minute_row *row)
{
    backlog_add_row(backlog, row);
}

static void take_refusal(void *backlog, struct counted_refusal *refusal)
{
    backlog_add_refusal(backlog, refusal);
}

void backlog_take(struct backlog *backlog, struct totals *totals)
{
    span_extend(&backlog->lost,
                totals_take(totals, &(struct totals_taker){take_row, take_refusal, backlog}));
}

struct counted_refusal *backlog_next_refusal(const struct backlog *backlog,
                                             const struct counted_refusal *refusal, size_t *slot)
{
    struct entry *next = refusal != NULL ? refusal->entry.next : NULL;

    while (next == NULL && *slot < backlog->refusals.slots)
        next = *table_slot(&backlog->refusals, (*slot)++);
    return (struct counted_refusal *)next;
}

void backlog_keep_only(struct backlog *backlog, int64_t minute)
{
    size_t kept = 0;
    size_t slot = 0;

    for (size_t i = 0; i < backlog->count; i++) {
        struct minute_row *row = &backlog->rows[i];

        if (row->minute != minute)
            row->name->taker.row = 0;
        else
            backlog->rows[kept++] = *row;
    }
    for (size_t i = 0; kept < backlog->count && i < kept; i++)
        backlog->rows[i].name->taker.row = i + 1;
    backlog->count = kept;

    for (struct counted_refusal *at = backlog_next_refusal(backlog, NULL, &slot), *next; at != NULL;
         at = next) {
        next = backlog_next_refusal(backlog, at, &slot);
        if (at->key.minute != minute) {
            table_remove(&backlog->refusals, &at->entry);
            free(at);
        }
    }
    backlog->lost = (struct span){0};
    backlog->has_changed = false;
}
