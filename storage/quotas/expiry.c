#include "storage/quotas/expiry.h"

#include "storage/quotas/change.h"
#include "storage/quotas/connection.h"

#define ENDED                                                     \
    "FROM quota INDEXED BY quota_by_end WHERE until IS NOT NULL " \
    "AND julianday(until) <= julianday(? / 1000.0, 'unixepoch')"

static enum quota_status delete_ended(struct store *writer, int64_t now_ms, int64_t *deleted,
                                      struct quota_error *err)
{
    const struct author author = {
        .actor = EXPIRY_ACTOR, .comment = "the override ended", .now_ms = now_ms};

    enum quota_status status = change_begin(writer, &author, err);
    if (status == QUOTA_OK)
        status = db_run(&writer->db, "DELETE " ENDED, DB_ARGS(DB_INT(now_ms)), err);
    if (status != QUOTA_OK) {
        change_rollback(writer);
        return status;
    }
    int count = sqlite3_changes(writer->db.handle);
    status = change_commit(writer, NULL, err);
    if (status == QUOTA_OK)
        *deleted = count;
    return status;
}

enum quota_status expiry_sweep(struct store *writer, int64_t now_ms, int64_t *deleted,
                               struct quota_error *err)
{
    int64_t any = 0;

    *deleted = 0;
    enum quota_status status = store_read_begin(writer, err);
    if (status == QUOTA_OK)
        status = db_integer(&writer->db, "SELECT 1 " ENDED, DB_ARGS(DB_INT(now_ms)), &any, err);
    store_read_end(writer);
    return status == QUOTA_OK && any ? delete_ended(writer, now_ms, deleted, err) : status;
}
