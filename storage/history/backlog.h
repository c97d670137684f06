/* What has been taken from the totals, and is in no row of history.db yet. Only storage/ includes
 * this. One thread at a time may use a backlog. */
#ifndef STORAGE_HISTORY_BACKLOG_H
#define STORAGE_HISTORY_BACKLOG_H

#include "quota/counting/totals.h"

/* What is kept while the file cannot be written. More is dropped, and becomes a gap. */
#define BACKLOG_MAX_ROWS (1 << 20)
#define BACKLOG_MAX_REFUSALS (1 << 19)
/* No minute starts here. */
#define NO_MINUTE INT64_C(-1)

struct backlog {
    struct minute_row *rows; /* a name's `taker.row` is 1 more than the index of its latest */
    size_t count, capacity;
    struct table refusals;
    struct span lost;
    bool has_changed; /* since it was last stored */
};

bool backlog_init(struct backlog *backlog);

/* Accepts a zeroed one. */
void backlog_destroy(struct backlog *backlog);

void backlog_add_row(struct backlog *backlog, const struct minute_row *row);

/* The backlog comes to own the refusal, and adds it to any that has the same entry.hash. */
void backlog_add_refusal(struct backlog *backlog, struct counted_refusal *refusal);

void backlog_take(struct backlog *backlog, struct totals *totals);

/* Walks the refusals: start from NULL, and stop at NULL. *slot starts at 0. */
struct counted_refusal *backlog_next_refusal(const struct backlog *backlog,
                                             const struct counted_refusal *refusal, size_t *slot);

/* Call it once all is stored but one minute, which may be NO_MINUTE. */
void backlog_keep_only(struct backlog *backlog, int64_t minute);

#endif
