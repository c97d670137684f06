/* What an import reads: encodings against iconv, JSON repair against jansson, and HBase text
 * against its own export and against the same text with other line endings. */
#include <iconv.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "api/json/buffer.h"
#include "api/transfer/hbase/markup.h"
#include "api/transfer/hbase/pasted_json.h"
#include "api/transfer/hbase/script.h"
#include "api/transfer/hbase/transcript.h"
#include "api/transfer/hbase/typography.h"
#include "tests/fuzz/oracle.h"

#define BOM "\xEF\xBB\xBF"

static const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "WINDOWS-1252"};

static bool iconv_agrees(size_t encoding, struct text input, struct text decoded)
{
    static iconv_t converters[COUNT_OF(encodings)];
    if (converters[encoding] == NULL)
        converters[encoding] = iconv_open("UTF-8", encodings[encoding]);

    size_t room = 3 * input.length + 1;
    char *converted = malloc(room);
    char *from = (char *)input.bytes;
    char *to = converted;
    MUST(converted != NULL);
    bool is_whole = iconv(converters[encoding], &from, &input.length, &to, &room) == 0;

    struct text text = {converted, (size_t)(to - converted)};
    while (text_starts_with(text, BOM))
        text = text_after(text, strlen(BOM));
    bool agrees = is_whole && text_equal(text, decoded);
    free(converted);
    return agrees;
}

static void check_decoding(struct text input, struct text decoded)
{
    bool agrees = false;

    MUST(oracle_is_utf8(decoded) && memchr(decoded.bytes, '\0', decoded.length) == NULL);
    for (size_t i = 0; i < COUNT_OF(encodings) && !agrees; i++)
        agrees = iconv_agrees(i, input, decoded);
    MUST(agrees);
}

static size_t count_lines(struct text text)
{
    size_t lines = 1;

    for (size_t i = 0; i < text.length; i++)
        lines += text.bytes[i] == '\n';
    return lines;
}

static bool has_fence(struct text text)
{
    bool found = false;

    while (text.length > 0 && !found)
        found = markup_is_fence(text_trim(typography_take_line(&text)));
    return found;
}

static void check_repair(struct text text)
{
    json_t *value = json_loadb(text.bytes, text.length, 0, NULL);
    struct decoded repaired;
    struct quota_error err;

    MUST(pasted_json_repair(text, &repaired, &err) == QUOTA_OK);
    MUST(repaired.text.length <= text.length && oracle_is_utf8(repaired.text));
    MUST(value == NULL || text_equal(repaired.text, text));
    MUST(!json_is_object(value) || pasted_json_detect(text));
    MUST(count_lines(repaired.text) == count_lines(text) || has_fence(text));
    encoding_release(&repaired);
    json_decref(value);
}

/* What a reading heard, in a form that can be compared. */
struct minutes {
    struct buffer text;
    size_t lines, last_line;
    bool exports; /* whether to take each statement through an export too */
};

static bool read_text(struct text text, struct minutes *minutes);

static void describe(const struct statement *statement, struct buffer *out)
{
    const struct limit *limit = &statement->limit;
    char path[SUBJECT_PATH_SIZE] = "";

    if (!statement_is_setting(statement))
        subject_path(&statement->subject, path);
    buffer_printf(out, "%d %s", statement->kind, path);
    if (statement->kind == STATEMENT_SET_LIMIT)
        buffer_printf(out, " %d %" PRId64 " %d %d", limit->type, limit->amount, limit->period,
                      limit->scope);
    else if (statement->kind == STATEMENT_REMOVE_TYPE)
        buffer_printf(out, " %d", limit->type);
    else if (statement->kind != STATEMENT_REMOVE_LIMITS)
        buffer_printf(out, " %d", statement->on);
    buffer_put(out, "\n");
}

/* The export has the statement again, or else a comment that says why not. */
static void check_export(const struct statement *statement, const struct document *document)
{
    struct script script;
    struct buffer out = {0};

    script_begin(&script, &out);
    size_t heading = out.length;
    script_write_quota(&script, document);
    MUST(!out.failed);
    char *written = out.bytes;
    size_t length = out.length;

    if (length > heading && written[heading] != '#') {
        struct minutes again = {0};
        struct buffer wanted = {0};

        describe(statement, &wanted);
        MUST(read_text((struct text){written, length}, &again));
        MUST(text_equal(buffer_text(&again.text), buffer_text(&wanted)));
        buffer_clear(&again.text);
        buffer_clear(&wanted);
    }
    MUST(length > heading || document_is_empty(document));
    free(written);
}

static enum quota_status hear(void *context, const struct statement *statement,
                              struct quota_error *err)
{
    struct minutes *minutes = context;

    MUST(statement->line >= minutes->last_line && statement->line <= minutes->lines);
    minutes->last_line = statement->line;
    describe(statement, &minutes->text);
    if (minutes->exports && !statement_is_setting(statement)) {
        struct document document;

        MUST(document_init(&document, &statement->subject, err) == QUOTA_OK);
        MUST(statement_apply(statement, &document, err) == QUOTA_OK);
        MUST(document_validate(&document, err) == QUOTA_OK);
        check_export(statement, &document);
        document_clear(&document);
    }
    return QUOTA_OK;
}

static void hear_warning(void *context, const char *message)
{
    struct minutes *minutes = context;

    MUST(oracle_is_printable(text_of(message)));
    buffer_printf(&minutes->text, "%s\n", message);
}

static bool read_text(struct text text, struct minutes *minutes)
{
    const struct transcript_sink sink = {hear, hear_warning, minutes};
    struct quota_error err;

    minutes->last_line = 1;
    minutes->lines = count_lines(text);
    for (size_t i = 0; i < text.length; i++)
        minutes->lines += text.bytes[i] == '\r';
    if (oracle_accepts(transcript_read(text, &sink, &err), &err))
        return true;
    MUST(text_starts_with(text_of(err.message), "line ") || minutes->text.length == 0);
    return false;
}

static void check_with_crlf(struct text text, const struct minutes *wanted)
{
    struct buffer windows = {0};
    struct minutes minutes = {0};

    for (size_t i = 0; i < text.length; i++) {
        if (text.bytes[i] == '\n')
            buffer_put(&windows, "\r");
        buffer_append(&windows, &text.bytes[i], 1);
    }
    MUST(read_text(buffer_text(&windows), &minutes));
    MUST(text_equal(buffer_text(&minutes.text), buffer_text(&wanted->text)));
    buffer_clear(&minutes.text);
    buffer_clear(&windows);
}

void fuzz_input(struct text input)
{
    struct minutes minutes = {.exports = true};
    struct decoded decoded;
    struct quota_error err;

    if (!oracle_accepts(encoding_decode(input, &decoded, &err), &err))
        return;
    check_decoding(input, decoded.text);
    check_repair(decoded.text);
    if (read_text(decoded.text, &minutes) && text_find(decoded.text, "\r") == decoded.text.length)
        check_with_crlf(decoded.text, &minutes);
    buffer_clear(&minutes.text);
    encoding_release(&decoded);
}
