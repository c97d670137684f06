#include "storage/audit/seal.h"

#include <assert.h>

#include "storage/audit/backing.h"
#include "storage/audit/chain.h"
#include "storage/audit/sealing.h"
#include "storage/quotas/connection.h"

typedef enum quota_status sealing_fn(struct db *db, struct quota_error *err);

static enum quota_status in_transaction(struct store *writer, sealing_fn *work,
                                        struct quota_error *err)
{
    struct db *db = &writer->db;

    assert(writer->writer == NULL && !writer->reading && !writer->changing);
    TRY(connection_ready(writer, err));
    sqlite3_busy_timeout(db->handle, 0);
    enum quota_status status = db_run(db, "BEGIN IMMEDIATE", DB_NO_ARGS, err);
    sqlite3_busy_timeout(db->handle, db->busy_ms);
    writer->changing = status == QUOTA_OK;
    if (status == QUOTA_OK)
        status = work(db, err);
    if (status == QUOTA_OK)
        status = db_run(db, "COMMIT", DB_NO_ARGS, err);
    connection_release(writer);

    /* This connection can still read the quotas, which a new one on a full disk might not. */
    if (db->fault == DB_FAULT_UNWRITABLE)
        db->fault = DB_FAULT_NONE;
    return status;
}

static enum quota_status look(struct store *writer, struct seal_sight *out, struct quota_error *err)
{
    struct db *db = &writer->db;
    bool is_done = false;

    /* A frozen file can be read only once, and that is for the quotas. */
    if (writer->is_frozen)
        return quota_fail(err, QUOTA_STORAGE, "%s cannot be written", writer->path);
    TRY(store_read_begin(writer, err));
    enum quota_status status = chain_read_head(db, &out->head, err);
    if (status == QUOTA_OK)
        status = sealing_is_done(db, &is_done, err);
    if (status == QUOTA_OK)
        status = db_integer(db, "PRAGMA data_version", DB_NO_ARGS, &out->data_version, err);
    store_read_end(writer);
    out->has_unsealed = !is_done;
    out->connection = writer->connections;
    return status;
}

enum quota_status seal_catch_up(struct store *writer, struct seal_sight *out,
                                struct quota_error *err)
{
    TRY(look(writer, out, err));
    if (!out->has_unsealed || in_transaction(writer, sealing_admit_edits, err) != QUOTA_OK)
        return QUOTA_OK;
    return look(writer, out, err);
}

enum quota_status seal_passes(struct store *writer, const struct chain_head *head, bool *out,
                              struct quota_error *err)
{
    int64_t found = 0;

    *out = head->position.id == 0;
    if (*out)
        return QUOTA_OK;
    TRY(store_read_begin(writer, err));
    enum quota_status status =
        db_integer(&writer->db,
                   "SELECT 1 FROM quota_seal CROSS JOIN quota_audit USING (id, revision, stamp) "
                   "WHERE quota_seal.id = ? AND seal = ?",
                   DB_ARGS(DB_INT(head->position.id), db_string(head->seal)), &found, err);
    store_read_end(writer);
    *out = found != 0;
    return status;
}

enum quota_status seal_repair(struct store *writer, struct quota_error *err)
{
    return in_transaction(writer, sealing_admit_all, err);
}

static enum quota_status refuse(void *context, const struct mismatch *mismatch,
                                struct quota_error *err)
{
    (void)context;
    return quota_fail(err, QUOTA_STORAGE,
                      "on the primary, %.400s; changes wait until it has corrected the trail",
                      mismatch->reason.message);
}

enum quota_status seal_require_backing(struct store *store, int64_t after_id, int64_t last_id,
                                       struct quota_error *err)
{
    assert(store->reading);
    return backing_compare(&store->db, (struct id_range){after_id, last_id}, refuse, NULL, err);
}
