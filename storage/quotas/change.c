#include "storage/quotas/change.h"

#include <assert.h>

#include "storage/audit/sealing.h"
#include "storage/quotas/connection.h"
#include "storage/quotas/gather.h"

/* clang-format off */
/* While `changes` is NULL, the triggers sign their entries with this row. */
static const char sign_sql[] =
    "UPDATE quota_writer SET actor = ?1, comment = ?2, time = " SQL_TIME_OF("?3") ", "
    "revision = coalesce((SELECT max(revision) FROM quota_audit) + 1, 1), "
    "stamp = random() & 9007199254740991, changes = NULL";

/* The entries of the open change, which are those after ?1, that have the subject of `this`. */
#define SAME_SUBJECT \
    "SELECT 1 FROM quota_audit INDEXED BY quota_audit_by_subject WHERE id > ?1 AND subject = this.subject "
#define SAME_KEY SAME_SUBJECT "AND layer = this.layer AND type = this.type AND per = this.per "

static const char touched_sql[] =
    "SELECT subject FROM quota_audit AS this NOT INDEXED WHERE id > ?1 "
    "AND NOT EXISTS (" SAME_SUBJECT "AND id < this.id)";

/* A subject's rows before the change: those that it left alone, and what the others first held. */
static const char earlier_rows_sql[] =
    "SELECT " ROW_COLUMNS " FROM quota AS this WHERE subject = ?2 AND NOT EXISTS (" SAME_KEY ") "
    "UNION ALL "
    "SELECT " ROW_COLUMNS_OF("before") " FROM quota_audit AS this INDEXED BY quota_audit_by_subject "
    "WHERE subject = ?2 AND id > ?1 AND json_valid(before) "
    "AND NOT EXISTS (" SAME_KEY "AND id < this.id)";
/* clang-format on */

enum quota_status change_begin(struct store *store, const struct author *author,
                               struct quota_error *err)
{
    assert(store->writer == NULL && !store->reading && !store->changing);
    struct db *db = &store->db;

    enum quota_status status = connection_ready(store, err);
    if (status == QUOTA_OK)
        status = db_run(db, "BEGIN IMMEDIATE", DB_NO_ARGS, err);
    if (status == QUOTA_OK)
        status = sealing_admit_edits(db, err);
    if (status == QUOTA_OK)
        status = trail_last_id(db, INT64_MAX, &store->id_before, err);
    if (status == QUOTA_OK)
        status = db_run(
            db, sign_sql,
            DB_ARGS(db_string(author->actor), db_string(author->comment), DB_INT(author->now_ms)),
            err);
    if (status != QUOTA_OK) {
        connection_release(store);
        return status;
    }
    store->changing = true;
    store->now_ms = author->now_ms;
    return QUOTA_OK;
}

enum quota_status change_list(struct store *store, audit_visit_fn *visit, void *context,
                              struct quota_error *err)
{
    assert(store->changing);
    return audit_list(store, &(struct audit_filter){.after_id = store->id_before}, visit, context,
                      err);
}

struct comparison {
    struct store *store;
    change_compare_fn *visit;
    void *context;
    struct quota_error *err;
};

static enum quota_status take_document(void *context, struct gathered *gathered)
{
    *(struct document *)context = gathered->document;
    gathered->document = (struct document){0};
    return QUOTA_OK;
}

static enum quota_status compare_subject(void *context, struct gathered *after)
{
    const struct comparison *comparison = context;
    struct store *store = comparison->store;
    if (after->document.path == NULL)
        return QUOTA_OK;

    struct document before = {0};
    struct cursor rows = cursor_start(&store->db, earlier_rows_sql,
                                      DB_ARGS(DB_INT(store->id_before), db_string(after->path)));
    enum quota_status status = gather_all(&rows, take_document, &before, comparison->err);
    if (status == QUOTA_OK)
        status = comparison->visit(comparison->context, &before, &after->document);
    document_clear(&before);
    return status;
}

enum quota_status change_compare(struct store *store, change_compare_fn *visit, void *context,
                                 struct quota_error *err)
{
    assert(store->changing);
    struct cursor paths = cursor_start(&store->db, touched_sql, DB_ARGS(DB_INT(store->id_before)));
    return gather_each(&paths, compare_subject, &(struct comparison){store, visit, context, err},
                       err);
}

enum quota_status change_reset_usage(struct store *store, const struct subject *subject,
                                     struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];

    assert(store->changing);
    subject_path(subject, path);
    return db_run(&store->db,
                  "INSERT INTO quota_audit "
                  "(revision, stamp, time, actor, comment, subject, layer, type, per) "
                  "SELECT revision, stamp, time, actor, comment, ?, '" AUDIT_USAGE "', 'reset', '' "
                  "FROM quota_writer",
                  DB_ARGS(db_string(path)), err);
}

static enum quota_status commit(struct store *store, struct quota_error *err)
{
    enum quota_status status = db_run(&store->db, "COMMIT", DB_NO_ARGS, err);

    connection_release(store);
    if (status != QUOTA_OK && !connection_retract(store))
        quota_describe(err, "%s; the write may yet be stored, which the audit trail would show",
                       err->message);
    return status;
}

enum quota_status change_commit(struct store *store, int64_t *revision, struct quota_error *err)
{
    assert(store->changing);
    struct db *db = &store->db;
    struct position position = {0};

    enum quota_status status = audit_position(store, &position, err);
    if (status == QUOTA_OK && position.id != store->id_before) {
        status = db_run(db, "UPDATE quota_writer SET changes = -1", DB_NO_ARGS, err);
        if (status == QUOTA_OK)
            status = sealing_extend(db, err);
        if (status == QUOTA_OK)
            status = commit(store, err);
    }
    connection_release(store);
    if (status == QUOTA_OK && revision != NULL)
        *revision = position.revision;
    return status;
}

void change_rollback(struct store *store)
{
    if (store->changing)
        connection_release(store);
}
