/* The present minute's backlog as one blob, which is cheap enough to store every few seconds.
 *
 * It is replaced in the transaction that turns the rest of the backlog into rows, so after a crash
 * everything is in one of the two and nothing in both. Only storage/ includes this. */
#ifndef STORAGE_HISTORY_JOURNAL_H
#define STORAGE_HISTORY_JOURNAL_H

#include "storage/history/backlog.h"
#include "storage/sqlite/db.h"

/* Stores what the backlog has of one minute, in place of the last journal. */
enum quota_status journal_write(struct db *db, const struct backlog *backlog, int64_t minute,
                                struct quota_error *err);

/* Adds the stored journal to the backlog, or fails having added nothing. What cannot be read or
 * held becomes the backlog's loss. */
enum quota_status journal_read(struct db *db, struct backlog *backlog, struct totals *totals,
                               struct quota_error *err);

#endif
