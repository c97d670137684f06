#include "storage/quotas/expiry.h"

#include "storage/quotas/change.h"
#include "storage/quotas/connection.h"

#define ENDED                                                     \
    "FROM quota INDEXED BY quota_by_end WHERE until IS NOT NULL " \
    "AND julianday(until) <= julianday(? / 1000.0, 'unixepoch')"

enum quota_status expiry_sweep(struct store *writer, int64_t now_ms, int64_t *deleted,
                               struct quota_error *err)
{
    const struct author author = {EXPIRY_ACTOR, "the override ended", now_ms};
    struct db_args args = DB_ARGS(DB_INT(now_ms));
    int64_t any = 0;

    *deleted = 0;
    TRY(store_read_begin(writer, err));
    enum quota_status status = db_integer(&writer->db, "SELECT 1 " ENDED, args, &any, err);
    store_read_end(writer);
    if (status != QUOTA_OK || !any)
        return status;

    TRY(change_begin(writer, &author, err));
    status = db_run(&writer->db, "DELETE " ENDED, args, err);
    if (status != QUOTA_OK) {
        change_rollback(writer);
        return status;
    }
    int count = sqlite3_changes(writer->db.handle);
    TRY(change_commit(writer, NULL, err));
    *deleted = count;
    return QUOTA_OK;
}
