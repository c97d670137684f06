/* A read merges the file's rows with a copy of those in the backlog. */
#include "storage/history/refusals.h"

#include <stdlib.h>

#include "storage/history/snapshot.h"

/* The key starts with the minute, so one user's rows are sought in each minute that has any. */
static const char of_one_user[] =
    "WITH RECURSIVE minute (sec) AS ("
    "SELECT min(start_sec) FROM refusal WHERE start_sec >= ?1 UNION ALL "
    "SELECT (SELECT min(start_sec) FROM refusal WHERE start_sec > sec) FROM minute WHERE sec < ?2) "
    "SELECT refusal.* FROM minute CROSS JOIN refusal ON start_sec = sec AND user = ?3 "
    "WHERE sec < ?2 ORDER BY 1, 2, 3, 4, 5, 6, 7, 8";
static const char of_everyone[] =
    "SELECT * FROM refusal WHERE (start_sec, user) >= (?1, ?3) AND start_sec < ?2 "
    "ORDER BY 1, 2, 3, 4, 5, 6, 7, 8";

struct walk {
    const struct refusals_query *query;
    struct span range;
    struct counted_refusal **recent;
    size_t recent_count, recent_used;
};

static bool copy_recent(void *context, const struct backlog *backlog)
{
    struct walk *walk = context;
    const char *user = walk->query->user;
    size_t slot = 0;

    walk->recent = calloc(backlog->refusals.count + 1, sizeof(struct counted_refusal *));
    if (walk->recent == NULL)
        return false;
    for (const struct counted_refusal *at = NULL;
         (at = backlog_next_refusal(backlog, at, &slot)) != NULL;) {
        if (user != NULL && strcmp(user, at->key.user) != 0)
            continue;
        struct counted_refusal *copy = refusal_create(&at->key);
        if (copy == NULL)
            return false;
        copy->count = at->count;
        walk->recent[walk->recent_count++] = copy;
    }
    return true;
}

static const struct refusal_key *next_recent(const struct walk *walk)
{
    return walk->recent_used < walk->recent_count ? &walk->recent[walk->recent_used]->key : NULL;
}

/* Shows a key, with what the next recent refusals add to it. */
static enum quota_status show(struct walk *walk, const struct refusal_key *key, int64_t count)
{
    const struct refusals_query *query = walk->query;

    while (next_recent(walk) != NULL && refusal_compare(next_recent(walk), key) == 0)
        count = bounded_sum(count, walk->recent[walk->recent_used++]->count);
    if (key->minute < walk->range.start || key->minute >= walk->range.end ||
        (query->after != NULL && refusal_compare(key, query->after) <= 0))
        return QUOTA_OK;
    return query->visit(query->context, key, count);
}

/* Shows the recent refusals that sort before a key, or all if that is NULL. */
static enum quota_status show_recent(struct walk *walk, const struct refusal_key *until)
{
    for (const struct refusal_key *key;
         (key = next_recent(walk)) != NULL && (until == NULL || refusal_compare(key, until) < 0);)
        TRY(show(walk, key, 0));
    return QUOTA_OK;
}

static enum quota_status show_row(struct walk *walk, struct cursor *cursor)
{
    struct refusal_key key = {cursor_int(cursor, 0),        cursor_text(cursor, 1).bytes,
                              cursor_text(cursor, 2).bytes, cursor_text(cursor, 3).bytes,
                              cursor_text(cursor, 4).bytes, cursor_text(cursor, 5).bytes,
                              cursor_int(cursor, 6),        cursor_int(cursor, 7) != 0};

    if (cursor_failed(cursor))
        return QUOTA_OK;
    TRY(show_recent(walk, &key));
    return show(walk, &key, lesser(greater(cursor_int(cursor, 8), 0), QUOTA_MAX));
}

static enum quota_status read_snapshot(struct walk *walk, struct snapshot *snapshot,
                                       struct extent *extent, struct quota_error *err)
{
    const struct refusals_query *query = walk->query;
    int64_t oldest = snapshot->since[PART_REFUSALS];
    struct span range = query->reading.range;

    if (range.start == READING_FROM_OLDEST)
        range.start = lesser(oldest, range.end - 1);
    extent->range =
        (struct span){minute_of(range.start), minute_of(range.end + SEC_PER_MINUTE - 1)};
    TRY(snapshot_find_gaps(snapshot, PART_REFUSALS, extent, err));
    walk->range = (struct span){greater(extent->range.start, oldest), extent->range.end};
    qsort(walk->recent, walk->recent_count, sizeof(struct counted_refusal *), refusal_by_key);

    bool resumes = query->after != NULL && query->after->minute >= walk->range.start;
    const char *first_user = resumes ? query->after->user : "";
    enum quota_status status = QUOTA_OK;
    struct cursor cursor = cursor_start(
        &snapshot->db, query->user != NULL ? of_one_user : of_everyone,
        DB_ARGS(DB_INT(resumes ? query->after->minute : walk->range.start), DB_INT(walk->range.end),
                db_string(query->user != NULL ? query->user : first_user)));
    while (status == QUOTA_OK && cursor_next(&cursor))
        status = show_row(walk, &cursor);
    TRY(cursor_end(&cursor, status, err));
    return show_recent(walk, NULL);
}

enum quota_status refusals_read(const struct refusals_query *query, struct extent *extent,
                                struct quota_error *err)
{
    struct walk walk = {.query = query};
    struct snapshot snapshot;
    enum quota_status status = snapshot_begin(&snapshot, &query->reading, copy_recent, &walk, err);

    if (status == QUOTA_OK)
        status = read_snapshot(&walk, &snapshot, extent, err);
    snapshot_end(&snapshot);
    for (size_t i = 0; i < walk.recent_count; i++)
        free(walk.recent[i]);
    free(walk.recent);
    return status == STORE_STOP ? QUOTA_OK : status;
}
