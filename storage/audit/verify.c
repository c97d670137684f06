#include "storage/audit/verify.h"

#include <assert.h>

#include "storage/audit/backing.h"
#include "storage/audit/chain.h"
#include "storage/audit/trail.h"
#include "storage/quotas/connection.h"

/* One walk along the entries and their seals together. */
struct walk {
    struct verification *out;
    struct noted_heads noted;
    bool has_required;
    int64_t inherited_id;

    struct cursor seals;
    bool has_seal;
    struct chain_head seal; /* the next, if there is one */
    int64_t sound_revision; /* of the last seal that was right */
};

/* The first fault stands, since the later ones mostly follow from it. */
static void report(struct verification *out, int64_t revision, const char *reason)
{
    if (!verification_is_ok(out))
        return;
    out->revision = revision;
    quota_describe(&out->fault, "%s", reason);
}

static void next_seal(struct walk *walk)
{
    walk->has_seal = cursor_next(&walk->seals);
    if (walk->has_seal)
        walk->seal = chain_head_at(&walk->seals);
}

static void pass_through(struct walk *walk, const char *seal)
{
    const struct noted_heads *noted = &walk->noted;

    walk->has_required |= noted->required == NULL || strcmp(seal, noted->required) == 0;
    walk->out->has_witnessed |= noted->witnessed == NULL || strcmp(seal, noted->witnessed) == 0;
}

static enum quota_status check_link(void *context, const struct chain_link *link,
                                    struct quota_error *err)
{
    struct walk *walk = context;
    const struct position *at = &link->head.position;

    (void)err;
    walk->out->entries++;
    pass_through(walk, link->head.seal);
    if (!walk->has_seal) {
        if (at->id > walk->inherited_id &&
            (!link->is_sql_edit || at->revision == walk->sound_revision))
            report(walk->out, at->revision, CHAIN_FORGED);
    } else if (at->id >= walk->seal.position.id) {
        if (!position_equal(*at, walk->seal.position) ||
            strcmp(link->head.seal, walk->seal.seal) != 0)
            report(walk->out, walk->sound_revision + 1,
                   "entries were changed, removed, moved or added after they were sealed");
        else if (verification_is_ok(walk->out))
            walk->sound_revision = at->revision;
        next_seal(walk);
    }
    return QUOTA_OK;
}

static enum quota_status hash_all(struct db *db, struct walk *walk, struct quota_error *err)
{
    struct chain_head head = CHAIN_START;

    pass_through(walk, head.seal);
    TRY(chain_walk(db, &head, check_link, walk, err));
    text_copy(walk->out->head, text_of(head.seal));
    return QUOTA_OK;
}

static enum quota_status check_seals(struct db *db, struct walk *walk, struct quota_error *err)
{
    TRY(chain_read_inherited_id(db, &walk->inherited_id, err));
    walk->seals = cursor_start(db, "SELECT id, revision, stamp, seal FROM quota_seal ORDER BY id",
                               DB_NO_ARGS);
    next_seal(walk);
    /* Another statement would replace SQLite's message, such as that the table is gone. */
    enum quota_status status = cursor_failed(&walk->seals) ? QUOTA_OK : hash_all(db, walk, err);
    if (walk->has_seal)
        report(walk->out, walk->sound_revision + 1, CHAIN_CUT);
    return cursor_end(&walk->seals, status, err);
}

static enum quota_status check_notes(struct db *db, struct verification *out,
                                     struct quota_error *err)
{
    struct cursor cursor = cursor_start(
        db,
        "SELECT revision, printf('%s (found at %s, and noted in quota_tampering)', reason, time) "
        "FROM quota_tampering ORDER BY rowid LIMIT 1",
        DB_NO_ARGS);

    if (cursor_next(&cursor))
        report(out, cursor_int(&cursor, 0), cursor_text(&cursor, 1).bytes);
    return cursor_end(&cursor, QUOTA_OK, err);
}

static enum quota_status take_mismatch(void *context, const struct mismatch *mismatch,
                                       struct quota_error *err)
{
    struct verification *out = context;

    (void)err;
    out->needs_repair = true;
    report(out, mismatch->revision, mismatch->reason.message);
    return STORE_STOP;
}

static enum quota_status verify(struct db *db, bool has_seals, struct noted_heads noted,
                                struct verification *out, struct quota_error *err)
{
    struct walk walk = {.out = out, .noted = noted, .inherited_id = TRAIL_END};

    *out = (struct verification){0};
    if (has_seals) {
        TRY(check_seals(db, &walk, err));
        TRY(check_notes(db, out, err));
        TRY(backing_compare(db, WHOLE_TRAIL, take_mismatch, out, err));
    } else {
        TRY(hash_all(db, &walk, err));
        TRY(backing_compare_format_1(db, take_mismatch, out, err));
    }
    if (!walk.has_required)
        report(
            out, 0,
            "the chain does not pass through that head: the trail was rewritten, cut or restored "
            "since, or the head is another trail's");
    return QUOTA_OK;
}

enum quota_status verify_store(struct store *store, struct noted_heads noted,
                               struct verification *out, struct quota_error *err)
{
    assert(store->reading);
    return verify(&store->db, true, noted, out, err);
}

enum quota_status verify_file(const char *path, bool is_in_use, struct noted_heads noted,
                              struct verification *out, struct quota_error *err)
{
    struct db db = {.path = path, .busy_ms = STORE_DEFAULT_BUSY_MS};
    int64_t version = 0;

    enum quota_status status =
        is_in_use ? db_open(&db, SQLITE_OPEN_READONLY, err) : db_open_frozen(&db, err);
    if (status == QUOTA_OK)
        status = db_script(&db, "BEGIN", err);
    if (status == QUOTA_OK)
        status = connection_read_version(&db, &version, err);
    if (status == QUOTA_OK)
        status = verify(&db, version > 1, noted, out, err);
    db_close(&db);
    return status;
}
