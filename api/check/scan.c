#include "api/check/scan.h"

#include <endian.h>

#include "api/check/ticket_text.h"

/* As many as QUOTA_MAX has, and too few to overflow. */
#define MAX_DIGITS 16

/* Each function below starts before `end`, and returns where it stopped, or NULL to decline. */

static inline const char *scan_word(const char *at, const char *end, const char *word)
{
    size_t length = strlen(word);

    return (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? at + length : NULL;
}

/* Passes over ASCII that stands for itself in a string, eight bytes at a time while there are so
 * many. Subtracting from each byte sets its top bit if it was less. That may also mark later bytes,
 * but never an earlier one, so the first mark is right. */
static inline const char *scan_plain_words(const char *at, const char *end)
{
    const uint64_t ones = UINT64_MAX / 255;

    for (uint64_t word = 0; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        word = le64toh(word);
        uint64_t marks = word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
                         ((word ^ ones * '\\') - ones);
        if ((marks &= ones * 0x80) != 0)
            return at + __builtin_ctzll(marks) / 8;
    }
    return at;
}

static inline const char *scan_string(const char *at, const char *end, struct text *out)
{
    if (*at != '"')
        return NULL;

    const char *start = at + 1;
    at = scan_plain_words(start, end);
    while (at < end && *at != '"') {
        if ((signed char)*at >= ' ' && *at != '\\') {
            at++;
            continue;
        }

        uint32_t point = 0;
        size_t size = text_decode((struct text){at, (size_t)(end - at)}, &point);
        if (size < 2)
            return NULL;
        at += size;
    }
    *out = (struct text){start, (size_t)(at - start)};
    return at < end ? at + 1 : NULL;
}

/* A fraction or an exponent is left unread, so the caller finds no comma and declines. */
static const char *scan_number(const struct field *field, const char *at, const char *end,
                               int64_t *out)
{
    const char *start = at;
    int64_t value = 0;

    while (at < end && *at >= '0' && *at <= '9' && at - start < MAX_DIGITS)
        value = value * 10 + (*at++ - '0');
    if (at == start || (*start == '0' && at - start > 1))
        return NULL;
    *out = value;
    return value >= field->min && value <= field->max ? at : NULL;
}

static const char *scan_flag(const char *at, const char *end, bool *out)
{
    *out = *at == 't';
    return *out ? scan_word(at, end, "true") : scan_word(at, end, "false");
}

static const char *scan_mode(const char *at, const char *end, enum mode *out)
{
    struct text name;

    at = scan_string(at, end, &name);
    for (int mode = 0; at != NULL && mode < MODE_COUNT; mode++) {
        if (text_equal(name, text_of(check_mode_names[mode]))) {
            *out = mode;
            return at;
        }
    }
    return NULL;
}

static const char *scan_ticket(const char *at, const char *end, struct ticket_id *out)
{
    struct text text;

    at = scan_string(at, end, &text);
    if (at != NULL)
        ticket_text_read(text, out);
    return at;
}

static const char *scan_value(const struct field *field, const char *at, const char *end, void *out)
{
    switch (field->kind) {
    case FIELD_TEXT:
        return scan_string(at, end, out);
    case FIELD_NUMBER:
        return scan_number(field, at, end, out);
    case FIELD_FLAG:
        return scan_flag(at, end, out);
    case FIELD_MODE:
        return scan_mode(at, end, out);
    case FIELD_TICKET:
        return scan_ticket(at, end, out);
    case FIELD_LEAST:
        break;
    }
    return NULL;
}

/* Compares in words of four bytes, the last overlapping: a call to memcmp costs more than a name
 * of this size. No field's name is shorter than a word. */
static inline bool is_name(const char *at, struct text name)
{
    size_t last = name.length - 4;

    for (size_t i = 0; i < last; i += 4) {
        if (memcmp(at + i, name.bytes + i, 4) != 0)
            return false;
    }
    return memcmp(at + last, name.bytes + last, 4) == 0;
}

/* The field whose quoted name stands here, or NULL. Callers mostly keep to the table's order, so
 * the search starts at `from`. */
static const struct field *find_field(const struct form *form, size_t from, const char *at,
                                      const char *end)
{
    if (*at++ != '"')
        return NULL;

    size_t room = (size_t)(end - at);
    for (size_t left = form->field_count; left > 0; left--, from++) {
        if (from == form->field_count)
            from = 0;

        const struct field *field = &form->fields[from];
        if (field->name.length < room && at[field->name.length] == '"' && is_name(at, field->name))
            return field;
    }
    return NULL;
}

/* Passes over a mark and the space around it, provided that something follows. */
static inline const char *scan_mark(const char *at, const char *end, char mark)
{
    if (at < end && *at != mark)
        at = scan_space(at, end);
    if (at == end || *at != mark)
        return NULL;
    at = scan_space(at + 1, end);
    return at < end ? at : NULL;
}

const char *scan_item(const struct form *form, const char *at, const char *end, void *item)
{
    uint32_t seen = 0;
    size_t next = 0;

    form->init(item);
    at = scan_mark(at, end, '{');
    while (at != NULL) {
        const struct field *field = find_field(form, next, at, end);
        if (field == NULL)
            return NULL;

        size_t index = (size_t)(field - form->fields);
        at = scan_mark(at + field->name.length + 2, end, ':');
        if (at == NULL || (seen & UINT32_C(1) << index) != 0)
            return NULL;
        seen |= UINT32_C(1) << index;
        next = index + 1;

        if (*at == 'n' && index > 0)
            at = scan_word(at, end, "null");
        else
            at = scan_value(field, at, end, (char *)item + field->offset);
        if (at == NULL)
            return NULL;
        at = scan_space(at, end);
        if (at < end && *at == '}')
            return (seen & 1) != 0 || !form->needs_first_field ? at + 1 : NULL;
        at = scan_mark(at, end, ',');
    }
    return NULL;
}

const char *scan_extent(const char *at, const char *end)
{
    size_t depth = 0;
    bool quoted = false;

    for (; at < end; at++) {
        if (quoted && *at == '\\' && at + 1 < end)
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            continue;
        else if (*at == '{' || *at == '[')
            depth++;
        else if (depth == 0 && (*at == ',' || *at == ']'))
            break;
        else if (depth > 0 && (*at == '}' || *at == ']'))
            depth--;
    }
    return at;
}
