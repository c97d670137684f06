/* What the parts of storage/ ask of the audit trail beyond audit.h. */
#ifndef STORAGE_AUDIT_TRAIL_H
#define STORAGE_AUDIT_TRAIL_H

#include "quota/model/subject.h"
#include "storage/audit/position.h"
#include "storage/sqlite/db.h"

/* SQL for milliseconds since 1970 as an audit time, and for any time as such milliseconds. */
#define SQL_TIME_OF(ms) "strftime('%Y-%m-%dT%H:%M:%fZ', " ms " / 1000.0, 'unixepoch')"
#define SQL_MS_OF(time) "CAST(round((julianday(" time ") - 2440587.5) * 86400000) AS INTEGER)"
#define SQL_TIME_NOW "strftime('%Y-%m-%dT%H:%M:%fZ', 'now')"

/* The actor that the triggers give to another program's edits. */
#define TRAIL_SQL_ACTOR "sql"
/* Of that actor's entries, only those by which quotad corrects the trail have a comment. */
#define SQL_IS_CORRECTION "actor = '" TRAIL_SQL_ACTOR "' AND comment IS NOT NULL"

/* clang-format off */
/* A row written with the constraints turned off can leave text that is not JSON. */
#define SQL_AS_JSON(column) \
    "CASE WHEN " column " IS NULL OR json_valid(" column ") THEN " column \
    " ELSE json_quote(" column ") END"

/* A common table expression `key`, with one entry of each key in order, that costs one seek a key
 * however long its history is. `start` and `later` are tests of an entry; the second must pass only
 * keys after the one of the entry `this`, for which see SQL_PAST. */
#define SQL_KEYS(start, later)                                                                     \
    "WITH RECURSIVE key(id) AS (SELECT " SQL_FIRST_KEY(start) " UNION ALL SELECT "                 \
    SQL_FIRST_KEY(later) " FROM key CROSS JOIN quota_audit AS this USING (id)) "
#define SQL_FIRST_KEY(test)                                                                        \
    "(SELECT id FROM quota_audit INDEXED BY quota_audit_by_key WHERE " test                        \
    " ORDER BY subject, layer, type, per LIMIT 1)"
/* With a `>`, or without the `+` that drops a column's affinity, SQLite would not seek but step over
 * every entry of the same key. */
#define SQL_PAST "+this.layer, +this.type, this.per || char(1)"

/* The keys of the subject ?2. */
#define SQL_KEYS_OF_SUBJECT \
    SQL_KEYS("subject = ?2", "subject = ?2 AND (layer, type, per) >= (" SQL_PAST ")")

/* For each of those keys, `latest` is its last entry up to the id ?1, if it has one. */
#define SQL_FROM_LATEST                                                                            \
    " FROM key CROSS JOIN quota_audit AS this USING (id) CROSS JOIN quota_audit AS latest "        \
    "ON latest.id = (SELECT id FROM quota_audit INDEXED BY quota_audit_by_key "                    \
    "    WHERE subject = this.subject AND layer = this.layer AND type = this.type "                \
    "    AND per = this.per AND id <= ?1 ORDER BY id DESC LIMIT 1) "
/* clang-format on */

/* Stands for "the end of the trail" wherever an entry's id is asked for. */
#define TRAIL_END INT64_MAX

/* Runs a query for an id, a revision and a stamp. No row gives the start of the trail. */
enum quota_status trail_position(struct db *db, const char *sql, struct position *out,
                                 struct quota_error *err);

/* The id of the last entry in or before a revision, or 0. */
enum quota_status trail_last_id(struct db *db, int64_t revision, int64_t *id,
                                struct quota_error *err);

/* The revision that last changed a subject's document, up to the entry last_id; or 0. */
enum quota_status trail_revision_of(struct db *db, const char *path, int64_t last_id,
                                    int64_t *revision, struct quota_error *err);

/* Reads the subject of an entry or a row. A path that is not spelled as quotad spells it was
 * written by hand, and is refused, or it would stand for another subject's quota. */
enum quota_status trail_read_subject(struct text path, struct subject *out,
                                     struct quota_error *err);

/* Writes text and a NUL, with each byte that is not valid UTF-8 as %XX, cut short to fit size.
 * Three bytes for each of text's, and one more, always suffice. Returns the length. */
size_t trail_escape(struct text text, char *out, size_t size);

#endif
