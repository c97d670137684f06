#include "storage/audit/deletions.h"

#include "storage/audit/blocks.h"
#include "storage/audit/trail.h"
#include "storage/quotas/connection.h"

/* clang-format off */
/* The removals in a range of ids that are their subject's last entry in their revision. */
static const char removals_sql[] =
    "SELECT id, revision, " SQL_MS_OF("time") ", subject "
    "FROM quota_audit AS gone INDEXED BY quota_audit_removals "
    "WHERE id > ? AND id <= ? AND after IS NULL AND before IS NOT NULL "
    "AND revision IS NOT (SELECT revision FROM quota_audit INDEXED BY quota_audit_by_subject "
    "    WHERE subject = gone.subject AND id > gone.id ORDER BY id LIMIT 1) "
    "ORDER BY id";

/* Whether any key of a subject had a value just after an entry. */
static const char has_value_sql[] =
    SQL_KEYS_OF_SUBJECT "SELECT latest.id" SQL_FROM_LATEST "WHERE latest.after IS NOT NULL";
/* clang-format on */

struct search {
    struct db *db;
    int64_t after_id;
    deletions_visit_fn *visit; /* NULL to count only */
    void *context;
    int64_t count, most;
};

static enum quota_status take_removal(struct search *search, struct cursor *cursor,
                                      struct quota_error *err)
{
    char subject[SUBJECT_PATH_SIZE];
    struct deletion deletion = {cursor_int(cursor, 0), cursor_int(cursor, 1), cursor_int(cursor, 2),
                                subject};
    int64_t kept_id = 0;

    TRY(db_integer(search->db, has_value_sql,
                   DB_ARGS(DB_INT(deletion.id), DB_SPAN(cursor_text(cursor, 3))), &kept_id, err));
    if (kept_id != 0)
        return QUOTA_OK;
    search->count++;
    trail_escape(cursor_text(cursor, 3), subject, sizeof subject);
    return search->visit == NULL ? QUOTA_OK : search->visit(search->context, &deletion);
}

static enum quota_status search_block(void *context, struct block *block, struct quota_error *err)
{
    struct search *search = context;
    bool is_whole = search->after_id <= block->after_id;
    int64_t count_before = search->count;

    if (search->count >= search->most)
        return STORE_STOP;
    if (block->has_deletion_count &&
        (block->deletion_count == 0 || (is_whole && search->visit == NULL))) {
        search->count += block->deletion_count;
        return QUOTA_OK;
    }
    struct cursor cursor = cursor_start(
        search->db, removals_sql,
        DB_ARGS(DB_INT(is_whole ? block->after_id : search->after_id), DB_INT(block->last_id)));
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor))
        status = take_removal(search, &cursor, err);
    if (is_whole) {
        block->has_deletion_count = true;
        block->deletion_count = search->count - count_before;
    }
    return cursor_end(&cursor, status, err);
}

enum quota_status deletions_list(struct store *store, int64_t after_id, deletions_visit_fn *visit,
                                 void *context, struct quota_error *err)
{
    struct search search = {&store->db, after_id, visit, context, .most = INT64_MAX};
    return blocks_walk(&store->db, NULL, after_id, false, search_block, &search, err);
}

enum quota_status deletions_count_after(struct store *store, int64_t after_id, int64_t most,
                                        int64_t *out, struct quota_error *err)
{
    struct search search = {&store->db, after_id, .most = most};

    TRY(blocks_walk(&store->db, NULL, after_id, false, search_block, &search, err));
    *out = search.count < most ? search.count : most;
    return QUOTA_OK;
}
