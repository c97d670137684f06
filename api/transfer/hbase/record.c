#include "api/transfer/hbase/record.h"

/* How far QUOTAS is from OWNER in the header when the shell prints to a pipe, and so wraps nothing.
 */
#define PIPED_HEADER_WIDTH 7

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xc0) != 0x80;
}

static size_t count_columns(struct text text)
{
    size_t columns = 0;
    for (size_t i = 0; i < text.length; i++)
        columns += starts_character(text.bytes[i]);
    return columns;
}

static struct text take_columns(struct text *rest, size_t columns)
{
    size_t size = 0;
    for (; size < rest->length; size++) {
        if (starts_character(rest->bytes[size]) && columns-- == 0)
            break;
    }
    struct text taken = {rest->bytes, size};
    *rest = text_after(*rest, size);
    return taken;
}

static size_t indentation(struct text line)
{
    size_t spaces = 0;
    while (spaces < line.length && line.bytes[spaces] == ' ')
        spaces++;
    return spaces;
}

/* Takes a prefix from text, which may have spaces wherever the prefix has one. */
static bool take_loosely(struct text *text, const char *prefix)
{
    struct text rest = *text;
    for (; *prefix != '\0'; prefix++) {
        if (*prefix == ' ')
            rest = text_after(rest, indentation(rest));
        else if (rest.length > 0 && rest.bytes[0] == *prefix)
            rest = text_after(rest, 1);
        else
            return false;
    }
    *text = rest;
    return true;
}

static bool take_owner_key(struct text *text, enum argument *out)
{
    for (int key = 0; key < ARGUMENT_COUNT; key++) {
        struct text rest = text_after(*text, indentation(*text));
        if (arguments_is_name((enum argument)key) && take_loosely(&rest, arguments_keys[key]) &&
            take_loosely(&rest, " =>")) {
            *text = rest;
            *out = (enum argument)key;
            return true;
        }
    }
    return false;
}

/* Where the quota starts in a record's first line, or the line's length. */
static size_t find_quota(struct text line)
{
    for (size_t at = 1; at < line.length; at++) {
        struct text rest = text_after(line, at);
        if (line.bytes[at - 1] == ' ' &&
            (take_loosely(&rest, "TYPE => THROTTLE") || take_loosely(&rest, "TYPE => SPACE") ||
             take_loosely(&rest, "GLOBAL_BYPASS =>")))
            return at;
    }
    return line.length;
}

bool record_starts(struct text line)
{
    struct text rest = line;
    enum argument key = ARGUMENT_USER;
    return take_owner_key(&rest, &key) && find_quota(line) < line.length;
}

static struct text text_in(const struct record_text *text)
{
    return (struct text){text->bytes, text->length};
}

static bool add_to_quota(struct record *record, struct text piece)
{
    struct record_text *quota = &record->quota;
    for (size_t i = 0; i < piece.length; i++) {
        if (quota->length == sizeof quota->bytes)
            return false;
        if (piece.bytes[i] != ' ')
            quota->bytes[quota->length++] = piece.bytes[i];
    }
    return true;
}

/* The two columns are separated by one space. */
static size_t owner_width(const struct record *record)
{
    return record->quota_column - record->owner_column - 1;
}

static bool add_to_owner(struct record *record, struct text piece)
{
    struct record_text *owner = &record->owner;
    while (text_ends_with(piece, " "))
        piece.length--;
    if (piece.length > 0) {
        if (owner->length + record->owner_room + piece.length > sizeof owner->bytes)
            return false;
        memset(owner->bytes + owner->length, ' ', record->owner_room);
        memcpy(owner->bytes + owner->length + record->owner_room, piece.bytes, piece.length);
        owner->length += record->owner_room + piece.length;
    }
    record->owner_room = owner_width(record) - count_columns(piece);
    return true;
}

enum quota_status record_begin(struct record *record, struct text line, size_t number,
                               size_t header_width, struct quota_error *err)
{
    size_t owner_at = indentation(line);
    size_t quota_at = find_quota(line);

    record->line = number;
    record->owner_column = owner_at;
    record->quota_column = count_columns((struct text){line.bytes, quota_at});
    record->owner_room = 0;
    /* A terminal listing indents records by one space, which puts QUOTAS two past the owner's
     * width. */
    record->is_wrapped = header_width == owner_width(record) + 2;
    record->is_piped = header_width == PIPED_HEADER_WIDTH;
    record->owner.length = 0;
    record->quota.length = 0;
    if (!add_to_owner(record, (struct text){line.bytes + owner_at, quota_at - owner_at}) ||
        !add_to_quota(record, text_after(line, quota_at)))
        return quota_fail(err, QUOTA_INVALID, "this is too long to be one record of list_quotas");
    return QUOTA_OK;
}

bool record_claims(const struct record *record, struct text line)
{
    return record->is_wrapped && indentation(line) >= record->owner_column;
}

static bool quota_is_whole(const struct record *record)
{
    static const char *const endings[] = {
        "SCOPE=>MACHINE", "SCOPE=>CLUSTER", "=>true",      "=>false",
        "=>DISABLE",      "=>NO_INSERTS",   "=>NO_WRITES", "=>NO_WRITES_COMPACTIONS"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (text_ends_with(text_in(&record->quota), endings[i]))
            return true;
    }
    return false;
}

static bool quota_can_take(const struct record *record, struct text piece)
{
    /* NO_WRITES may be the start of NO_WRITES_COMPACTIONS. */
    return !quota_is_whole(record) || text_starts_with(text_trim(piece), "_");
}

bool record_extend(struct record *record, struct text line)
{
    /* An owner goes on only if it filled its column, or was cut at a space. Where it cannot, the
     * line is all quota, even if it has lost its indentation. */
    if (record->is_piped || (record->is_wrapped && record->owner_room > 1))
        return quota_can_take(record, line) && add_to_quota(record, line);

    struct text margin = take_columns(&line, record->owner_column);
    struct text owner = take_columns(&line, owner_width(record));
    struct text gap = take_columns(&line, 1);
    if (text_trim(margin).length > 0 || text_trim(gap).length > 0 ||
        (text_trim(owner).length > 0 && record->owner_room > 1))
        return false;
    /* With no header, only a quota that goes on shows that this is not just a stray line. */
    if (text_trim(line).length > 0 ? !quota_can_take(record, line) : !record->is_wrapped)
        return false;
    record->is_wrapped = true;
    return add_to_owner(record, owner) && add_to_quota(record, line);
}

/* Where `, TABLE =>` or the like ends a name, or its length. A user's name may have commas. */
static size_t find_next_key(struct text text)
{
    for (size_t at = 0; at < text.length; at++) {
        struct text rest = text_after(text, at + 1);
        enum argument key = ARGUMENT_USER;
        if (text.bytes[at] == ',' && take_owner_key(&rest, &key))
            return at;
    }
    return text.length;
}

static enum quota_status read_owner(struct text rest, struct arguments *arguments,
                                    struct quota_error *err)
{
    enum argument key = ARGUMENT_USER;
    while (take_owner_key(&rest, &key)) {
        size_t end = find_next_key(rest);
        struct text name = text_trim((struct text){rest.bytes, end});
        if (text_starts_with(name, "'") || text_starts_with(name, "\"") ||
            text_ends_with(name, ",") || text_contains(name, "=>"))
            return quota_fail(err, QUOTA_INVALID,
                              "%s => %.*s is not an owner as list_quotas prints one; a command "
                              "starts with set_quota",
                              arguments_keys[key], TEXT_SHOWN(name));
        TRY(arguments_set(arguments, key, name, err));
        rest = text_after(rest, end < rest.length ? end + 1 : end);
    }
    return QUOTA_OK;
}

static enum quota_status read_quota(struct text rest, struct arguments *arguments,
                                    struct quota_error *err)
{
    while (rest.length > 0) {
        struct text pair = text_take_until(&rest, ",");
        if (!text_contains(pair, "=>"))
            return quota_fail(err, QUOTA_INVALID,
                              "expected KEY => value after a comma, but found \"%.*s\"",
                              TEXT_SHOWN(pair));
        enum argument key = ARGUMENT_TYPE;
        TRY(arguments_parse_key(text_take_until(&pair, "=>"), &key, err));
        TRY(arguments_set(arguments, key, pair, err));
    }
    return QUOTA_OK;
}

/* HBase prints a size with two decimals in its JVM's locale, so `10,00M` is `10.00M`. */
static void fix_decimal_comma(struct record_text *quota)
{
    for (size_t i = 1; i + 3 < quota->length; i++) {
        char *at = &quota->bytes[i];
        if (*at == ',' && text_is_digit(at[-1]) && text_is_digit(at[1]) && text_is_digit(at[2]) &&
            !text_is_digit(at[3]))
            *at = '.';
    }
}

enum quota_status record_deliver(struct record *record, struct findings *findings,
                                 struct quota_error *err)
{
    struct text quota = text_in(&record->quota);

    fix_decimal_comma(&record->quota);
    findings->line = record->line;
    if (!quota_is_whole(record))
        return quota_fail(
            err, QUOTA_INVALID,
            "the record \"%.*s\" does not end with SCOPE => MACHINE or CLUSTER; if it "
            "is cut short or its columns have moved, `echo list_quotas | hbase shell` "
            "prints each record on one line",
            TEXT_SHOWN(quota));
    /* A SPACE record that has run together with a throttle is not skipped, but refused below. */
    if (text_starts_with(quota, "TYPE=>SPACE") && !text_contains(quota, "=>THROTTLE") &&
        !text_contains(quota, "GLOBAL_BYPASS=>")) {
        findings_skip_space(findings, record->line);
        return QUOTA_OK;
    }

    struct arguments arguments;
    arguments_start(&arguments, record->line, true);
    TRY(read_owner(text_in(&record->owner), &arguments, err));
    TRY(read_quota(quota, &arguments, err));
    return arguments_deliver(&arguments, findings, err);
}
