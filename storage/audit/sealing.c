#include "storage/audit/sealing.h"

#include <assert.h>

#include "storage/audit/backing.h"
#include "storage/audit/chain.h"
#include "storage/audit/trail.h"

/* clang-format off */
static const char is_sealed_sql[] =
    "SELECT (SELECT id, revision, stamp FROM quota_audit ORDER BY id DESC LIMIT 1) "
    "IS (SELECT id, revision, stamp FROM quota_seal ORDER BY id DESC LIMIT 1)";

static const char sign_correction_sql[] =
    "UPDATE quota_writer SET actor = '" TRAIL_SQL_ACTOR "', time = " SQL_TIME_NOW ", "
    "comment = 'recorded by quotad, which found that the trail said otherwise', "
    "revision = coalesce((SELECT max(revision) FROM quota_audit) + 1, 1), "
    "stamp = random() & 9007199254740991, changes = NULL";

static const char correct_sql[] =
    "INSERT INTO quota_audit "
    "(revision, stamp, time, actor, comment, subject, layer, type, per, before, after) "
    "SELECT revision, stamp, time, actor, comment, ?, ?, ?, ?, ?, ? FROM quota_writer";

static const char note_sql[] =
    "INSERT INTO quota_tampering (time, revision, reason) VALUES (" SQL_TIME_NOW ", ?, ?)";
/* clang-format on */

/* One walk along the entries that have no seal. */
struct pass {
    struct db *db;
    struct chain_head last; /* the entry before the one that is shown */
    struct position from;   /* the last that had a seal */
    int64_t trusted_id;     /* entries up to this one are not suspected */
    bool has_forgery;
};

static enum quota_status note_tampering(struct db *db, int64_t revision, const char *reason,
                                        struct quota_error *err)
{
    return db_run(db, note_sql, DB_ARGS(db_int_if(revision != 0, revision), db_string(reason)),
                  err);
}

static enum quota_status store_seal(const struct pass *pass, struct quota_error *err)
{
    const struct position *at = &pass->last.position;

    if (at->id == pass->from.id)
        return QUOTA_OK;
    return db_run(pass->db,
                  "REPLACE INTO quota_seal (id, revision, stamp, seal) VALUES (?, ?, ?, ?)",
                  DB_ARGS(DB_INT(at->id), DB_INT(at->revision), DB_INT(at->stamp),
                          db_string(pass->last.seal)),
                  err);
}

/* Only a revision's last entry has its seal stored, so a large import needs one row. */
static enum quota_status take_link(void *context, const struct chain_link *link,
                                   struct quota_error *err)
{
    struct pass *pass = context;
    const struct position *at = &link->head.position;

    if (at->revision != pass->last.position.revision)
        TRY(store_seal(pass, err));
    pass->last = link->head;
    if (at->id <= pass->trusted_id || pass->has_forgery ||
        (link->is_sql_edit && at->revision != pass->from.revision))
        return QUOTA_OK;
    pass->has_forgery = true;
    return note_tampering(pass->db, at->revision, CHAIN_FORGED, err);
}

static enum quota_status seal_after(struct db *db, struct chain_head head, int64_t trusted_id,
                                    struct quota_error *err)
{
    struct pass pass = {.db = db, .last = head, .from = head.position, .trusted_id = trusted_id};

    assert(!sqlite3_get_autocommit(db->handle));

    TRY(chain_walk(db, &head, take_link, &pass, err));
    return store_seal(&pass, err);
}

enum quota_status sealing_extend(struct db *db, struct quota_error *err)
{
    struct chain_head head;

    TRY(chain_read_head(db, &head, err));
    return seal_after(db, head, TRAIL_END, err);
}

/* New entries will have the ids of those that were removed, so their seals must go. */
static enum quota_status note_cut(struct db *db, struct position head, struct quota_error *err)
{
    TRY(db_run(db, "DELETE FROM quota_seal WHERE id > ?", DB_ARGS(DB_INT(head.id)), err));
    return sqlite3_changes(db->handle) == 0 ? QUOTA_OK
                                            : note_tampering(db, head.revision + 1, CHAIN_CUT, err);
}

struct correction {
    struct db *db;
    bool has_begun;
};

static enum quota_status correct(void *context, const struct mismatch *mismatch,
                                 struct quota_error *err)
{
    struct correction *correction = context;
    struct db *db = correction->db;

    if (!correction->has_begun) {
        correction->has_begun = true;
        TRY(note_tampering(db, mismatch->revision, mismatch->reason.message, err));
        TRY(db_run(db, sign_correction_sql, DB_NO_ARGS, err));
    }
    return db_run(db, correct_sql,
                  DB_ARGS(mismatch->subject, mismatch->layer, mismatch->type, mismatch->per,
                          mismatch->told, mismatch->held),
                  err);
}

static enum quota_status admit(struct db *db, bool compares_all, struct quota_error *err)
{
    struct correction correction = {.db = db};
    struct chain_head head;
    int64_t inherited_id = 0;

    TRY(chain_read_head(db, &head, err));
    TRY(chain_read_inherited_id(db, &inherited_id, err));
    TRY(note_cut(db, head.position, err));
    TRY(seal_after(db, head, inherited_id, err));
    TRY(backing_compare(db, (struct id_range){compares_all ? 0 : head.position.id, TRAIL_END},
                        correct, &correction, err));
    TRY(db_run(db, "UPDATE quota_writer SET changes = -1, inherited_id = 0", DB_NO_ARGS, err));
    return correction.has_begun ? sealing_extend(db, err) : QUOTA_OK;
}

enum quota_status sealing_is_done(struct db *db, bool *out, struct quota_error *err)
{
    int64_t is_sealed = 0;
    enum quota_status status = db_integer(db, is_sealed_sql, DB_NO_ARGS, &is_sealed, err);

    *out = is_sealed != 0;
    return status;
}

enum quota_status sealing_admit_edits(struct db *db, struct quota_error *err)
{
    bool is_done = false;

    TRY(sealing_is_done(db, &is_done, err));
    return is_done ? QUOTA_OK : admit(db, false, err);
}

enum quota_status sealing_admit_all(struct db *db, struct quota_error *err)
{
    return admit(db, true, err);
}
