#include "storage/reload/counter_versions.h"

#include "quota/engine/lease.h"
#include "quota/lease/lease_history.h"
#include "storage/audit/trail.h"

/* A start, or a huge import, reads the edits of only so many entries. A counter that missed earlier
 * ones takes its present limit when it is next used, and keeps its use. */
#define MAX_ENTRIES 4096

/* clang-format off */
static const char mark_sql[] =
    "SELECT revision, " SQL_MS_OF("time") " FROM quota_audit WHERE id <= ? ORDER BY id DESC LIMIT 1";

static const char resets_sql[] =
    "SELECT revision, " SQL_MS_OF("time") ", subject FROM (SELECT id, revision, time, subject "
    "FROM quota_audit WHERE layer = '" AUDIT_USAGE "' AND id > ? ORDER BY id DESC LIMIT ?) "
    "ORDER BY id";
/* clang-format on */

enum column { REVISION, TIME_MS, SUBJECT };

static struct trail_mark mark_of(struct cursor *cursor)
{
    return (struct trail_mark){cursor_int(cursor, REVISION), cursor_int(cursor, TIME_MS)};
}

static enum quota_status lack_memory(const struct replay *replay)
{
    return quota_fail(replay->err, QUOTA_NOMEM, "no memory to note a write for Redis's counters");
}

static enum quota_status note_edit(const struct replay *replay, const struct document *before,
                                   void *context)
{
    const struct trail_mark *mark = context;
    return lease_note_edit(replay->engine, before, *mark) == QUOTA_OK ? QUOTA_OK
                                                                      : lack_memory(replay);
}

static enum quota_status load_write(const struct replay *replay, int64_t after_id, int64_t last_id)
{
    struct cursor cursor = cursor_start(replay->db, mark_sql, DB_ARGS(DB_INT(last_id)));
    struct trail_mark mark = cursor_next(&cursor) ? mark_of(&cursor) : (struct trail_mark){0};
    TRY(cursor_end(&cursor, QUOTA_OK, replay->err));
    return replay_each_changed(replay, after_id, last_id, after_id, note_edit, &mark);
}

static enum quota_status load_edits(const struct replay *replay, int64_t after_id, int64_t end_id)
{
    if (end_id - after_id > MAX_ENTRIES) {
        /* Part of a write would show a state that never was, so the first is passed over whole. */
        lease_forget_writes(replay->engine, false);
        TRY(replay_end_of_write(replay, end_id - MAX_ENTRIES - 1, &after_id));
    }
    while (after_id < end_id) {
        int64_t last_id = 0;
        TRY(replay_end_of_write(replay, after_id, &last_id));
        TRY(load_write(replay, after_id, last_id));
        after_id = last_id;
    }
    return QUOTA_OK;
}

static enum quota_status load_resets(const struct replay *replay, int64_t after_id)
{
    struct cursor cursor =
        cursor_start(replay->db, resets_sql, DB_ARGS(DB_INT(after_id), DB_INT(LEASE_HISTORY_MAX)));
    enum quota_status status = QUOTA_OK;
    while (status == QUOTA_OK && cursor_next(&cursor)) {
        struct subject subject;
        if (subject_parse(cursor_text(&cursor, SUBJECT), &subject, &(struct quota_error){0}) ==
                QUOTA_OK &&
            lease_note_reset(replay->engine, &subject, mark_of(&cursor)) != QUOTA_OK)
            status = lack_memory(replay);
    }
    return cursor_end(&cursor, status, replay->err);
}

enum quota_status counter_versions_load(const struct replay *replay, int64_t after_id,
                                        int64_t end_id)
{
    if (!lease_is_enabled(replay->engine))
        return QUOTA_OK;
    if (after_id == 0)
        lease_forget_writes(replay->engine, true);
    TRY(load_edits(replay, after_id, end_id));
    return load_resets(replay, after_id);
}
