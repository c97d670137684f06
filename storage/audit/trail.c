#include "storage/audit/trail.h"

#include <stdio.h>

enum quota_status trail_position(struct db *db, const char *sql, struct position *out,
                                 struct quota_error *err)
{
    struct cursor cursor = cursor_start(db, sql, DB_NO_ARGS);

    *out = (struct position){0};
    if (cursor_next(&cursor))
        *out = (struct position){cursor_int(&cursor, 0), cursor_int(&cursor, 1),
                                 cursor_int(&cursor, 2)};
    return cursor_end(&cursor, QUOTA_OK, err);
}

enum quota_status trail_last_id(struct db *db, int64_t revision, int64_t *id,
                                struct quota_error *err)
{
    return db_integer(
        db,
        "SELECT id FROM quota_audit WHERE revision <= ? ORDER BY revision DESC, id DESC LIMIT 1",
        DB_ARGS(DB_INT(revision)), id, err);
}

enum quota_status trail_revision_of(struct db *db, const char *path, int64_t last_id,
                                    int64_t *revision, struct quota_error *err)
{
    struct db_args args = DB_ARGS(DB_INT(last_id), db_string(path));

    TRY(db_integer(db,
                   "SELECT CASE layer WHEN 'usage' THEN -1 ELSE revision END FROM quota_audit "
                   "INDEXED BY quota_audit_by_subject WHERE subject = ?2 AND id <= ?1 "
                   "ORDER BY id DESC LIMIT 1",
                   args, revision, err));
    if (*revision >= 0)
        return QUOTA_OK;
    /* The last entry is a usage reset, and there may be any number of those before it. */
    return db_integer(db,
                      SQL_KEYS_OF_SUBJECT "SELECT max(latest.revision)" SQL_FROM_LATEST
                                          "WHERE latest.layer != 'usage'",
                      args, revision, err);
}

enum quota_status trail_read_subject(struct text path, struct subject *out, struct quota_error *err)
{
    char spelled[SUBJECT_PATH_SIZE];

    TRY(subject_parse(path, out, err));
    subject_path(out, spelled);
    return text_equal(path, text_of(spelled))
               ? QUOTA_OK
               : quota_fail(err, QUOTA_INVALID, "the subject must be spelled %.400s", spelled);
}

size_t trail_escape(struct text text, char *out, size_t size)
{
    size_t used = 0;

    while (text.length > 0) {
        uint32_t point = 0;
        size_t valid = text_decode(text, &point);
        size_t taken = valid > 0 ? valid : 1;
        size_t written = valid > 0 ? valid : 3;
        if (used + written >= size)
            break;
        if (valid > 0)
            memcpy(out + used, text.bytes, valid);
        else
            snprintf(out + used, size - used, "%%%02X", (unsigned char)text.bytes[0]);
        used += written;
        text = (struct text){text.bytes + taken, text.length - taken};
    }
    out[used] = '\0';
    return used;
}
