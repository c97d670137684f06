#include "storage/audit/audit.h"

#include <stdlib.h>

#include "quota/base/instant.h"
#include "quota/base/table.h"
#include "storage/audit/blocks.h"
#include "storage/audit/trail.h"
#include "storage/quotas/connection.h"

enum { ID, REVISION, STAMP, TIME_MS, FIRST_STRING };

/* clang-format off */
#define ENTRIES(subject_test, page)                                                              \
    "SELECT id, revision, stamp, " SQL_MS_OF("time") ", actor, comment, subject, layer, type, "  \
    "per, " SQL_AS_JSON("before") ", " SQL_AS_JSON("after") " FROM quota_audit " subject_test    \
    " AND (?2 IS NULL OR actor = ?2) AND (?3 IS NULL OR time >= " SQL_TIME_OF("?3") ")"          \
    " AND (?4 IS NULL OR time < " SQL_TIME_OF("?4") ") AND id > ?5 AND id <= ?6"                \
    " AND (?7 IS NULL OR instr(subject, ?7)) " page

#define ANY_SUBJECT "WHERE ?1 IS NULL"
#define ONE_SUBJECT "INDEXED BY quota_audit_by_subject WHERE subject = ?1"
#define ASCENDING   "ORDER BY id"
#define DESCENDING  "ORDER BY id DESC"

/* By whether there is a subject, then by whether the order is descending. */
static const char *const entries_sql[2][2] = {
    {ENTRIES(ANY_SUBJECT, ASCENDING), ENTRIES(ANY_SUBJECT, DESCENDING)},
    {ENTRIES(ONE_SUBJECT, ASCENDING), ENTRIES(ONE_SUBJECT, DESCENDING)},
};

/* A time that cannot be read counts as any time. */
static const char summary_sql[] =
    "SELECT actor, coalesce(" SQL_MS_OF("min(time)") ", 0), coalesce(" SQL_MS_OF("max(time)") ", ?3) "
    "FROM quota_audit WHERE id > ?1 AND id <= ?2 GROUP BY actor";
/* clang-format on */

struct search {
    struct db *db;
    const struct audit_filter *filter;
    int64_t after_id, last_id; /* the ids that the page may have */
    audit_visit_fn *visit;
    void *context;
};

static enum quota_status show_entry(struct cursor *cursor, audit_visit_fn *visit, void *context,
                                    struct quota_error *err)
{
    struct audit_entry entry = {
        .id = cursor_int(cursor, ID),
        .revision = cursor_int(cursor, REVISION),
        .stamp = cursor_int(cursor, STAMP),
        .time_ms = cursor_int(cursor, TIME_MS),
    };
    const char **strings[] = {&entry.actor, &entry.comment, &entry.subject, &entry.layer,
                              &entry.type,  &entry.per,     &entry.before,  &entry.after};
    struct text texts[COUNT_OF(strings)];
    size_t size = 0;

    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        texts[i] = cursor_text(cursor, FIRST_STRING + (int)i);
        size += 3 * texts[i].length + 1;
    }
    char *buffer = malloc(size);
    if (buffer == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to read the audit trail");

    char *next = buffer;
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        trail_escape(texts[i], next, 3 * texts[i].length + 1);
        *strings[i] = cursor_is_null(cursor, FIRST_STRING + (int)i) ? NULL : next;
        next += 3 * texts[i].length + 1;
    }
    enum quota_status status = visit(context, &entry);
    free(buffer);
    return status;
}

static size_t bit_of_actor(struct text actor)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < actor.length; i++)
        hash = table_mix(hash, (unsigned char)actor.bytes[i]);
    return hash % BLOCK_ACTOR_BITS;
}

static enum quota_status summarise(struct db *db, struct block *block, struct quota_error *err)
{
    struct cursor cursor =
        cursor_start(db, summary_sql,
                     DB_ARGS(DB_INT(block->after_id), DB_INT(block->last_id), DB_INT(INT64_MAX)));

    block->has_summary = true;
    block->earliest_ms = INT64_MAX;
    while (cursor_next(&cursor)) {
        size_t bit = bit_of_actor(cursor_text(&cursor, 0));
        block->actors[bit / 8] |= 1U << bit % 8;
        if (cursor_int(&cursor, 1) < block->earliest_ms)
            block->earliest_ms = cursor_int(&cursor, 1);
        if (cursor_int(&cursor, 2) > block->latest_ms)
            block->latest_ms = cursor_int(&cursor, 2);
    }
    return cursor_end(&cursor, QUOTA_OK, err);
}

static bool may_match(const struct block *block, const struct audit_filter *filter)
{
    size_t bit = filter->actor == NULL ? 0 : bit_of_actor(text_of(filter->actor));

    return (filter->actor == NULL || (block->actors[bit / 8] & 1U << bit % 8) != 0) &&
           block->latest_ms >= filter->since_ms &&
           (!filter->has_until || block->earliest_ms < filter->until_ms);
}

static enum quota_status search_block(void *context, struct block *block, struct quota_error *err)
{
    const struct search *search = context;
    const struct audit_filter *filter = search->filter;

    if (block->stamp != 0 && (filter->actor != NULL || filter->since_ms > 0 || filter->has_until)) {
        if (!block->has_summary)
            TRY(summarise(search->db, block, err));
        if (!may_match(block, filter))
            return QUOTA_OK;
    }
    struct cursor cursor = cursor_start(
        search->db, entries_sql[filter->subject != NULL][filter->descending],
        DB_ARGS(
            db_string(filter->subject), db_string(filter->actor),
            db_int_if(filter->since_ms > 0, filter->since_ms),
            db_int_if(filter->has_until && filter->until_ms <= INSTANT_MAX_MS, filter->until_ms),
            DB_INT(block->after_id > search->after_id ? block->after_id : search->after_id),
            DB_INT(block->last_id < search->last_id ? block->last_id : search->last_id),
            db_string(filter->fragment)));
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor))
        status = show_entry(&cursor, search->visit, search->context, err);
    return cursor_end(&cursor, status, err);
}

enum quota_status audit_list(struct store *store, const struct audit_filter *filter,
                             audit_visit_fn *visit, void *context, struct quota_error *err)
{
    int64_t from = filter->descending && filter->after_id == 0 ? TRAIL_END : filter->after_id;
    struct search search = {&store->db,
                            filter,
                            filter->descending ? 0 : from,
                            filter->descending ? from - 1 : TRAIL_END,
                            visit,
                            context};

    return blocks_walk(&store->db, filter->subject, from, filter->descending, search_block, &search,
                       err);
}

enum quota_status audit_position(struct store *store, struct position *out, struct quota_error *err)
{
    return trail_position(&store->db,
                          "SELECT id, revision, stamp FROM quota_audit ORDER BY id DESC LIMIT 1",
                          out, err);
}

enum quota_status audit_identity(struct store *store, int64_t *out, struct quota_error *err)
{
    return db_integer(&store->db, "SELECT stamp FROM quota_audit ORDER BY id LIMIT 1", DB_NO_ARGS,
                      out, err);
}

enum quota_status audit_passes(struct store *store, struct position position, bool *out,
                               struct quota_error *err)
{
    int64_t found = 0;
    enum quota_status status = db_integer(
        &store->db, "SELECT 1 FROM quota_audit WHERE id = ? AND revision = ? AND stamp = ?",
        DB_ARGS(DB_INT(position.id), DB_INT(position.revision), DB_INT(position.stamp)), &found,
        err);

    *out = found || position.id == 0;
    return status;
}
