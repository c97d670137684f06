#include "tests/unit/api/agreement.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <assert.h>
#include <pcre2.h>

#include "api/check/batch.h"

#define BOM "\xEF\xBB\xBF"

/* The grammar itself, since jansson stops at some things that are JSON, such as 1e999. */
static bool is_json(struct text body)
{
    static const char grammar[] =
        "(?(DEFINE)"
        "(?<s>[ \\t\\r\\n]*+)"
        "(?<string>\"(?:[^\"\\\\\\x00-\\x1f]++|\\\\[\"\\\\/bfnrt]|\\\\u[0-9a-fA-F]{4})*+\")"
        "(?<number>-?+(?:0|[1-9][0-9]*+)(?:\\.[0-9]++)?+(?:[eE][-+]?+[0-9]++)?+)"
        "(?<member>(?&s)(?&string)(?&s):(?&value))"
        "(?<object>\\{(?>(?&member)(?:,(?&member))*+|(?&s))\\})"
        "(?<array>\\[(?>(?&value)(?:,(?&value))*+|(?&s))\\])"
        "(?<value>(?&s)(?>(?&string)|(?&number)|(?&object)|(?&array)|true|false|null)(?&s))"
        ")\\A(?&value)\\z";
    static pcre2_code *pattern;
    static pcre2_match_data *match;

    if (pattern == NULL) {
        int error = 0;
        size_t offset = 0;

        pattern = pcre2_compile((PCRE2_SPTR)grammar, strlen(grammar), PCRE2_UTF | PCRE2_ANCHORED,
                                &error, &offset, NULL);
        match = pcre2_match_data_create(1, NULL);
        assert(pattern != NULL && match != NULL);
    }
    return pcre2_match(pattern, (PCRE2_SPTR)body.bytes, body.length, 0, 0, match, NULL) >= 0;
}

static bool same_items(const struct form *form, const void *left, const void *right)
{
    static const size_t sizes[] = {[FIELD_NUMBER] = sizeof(int64_t),
                                   [FIELD_FLAG] = sizeof(bool),
                                   [FIELD_MODE] = sizeof(enum mode),
                                   [FIELD_TICKET] = sizeof(struct ticket_id)};

    for (size_t i = 0; i < form->field_count; i++) {
        const struct field *field = &form->fields[i];
        const void *a = (const char *)left + field->offset;
        const void *b = (const char *)right + field->offset;

        if (field->kind == FIELD_TEXT
                ? !text_equal(*(const struct text *)a, *(const struct text *)b)
                : memcmp(a, b, sizes[field->kind]) != 0)
            return false;
    }
    return true;
}

static void append_verdict(const struct form *form, json_t *object, const char *error,
                           struct buffer *out)
{
    buffer_put(out, "{");
    if (error != NULL) {
        buffer_key(out, "error");
        buffer_string(out, error);
    } else {
        form_write_ignored(form, object, out);
    }
    buffer_put(out, "}");
}

static bool same_frame(struct batch *batch, struct buffer *wanted)
{
    struct buffer got = {0};

    for (size_t i = 0; i < batch->count; i++) {
        batch_open_answer(batch, &got);
        batch_close_answer(batch, &got);
    }
    batch_finish(batch, &got);

    bool same = text_equal(buffer_text(&got), buffer_text(wanted));
    buffer_clear(&got);
    return same;
}

/* Compares the items, their errors and their unknown fields. */
static bool agrees(struct batch *batch, enum quota_status status, json_t *whole)
{
    const struct form *form = batch->form;
    bool is_array = json_is_array(whole);
    struct buffer wanted = {0};
    size_t valid = 0;
    bool same = true;

    buffer_put(&wanted, is_array ? "[" : "");
    for (size_t i = 0; i < (is_array ? json_array_size(whole) : 1); i++) {
        json_t *object = is_array ? json_array_get(whole, i) : whole;
        struct quota_error err;
        union item item;
        bool ok = form_read_json(form, object, &item, &err) == QUOTA_OK &&
                  form_prepare(form, &item, &err) == QUOTA_OK;

        buffer_item(&wanted);
        append_verdict(form, object, ok ? NULL : err.message, &wanted);
        if (ok && valid < batch->count)
            same &= same_items(form, &item, (char *)batch->items + valid * form->item_size);
        valid += ok;
    }
    buffer_put(&wanted, is_array ? "]\n" : "\n");

    if (!is_array && valid == 0)
        same = status == QUOTA_INVALID;
    else
        same = same && status == QUOTA_OK && valid == batch->count && same_frame(batch, &wanted);
    buffer_clear(&wanted);
    return same;
}

static bool agrees_on_json(struct batch *batch, enum quota_status status, struct text body)
{
    if (batch->positions == BATCH_MAX_ITEMS && status == QUOTA_INVALID)
        return true;

    json_t *whole =
        json_loadb(body.bytes, body.length,
                   JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, NULL);
    if (whole == NULL && batch->is_array)
        return status == QUOTA_OK && batch->count < batch->positions;
    if (whole == NULL)
        return status == QUOTA_INVALID;

    bool same = agrees(batch, status, whole);
    json_decref(whole);
    return same;
}

enum agreement agreement_on(const struct form *form, struct text body)
{
    struct quota_error err;
    struct batch batch;
    enum quota_status status = batch_read(&batch, form, body, &err);
    enum agreement agreement = AGREEMENT_NONE;

    body = text_after(body, text_starts_with(body, BOM) ? strlen(BOM) : 0);
    if (!is_json(body))
        agreement = status == QUOTA_INVALID ? AGREEMENT_MALFORMED : AGREEMENT_NONE;
    else if (agrees_on_json(&batch, status, body))
        agreement = batch.item_note_count > 0 ? AGREEMENT_DECLINED : AGREEMENT_SCANNED;
    batch_clear(&batch);
    return agreement;
}
