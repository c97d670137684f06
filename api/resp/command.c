#include "api/resp/command.h"

#include <assert.h>

#define MAX_LENGTH_DIGITS 10

enum outcome { OUTCOME_WHOLE, OUTCOME_PARTIAL, OUTCOME_MALFORMED };

static inline enum outcome take_line_end(const char **cursor, const char *end)
{
    const char *at = *cursor;
    if (end - at < 2)
        return at == end || *at == '\r' ? OUTCOME_PARTIAL : OUTCOME_MALFORMED;
    *cursor = at + 2;
    return memcmp(at, "\r\n", 2) == 0 ? OUTCOME_WHOLE : OUTCOME_MALFORMED;
}

/* Takes a line such as `$5`. */
static inline enum outcome take_length(const char **cursor, const char *end, char mark,
                                       uint64_t *out)
{
    const char *at = *cursor;
    uint64_t length = 0;

    if (at == end)
        return OUTCOME_PARTIAL;
    if (*at++ != mark)
        return OUTCOME_MALFORMED;
    const char *first = at;
    for (; at < end && text_is_digit(*at); at++)
        length = length * 10 + (uint64_t)(*at - '0');
    if (at - first > MAX_LENGTH_DIGITS || (at == first && at < end))
        return OUTCOME_MALFORMED;
    *out = length;
    *cursor = at;
    return take_line_end(cursor, end);
}

static enum quota_status fail_too_long(size_t most_bytes, struct quota_error *err)
{
    return quota_fail(err, QUOTA_FULL, "a command may have at most %d words and %zu KiB",
                      RESP_MAX_WORDS, most_bytes / 1024);
}

static enum quota_status read_array(struct text input, size_t most_bytes, struct resp_command *out,
                                    struct quota_error *err)
{
    const char *at = input.bytes;
    const char *end = at + (input.length < most_bytes ? input.length : most_bytes);
    uint64_t count = 0;
    enum outcome outcome = take_length(&at, end, '*', &count);

    if (outcome == OUTCOME_WHOLE && count > RESP_MAX_WORDS)
        return fail_too_long(most_bytes, err);
    for (size_t i = 0; outcome == OUTCOME_WHOLE && i < count; i++) {
        uint64_t length = 0;
        outcome = take_length(&at, end, '$', &length);
        if (outcome != OUTCOME_WHOLE)
            break;
        if (length > (uint64_t)(end - at))
            return (uint64_t)(at - input.bytes) + length > most_bytes
                       ? fail_too_long(most_bytes, err)
                       : QUOTA_OK;
        out->words[i] = (struct text){at, length};
        at += length;
        outcome = take_line_end(&at, end);
    }
    if (outcome == OUTCOME_MALFORMED)
        return quota_fail(err, QUOTA_INVALID, "a command must be an array of bulk strings");
    if (outcome == OUTCOME_PARTIAL)
        return input.length >= most_bytes ? fail_too_long(most_bytes, err) : QUOTA_OK;
    out->count = count;
    out->size = (size_t)(at - input.bytes);
    return QUOTA_OK;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static enum quota_status split_line(struct text line, struct resp_command *out,
                                    struct quota_error *err)
{
    for (size_t at = 0; at < line.length; at++) {
        struct text word = {line.bytes + at, 0};
        for (; at < line.length && !is_blank(line.bytes[at]); at++)
            word.length++;
        if (word.length == 0)
            continue;
        if (out->count == RESP_MAX_WORDS)
            return fail_too_long(RESP_MAX_LINE_BYTES, err);
        /* Redis would take the quotes away, so keeping them would charge somebody else. */
        if (word.bytes[0] == '"' || word.bytes[0] == '\'')
            return quota_fail(err, QUOTA_INVALID, "a typed command takes no quotes: use a client");
        out->words[out->count++] = word;
    }
    return QUOTA_OK;
}

static enum quota_status read_line(struct text input, struct resp_command *out,
                                   struct quota_error *err)
{
    struct text line = {input.bytes, 0};

    for (; line.length < input.length && input.bytes[line.length] != '\n'; line.length++) {
        unsigned char byte = (unsigned char)input.bytes[line.length];
        if (line.length + 1 == RESP_MAX_LINE_BYTES)
            return fail_too_long(RESP_MAX_LINE_BYTES, err);
        if (byte < ' ' && !is_blank((char)byte))
            return quota_fail(err, QUOTA_INVALID, "this port speaks RESP, without TLS");
    }
    if (line.length == input.length)
        return QUOTA_OK;
    TRY(split_line(line, out, err));
    if (out->count >= 3 && text_starts_with(out->words[out->count - 1], "HTTP/"))
        return quota_fail(err, QUOTA_INVALID, "this port speaks RESP, not HTTP");
    out->size = line.length + 1;
    return QUOTA_OK;
}

enum quota_status resp_read_command(struct text input, size_t most_bytes, struct resp_command *out,
                                    struct quota_error *err)
{
    assert(most_bytes >= RESP_MAX_LINE_BYTES);
    out->size = out->count = 0;
    return input.length > 0 && input.bytes[0] == '*' ? read_array(input, most_bytes, out, err)
                                                     : read_line(input, out, err);
}

enum quota_status resp_read_item(const struct form *form, const struct text *words, size_t count,
                                 void *item, struct quota_error *err)
{
    uint64_t given = 1;

    assert(count > 0 && form->field_count <= 64);
    form->init(item);
    TRY(form_read_text(form->fields, words[0], item, err));
    for (size_t i = 1; i < count; i += 2) {
        size_t index = 0;
        while (index < form->field_count &&
               (form->fields[index].name.length != words[i].length ||
                !text_equal_in_any_case(form->fields[index].name, words[i])))
            index++;
        if (index == form->field_count)
            return quota_fail(err, QUOTA_INVALID, "%s has no field '%.*s'", form->noun,
                              TEXT_SHOWN(words[i]));

        const struct field *field = &form->fields[index];
        if (i + 1 == count)
            return quota_fail(err, QUOTA_INVALID, "%s needs a value", field->name.bytes);
        if (given >> index & 1)
            return quota_fail(err, QUOTA_INVALID, "%s is given twice", field->name.bytes);
        given |= UINT64_C(1) << index;
        TRY(form_read_text(field, words[i + 1], item, err));
    }
    return form_prepare(form, item, err);
}
