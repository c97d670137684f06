/* Reads an export. The outer object and its list are walked here, and jansson is given one quota at
 * a time, because a tree of the whole file would take many times its size. */
#include "api/transfer/import.h"

#include "api/json/document_input.h"
#include "api/json/failure.h"
#include "api/json/input.h"
#include "api/json/settings_json.h"

struct reader {
    struct import *import;
    struct text text;
    size_t at;
    bool has_quotas, has_settings;
    struct quota_error *err;
};

static void skip_space(struct reader *reader)
{
    while (reader->at < reader->text.length &&
           strchr(" \t\r\n", reader->text.bytes[reader->at]) != NULL)
        reader->at++;
}

/* Takes a mark if it comes next. */
static bool take(struct reader *reader, char mark)
{
    skip_space(reader);
    if (reader->at == reader->text.length || reader->text.bytes[reader->at] != mark)
        return false;
    reader->at++;
    return true;
}

/* Passes a status on, with the line of an offset put before a fault of the file's. */
static enum quota_status at_line(const struct reader *reader, size_t at, enum quota_status status)
{
    if (status == QUOTA_INVALID || status == QUOTA_FORBIDDEN)
        quota_describe(reader->err, "line %zu: %s", input_line(reader->text, at),
                       reader->err->message);
    return status;
}

static enum quota_status fail_expected(const struct reader *reader, const char *expected)
{
    quota_describe(reader->err, "expected %s%s", expected,
                   reader->at == reader->text.length ? ", but the file ends; was it cut short?"
                                                     : "");
    return at_line(reader, reader->at, QUOTA_INVALID);
}

typedef enum quota_status value_fn(struct reader *reader, json_t *value, size_t at);

/* Parses the next value, and hands it to `use` with its offset. */
static enum quota_status read_value(struct reader *reader, value_fn *use)
{
    skip_space(reader);
    size_t at = reader->at;
    json_t *value = NULL;
    TRY(input_parse_at(reader->text, &reader->at, &value, reader->err));
    enum quota_status status = at_line(reader, at, use(reader, value, at));
    json_decref(value);
    return status;
}

static enum quota_status store_document(struct import *import, json_t *quota,
                                        struct document *document, struct quota_error *err)
{
    TRY(document_input_merge(quota, import->now_ms, document, err));
    /* An export that was taken during an earlier incident must not lift today's override. */
    bool has_expired = document_expire(document, import->now_ms);
    if (has_expired)
        warnings_add(import->warnings, "skipped the override of %s, which has expired",
                     document->path);
    if (import->keeps_overrides && (has_expired || json_object_get(quota, "override") == NULL))
        return quotas_write_beside_override(import->store, document, err);
    return quotas_write(import->store, document, err);
}

static enum quota_status use_quota(struct reader *reader, json_t *quota, size_t at)
{
    struct quota_error *err = reader->err;
    if (!json_is_object(quota))
        return input_mismatch("a quota", quota, "an object", err);
    struct text path = {0};
    TRY(input_text("subject", json_object_get(quota, "subject"), &path, err));
    struct subject subject;
    TRY(failure_in(path.bytes, subject_parse(path, &subject, err), err));
    TRY(token_scope_require_covered(reader->import->scope, &subject, err));

    struct document document;
    TRY(document_init(&document, &subject, err));
    enum quota_status status =
        failure_in(document.path, store_document(reader->import, quota, &document, err), err);
    if (status == QUOTA_OK)
        status = import_index_add(&reader->import->named, document.path, at, err);
    document_clear(&document);
    return status;
}

static enum quota_status read_quotas(struct reader *reader)
{
    if (!take(reader, '['))
        return fail_expected(reader, "quotas to be a list");
    do {
        /* Deleting the last line of an export's list leaves a comma before the bracket. */
        if (take(reader, ']'))
            return QUOTA_OK;
        TRY(read_value(reader, use_quota));
    } while (take(reader, ','));
    return take(reader, ']') ? QUOTA_OK : fail_expected(reader, "',' or ']' after a quota");
}

static enum quota_status use_settings(struct reader *reader, json_t *settings, size_t at)
{
    (void)at;
    if (reader->import->scope != NULL)
        return token_scope_refuse(reader->import->scope, "settings", reader->err);
    return settings_json_merge(settings, &reader->import->settings, reader->err);
}

/* A list of quotas will do for an export, if it is whole. */
static enum quota_status use_next(struct reader *reader, json_t *next, size_t at)
{
    (void)at;
    if (json_is_null(next))
        return QUOTA_OK;
    return quota_fail(reader->err, QUOTA_INVALID,
                      "next shows that this is only one page of a list; import /v1/export instead");
}

static enum quota_status read_member_value(struct reader *reader, const char *name)
{
    if (!take(reader, ':'))
        return fail_expected(reader, "':' after a field's name");
    if (strcmp(name, "next") == 0)
        return read_value(reader, use_next);

    bool is_quotas = strcmp(name, "quotas") == 0;
    bool *seen = is_quotas ? &reader->has_quotas : &reader->has_settings;
    if (!is_quotas && strcmp(name, "settings") != 0) {
        quota_describe(reader->err, "unknown field '%.255s'; an export has quotas and settings",
                       name);
        return at_line(reader, reader->at, QUOTA_INVALID);
    }
    if (*seen) {
        quota_describe(reader->err, "field \"%s\" is repeated; give it once", name);
        return at_line(reader, reader->at, QUOTA_INVALID);
    }
    *seen = true;
    return is_quotas ? read_quotas(reader) : read_value(reader, use_settings);
}

static enum quota_status read_member(struct reader *reader)
{
    json_t *name = NULL;
    TRY(input_parse_at(reader->text, &reader->at, &name, reader->err));
    enum quota_status status = json_is_string(name)
                                   ? read_member_value(reader, json_string_value(name))
                                   : fail_expected(reader, "a field's name in quotes");
    json_decref(name);
    return status;
}

static enum quota_status read_export(struct reader *reader)
{
    if (!take(reader, '{'))
        return fail_expected(reader, "an export, {\"quotas\": [...], \"settings\": {...}}");
    if (!take(reader, '}')) {
        do {
            TRY(read_member(reader));
        } while (take(reader, ','));
        if (!take(reader, '}'))
            return fail_expected(reader, "',' or '}'");
    }
    skip_space(reader);
    if (reader->at < reader->text.length)
        return fail_expected(reader, "nothing after the export's last '}'");

    if (reader->has_quotas || (reader->has_settings && !reader->import->prune))
        return QUOTA_OK;
    return quota_fail(reader->err, QUOTA_INVALID,
                      "quotas is missing; an export is {\"quotas\": [...], \"settings\": {...}}");
}

static enum quota_status refuse_repeats(const struct reader *reader)
{
    const struct import_index *named = &reader->import->named;
    for (size_t i = 1; i < named->count; i++) {
        struct import_entry first = import_index_at(named, i - 1);
        struct import_entry second = import_index_at(named, i);
        if (strcmp(first.path, second.path) != 0)
            continue;
        quota_describe(reader->err, "%s is repeated from line %zu; give each subject once",
                       first.path, input_line(reader->text, first.place));
        return at_line(reader, second.place, QUOTA_INVALID);
    }
    return QUOTA_OK;
}

enum quota_status import_json(struct import *import, struct text text, struct quota_error *err)
{
    struct reader reader = {.import = import, .text = text, .err = err};
    TRY(read_export(&reader));
    import_index_sort(&import->named);
    return refuse_repeats(&reader);
}
