/* The only path from quota.db to the engine, for API writes and edits made in SQL alike.
 * Use a refresh only from the thread that is using its writer. */
#ifndef STORAGE_RELOAD_REFRESH_H
#define STORAGE_RELOAD_REFRESH_H

#include "quota/engine/engine.h"
#include "quota/lease/lease_messages.h"
#include "storage/audit/audit.h"

#define REFRESH_MAX_SHOWN 10

struct skipped {
    char subject[SUBJECT_PATH_SIZE]; /* valid UTF-8; AUDIT_SETTINGS for a setting */
    struct quota_error reason;       /* for the first of its rows */
    int64_t rows;
};

/* A plain value, so it can be copied for other threads. To log, compare it with the last copy. */
struct refresh_report {
    struct position position; /* what the engine holds */
    int64_t identity;         /* of the trail that the position is on */
    int64_t reloaded_at_ms;   /* when it last took anything */
    int64_t reloads;          /* catch-ups that found something, full ones included */
    int64_t full_reloads;
    int64_t failures;
    bool failing;             /* the last catch-up failed */
    struct quota_error error; /* why, if failing */
    int64_t skipped_rows;     /* rows in the database now that cannot be used */
    size_t shown_count;
    struct skipped shown[REFRESH_MAX_SHOWN]; /* the first subjects that have such rows */
};

struct refresh;

/* Borrows the writer and the engine. The caller owns *out, which is NULL after a failure. */
enum quota_status refresh_create(struct store *writer, struct engine *engine, struct refresh **out,
                                 struct quota_error *err);

/* Accepts NULL. */
void refresh_destroy(struct refresh *refresh);

/* Gives the engine the subjects, settings and usage resets of the audit entries that it has not
 * seen. The first call loads everything and replays no reset. One that finds another trail (a
 * restored backup) loads everything, and replays only resets that are past the furthest write. Call
 * it after each commit and on a timer, with no change or snapshot open. After a failure the engine
 * keeps its last good rules, and the next call tries again. */
enum quota_status refresh_catch_up(struct refresh *refresh, int64_t now_ns,
                                   struct quota_error *err);

/* Tells the engine how far it had reached before a restart. */
void refresh_recall(struct refresh *refresh, struct trail_reach saved);

/* For restoring balances that were saved when the engine had reached so far. It takes the engine
 * back to before the writes that they have not had, calls `visit`, and then takes it through those.
 */
enum quota_status refresh_as_of(struct refresh *refresh, struct trail_reach saved, int64_t now_ns,
                                void (*visit)(void *context), void *context,
                                struct quota_error *err);

/* Lasts until the next catch-up. */
const struct refresh_report *refresh_report(const struct refresh *refresh);

#endif
