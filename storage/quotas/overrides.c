#include "storage/quotas/overrides.h"

#include "storage/quotas/connection.h"

static enum quota_status visit_subjects(struct cursor cursor, overrides_visit_fn *visit,
                                        void *context, struct quota_error *err)
{
    while (cursor_next(&cursor)) {
        struct subject subject;
        struct quota_error ignored;
        if (subject_parse(cursor_text(&cursor, 0), &subject, &ignored) == QUOTA_OK)
            visit(context, &subject);
    }
    return cursor_end(&cursor, QUOTA_OK, err);
}

enum quota_status overrides_list(struct store *store, int64_t now_ms, overrides_visit_fn *visit,
                                 void *context, struct quota_error *err)
{
    struct cursor cursor = cursor_start(
        &store->db,
        "SELECT DISTINCT subject FROM quota INDEXED BY quota_by_end WHERE until IS NOT NULL "
        "AND julianday(until) > julianday(? / 1000.0, 'unixepoch')",
        DB_ARGS(DB_INT(now_ms)));
    return visit_subjects(cursor, visit, context, err);
}

enum quota_status overrides_list_bypasses(struct store *store, overrides_visit_fn *visit,
                                          void *context, struct quota_error *err)
{
    struct cursor cursor = cursor_start(
        &store->db, "SELECT subject FROM quota WHERE type = 'bypass' ORDER BY subject", DB_NO_ARGS);
    return visit_subjects(cursor, visit, context, err);
}
