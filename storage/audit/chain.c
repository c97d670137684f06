#include "storage/audit/chain.h"

#include <ctype.h>
#include <gnutls/crypto.h>
#include <stdlib.h>

#include "storage/audit/trail.h"

enum { ID, REVISION, STAMP, TIME, ACTOR, COMMENT, SUBJECT, LAYER, TYPE, PER, BEFORE, AFTER };

/* Room for a field's length, its colon and comma, and the NUL that trail_escape writes. */
#define FRAME_BYTES 24

/* The fields are hashed as audit_list shows them, since that is what followers store. So every node
 * arrives at the same head, and no seal needs to be sent. */
/* clang-format off */
static const char entries_sql[] =
    "SELECT id, revision, stamp, time, actor, comment, subject, layer, type, per, "
    SQL_AS_JSON("before") ", " SQL_AS_JSON("after") " FROM quota_audit WHERE id > ? ORDER BY id";
/* clang-format on */

/* What is hashed for one entry. The memory is kept from one to the next. */
struct record {
    char *bytes;
    size_t length, capacity;
};

static bool make_room(struct record *record, size_t more)
{
    if (record->length + more <= record->capacity)
        return true;
    size_t capacity = 2 * (record->length + more) + 1024;
    char *bytes = realloc(record->bytes, capacity);
    if (bytes == NULL)
        return false;
    record->bytes = bytes;
    record->capacity = capacity;
    return true;
}

static void add_length(struct record *record, size_t length)
{
    size_t digits = 1;
    for (size_t rest = length / 10; rest > 0; rest /= 10)
        digits++;
    for (size_t at = digits; at-- > 0; length /= 10)
        record->bytes[record->length + at] = (char)('0' + length % 10);
    record->length += digits;
}

static bool is_ascii(struct text text)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < text.length; i++)
        bits |= (unsigned char)text.bytes[i];
    return bits < 0x80;
}

/* Adds LENGTH:TEXT and a comma, or for NULL only the comma. A blob reads like the text that it
 * spells, but no query for that text would find it, so it must not hash alike. */
static bool add_field(struct record *record, struct cursor *cursor, int column)
{
    int kind = sqlite3_column_type(cursor->statement, column);
    struct text text = cursor_text(cursor, column);

    if (!make_room(record, 3 * text.length + FRAME_BYTES))
        return false;
    if (!is_ascii(text)) {
        char *escaped = record->bytes + record->length + FRAME_BYTES - 1;
        text = (struct text){escaped, trail_escape(text, escaped, 3 * text.length + 1)};
    }
    if (kind != SQLITE_NULL) {
        add_length(record, text.length);
        record->bytes[record->length++] = kind == SQLITE_BLOB ? '#' : ':';
        memmove(record->bytes + record->length, text.bytes, text.length);
        record->length += text.length;
    }
    record->bytes[record->length++] = ',';
    return true;
}

static enum quota_status hash_entry(struct record *record, struct cursor *cursor,
                                    const char *previous, char seal[SEAL_SIZE],
                                    struct quota_error *err)
{
    static const char digits[] = "0123456789abcdef";
    unsigned char hash[SEAL_LENGTH / 2];

    record->length = 0;
    bool has_room = make_room(record, SEAL_LENGTH);
    if (has_room) {
        memcpy(record->bytes, previous, SEAL_LENGTH);
        record->length = SEAL_LENGTH;
    }
    for (int column = 0; has_room && column <= AFTER; column++)
        has_room = add_field(record, cursor, column);
    if (!has_room || cursor_failed(cursor) ||
        gnutls_hash_fast(GNUTLS_DIG_SHA256, record->bytes, record->length, hash) < 0)
        return quota_fail(err, QUOTA_NOMEM, "no memory to hash the audit trail");

    for (size_t i = 0; i < sizeof hash; i++) {
        seal[2 * i] = digits[hash[i] >> 4];
        seal[2 * i + 1] = digits[hash[i] & 15];
    }
    seal[SEAL_LENGTH] = '\0';
    return QUOTA_OK;
}

static struct position position_at(const struct cursor *cursor)
{
    return (struct position){cursor_int(cursor, ID), cursor_int(cursor, REVISION),
                             cursor_int(cursor, STAMP)};
}

static bool is_sql_edit(struct cursor *cursor, struct position last)
{
    struct position this = position_at(cursor);
    bool follows =
        this.revision == last.revision ? this.stamp == last.stamp : this.revision > last.revision;

    return follows && text_equal(cursor_text(cursor, ACTOR), text_of(TRAIL_SQL_ACTOR)) &&
           cursor_is_null(cursor, COMMENT) &&
           !text_equal(cursor_text(cursor, LAYER), text_of(AUDIT_USAGE));
}

enum quota_status chain_walk(struct db *db, struct chain_head *head, chain_visit_fn *visit,
                             void *context, struct quota_error *err)
{
    struct cursor cursor = cursor_start(db, entries_sql, DB_ARGS(DB_INT(head->position.id)));
    struct record record = {0};
    enum quota_status status = QUOTA_OK;

    while (status == QUOTA_OK && cursor_next(&cursor)) {
        struct chain_link link = {.head.position = position_at(&cursor)};
        status = hash_entry(&record, &cursor, head->seal, link.head.seal, err);
        link.is_sql_edit = is_sql_edit(&cursor, head->position);
        if (status == QUOTA_OK)
            status = visit(context, &link, err);
        *head = link.head;
    }
    free(record.bytes);
    return cursor_end(&cursor, status, err);
}

/* A seal that someone has mangled reads as zeroes, which no entry hashes to. */
struct chain_head chain_head_at(struct cursor *cursor)
{
    struct chain_head head = CHAIN_START;

    head.position = position_at(cursor);
    (void)seal_parse(cursor_text(cursor, STAMP + 1), head.seal, &(struct quota_error){""});
    return head;
}

enum quota_status chain_read_head(struct db *db, struct chain_head *out, struct quota_error *err)
{
    struct cursor cursor =
        cursor_start(db,
                     "SELECT id, revision, stamp, seal FROM quota_seal CROSS JOIN quota_audit "
                     "USING (id, revision, stamp) ORDER BY quota_seal.id DESC LIMIT 1",
                     DB_NO_ARGS);

    *out = cursor_next(&cursor) ? chain_head_at(&cursor) : CHAIN_START;
    return cursor_end(&cursor, QUOTA_OK, err);
}

enum quota_status chain_read_inherited_id(struct db *db, int64_t *out, struct quota_error *err)
{
    return db_integer(db, "SELECT inherited_id FROM quota_writer", DB_NO_ARGS, out, err);
}

enum quota_status seal_parse(struct text text, char out[SEAL_SIZE], struct quota_error *err)
{
    text = text_trim(text);
    bool is_valid = text.length == SEAL_LENGTH;
    for (size_t i = 0; is_valid && i < SEAL_LENGTH; i++)
        is_valid = isxdigit((unsigned char)text.bytes[i]) != 0;
    if (!is_valid)
        return quota_fail(err, QUOTA_INVALID,
                          "a head is %d hexadecimal digits, as audit_head in /v1/status has",
                          SEAL_LENGTH);
    for (size_t i = 0; i < SEAL_LENGTH; i++)
        out[i] = (char)tolower((unsigned char)text.bytes[i]);
    out[SEAL_LENGTH] = '\0';
    return QUOTA_OK;
}
