/* The blob is the minute's start, and then records that each begin with a tag. A row's tag is its
 * level, followed by its name and its figures. A refusal's is LEVEL_COUNT, followed by the fields
 * of its key and its count. Texts end in a NUL, and numbers are unsigned LEB128. */
#include "storage/history/journal.h"

#include <stdlib.h>

#define TAG_REFUSAL LEVEL_COUNT
#define NUMBER_MAX_BYTES 10
/* No record is longer than this, its texts apart. */
#define RECORD_MAX_BYTES ((size_t)(FIGURE_COUNT + 1) * NUMBER_MAX_BYTES)

static char *put_number(char *at, int64_t number)
{
    uint64_t bits = (uint64_t)number;

    for (; bits > 127; bits >>= 7)
        *at++ = (char)(bits | 128);
    *at++ = (char)bits;
    return at;
}

static char *put_text(char *at, const char *text)
{
    return stpcpy(at, text) + 1;
}

static char *put_row(char *at, const struct minute_row *row)
{
    at = put_text(put_number(at, row->name->level), row->name->text);
    for (int i = 0; i < FIGURE_COUNT; i++)
        at = put_number(at, row->figures.of[i]);
    return at;
}

static char *put_refusal(char *at, const struct counted_refusal *refusal)
{
    const struct refusal_key *key = &refusal->key;
    const char *texts[] = {key->user, key->reason, key->subject, key->type, key->per};

    at = put_number(at, TAG_REFUSAL);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        at = put_text(at, texts[i]);
    return put_number(put_number(put_number(at, key->amount), key->is_shadow), refusal->count);
}

/* SQLite's string builder holds any bytes, and keeps a failure until the end. */
enum quota_status journal_write(struct db *db, const struct backlog *backlog, int64_t minute,
                                struct quota_error *err)
{
    char record[RECORD_MAX_BYTES + SUBJECT_PATH_SIZE + (size_t)4 * NAME_SIZE];
    size_t slot = 0;

    TRY(db_run(db, "DELETE FROM journal", DB_NO_ARGS, err));
    if (minute == NO_MINUTE)
        return QUOTA_OK;
    sqlite3_str *blob = sqlite3_str_new(db->handle);
    sqlite3_str_append(blob, record, (int)(put_number(record, minute) - record));
    for (size_t i = 0; i < backlog->count; i++) {
        if (backlog->rows[i].minute == minute)
            sqlite3_str_append(blob, record, (int)(put_row(record, &backlog->rows[i]) - record));
    }
    for (const struct counted_refusal *at = NULL;
         (at = backlog_next_refusal(backlog, at, &slot)) != NULL;) {
        if (at->key.minute == minute)
            sqlite3_str_append(blob, record, (int)(put_refusal(record, at) - record));
    }

    struct text bytes = {sqlite3_str_value(blob), (size_t)sqlite3_str_length(blob)};
    enum quota_status status =
        sqlite3_str_errcode(blob) == SQLITE_OK
            ? db_run(db, "INSERT INTO journal VALUES (?)", DB_ARGS(DB_BYTES(bytes)), err)
            : quota_fail(err, QUOTA_NOMEM, "no memory to write %s", db->path);
    sqlite3_free(sqlite3_str_finish(blob));
    return status;
}

struct reader {
    struct text rest;
    bool has_failed;
};

static int64_t get_number(struct reader *reader)
{
    uint64_t bits = 0;

    for (size_t i = 0; i < NUMBER_MAX_BYTES && i < reader->rest.length; i++) {
        unsigned char byte = (unsigned char)reader->rest.bytes[i];

        bits |= (uint64_t)(byte & 127) << (7 * i);
        if (byte < 128) {
            reader->rest = text_after(reader->rest, i + 1);
            return greater(lesser((int64_t)bits, QUOTA_MAX), -QUOTA_MAX);
        }
    }
    reader->has_failed = true;
    return 0;
}

static const char *get_text(struct reader *reader, size_t size)
{
    const char *text = reader->rest.bytes;
    size_t length = strnlen(text, reader->rest.length);

    if (length == reader->rest.length || length >= size) {
        reader->has_failed = true;
        return "";
    }
    reader->rest = text_after(reader->rest, length + 1);
    return text;
}

static bool read_row(struct reader *reader, enum level level, int64_t minute,
                     struct backlog *backlog, struct totals *totals)
{
    const char *name = get_text(reader, NAME_SIZE);
    struct minute_row row = {.minute = minute};

    for (int i = 0; i < FIGURE_COUNT; i++)
        row.figures.of[i] = get_number(reader);
    if (reader->has_failed || (row.name = totals_restore(totals, level, name, minute)) == NULL)
        return false;
    backlog_add_row(backlog, &row);
    return true;
}

static bool read_refusal(struct reader *reader, int64_t minute, struct backlog *backlog)
{
    struct refusal_key key = {.minute = minute};

    key.user = get_text(reader, NAME_SIZE);
    key.reason = get_text(reader, NAME_SIZE);
    key.subject = get_text(reader, SUBJECT_PATH_SIZE);
    key.type = get_text(reader, NAME_SIZE);
    key.per = get_text(reader, NAME_SIZE);
    key.amount = get_number(reader);
    key.is_shadow = get_number(reader) != 0;
    int64_t count = get_number(reader);
    struct counted_refusal *refusal = reader->has_failed ? NULL : refusal_create(&key);
    if (refusal == NULL)
        return false;
    refusal->count = count;
    /* Any hash that no other has will do, since equal keys add up when they are stored or read. */
    refusal->entry.hash = table_mix(UINT64_MAX, reader->rest.length);
    backlog_add_refusal(backlog, refusal);
    return true;
}

static void read_records(struct text blob, struct backlog *backlog, struct totals *totals)
{
    struct reader reader = {.rest = blob};
    int64_t minute = minute_of(greater(get_number(&reader), 0));
    bool is_whole = true;

    while (is_whole && reader.rest.length > 0) {
        int64_t tag = get_number(&reader);

        is_whole = tag == TAG_REFUSAL ? read_refusal(&reader, minute, backlog)
                                      : tag >= 0 && tag < LEVEL_COUNT &&
                                            read_row(&reader, tag, minute, backlog, totals);
    }
    if (!is_whole)
        span_extend(&backlog->lost, (struct span){minute, minute + SEC_PER_MINUTE});
}

enum quota_status journal_read(struct db *db, struct backlog *backlog, struct totals *totals,
                               struct quota_error *err)
{
    struct cursor cursor = cursor_start(db, "SELECT backlog FROM journal", DB_NO_ARGS);
    struct text blob = cursor_next(&cursor) ? cursor_text(&cursor, 0) : text_of("");

    if (blob.length > 0)
        read_records(blob, backlog, totals);
    return cursor_end(&cursor, QUOTA_OK, err);
}
