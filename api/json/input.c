#include "api/json/input.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/json/parser.h"
#include "quota/model/limit_parse.h"
#include "quota/model/type.h"

#define BOM "\xEF\xBB\xBF"
/* A tree can take eighty times the memory of its text. */
#define MAX_VALUE_BYTES ((size_t)1 << 20)
#define LONGEST_CHARACTER 4

size_t input_line(struct text whole, size_t at)
{
    size_t line = 1;
    for (size_t i = 0; i < at && i < whole.length; i++)
        line += whole.bytes[i] == '\n';
    return line;
}

/* The quoted string that ends just before `end`. jansson's own message leaves out a long one. */
static struct text string_before(struct text whole, size_t end)
{
    size_t start = end >= 2 ? end - 2 : 0;
    while (start > 0 && (whole.bytes[start] != '"' || whole.bytes[start - 1] == '\\'))
        start--;
    return (struct text){whole.bytes + start, end - start};
}

static enum quota_status fail_to_parse(struct text whole, size_t start, const json_error_t *error,
                                       struct quota_error *err)
{
    if (error->text[0] == '\0')
        return quota_fail(err, QUOTA_NOMEM, "no memory to read the JSON");

    size_t at = start + (size_t)error->position;
    size_t line = input_line(whole, at);
    switch (json_error_code(error)) {
    case json_error_duplicate_key:
        return quota_fail(err, QUOTA_INVALID, "line %zu: field %.*s is repeated; give it once",
                          line, TEXT_SHOWN(string_before(whole, at)));
    case json_error_numeric_overflow:
        return quota_fail(err, QUOTA_INVALID, "line %zu: %s; numbers are at most %" PRId64, line,
                          error->text, QUOTA_MAX);
    case json_error_null_character:
    case json_error_null_byte_in_key:
        return quota_fail(err, QUOTA_INVALID, "line %zu: a string may not hold \\u0000", line);
    default:
        return quota_fail(err, QUOTA_INVALID, "line %zu: not valid JSON: %s", line, error->text);
    }
}

static enum quota_status parse_from(struct text whole, size_t *at, size_t most, size_t flags,
                                    json_t **out, struct quota_error *err)
{
    json_error_t error;
    struct text part = text_after(whole, *at);
    if (part.length > most + LONGEST_CHARACTER)
        part.length = most + LONGEST_CHARACTER;
    *out = parser_load(part, flags | JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    if ((size_t)error.position > most) {
        json_decref(*out);
        *out = NULL;
        return quota_fail(err, QUOTA_INVALID, "line %zu: one value may take at most %zu MiB",
                          input_line(whole, *at), most >> 20);
    }
    if (*out == NULL)
        return fail_to_parse(whole, *at, &error, err);
    *at += (size_t)error.position;
    return QUOTA_OK;
}

enum quota_status input_parse(struct text body, json_t **out, struct quota_error *err)
{
    *out = NULL;
    text_take(&body, BOM);
    if (text_trim(body).length == 0)
        return quota_fail(err, QUOTA_INVALID, "the body is empty; send JSON");
    if (memchr(body.bytes, '\0', body.length) != NULL)
        return quota_fail(err, QUOTA_INVALID, "the body holds a NUL byte; send JSON in UTF-8");
    size_t at = 0;
    return parse_from(body, &at, body.length, 0, out, err);
}

enum quota_status input_parse_at(struct text whole, size_t *at, json_t **out,
                                 struct quota_error *err)
{
    return parse_from(whole, at, MAX_VALUE_BYTES, JSON_DISABLE_EOF_CHECK, out, err);
}

enum quota_status input_mismatch(const char *what, const json_t *value, const char *expected,
                                 struct quota_error *err)
{
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };
    if (value == NULL)
        return quota_fail(err, QUOTA_INVALID, "%s is missing; it must be %s", what, expected);
    return quota_fail(err, QUOTA_INVALID, "%s must be %s, not %s", what, expected,
                      kinds[json_typeof(value)]);
}

static enum quota_status check_field(const char *what, const char *name, const char *const *fields,
                                     struct quota_error *err)
{
    for (const char *const *field = fields; *field != NULL; field++) {
        if (strcmp(*field, name) == 0)
            return QUOTA_OK;
    }
    quota_describe(err, "unknown field '%.255s'; %s takes", name, what);
    for (const char *const *field = fields; *field != NULL; field++)
        quota_describe(err, "%s%s %s", err->message, field == fields ? "" : ",", *field);
    return QUOTA_INVALID;
}

enum quota_status input_object(const char *what, json_t *value, const char *const *fields,
                               struct quota_error *err)
{
    if (!json_is_object(value))
        return input_mismatch(what, value, "an object", err);
    for (void *it = json_object_iter(value); it != NULL; it = json_object_iter_next(value, it))
        TRY(check_field(what, json_object_iter_key(it), fields, err));
    return QUOTA_OK;
}

static enum quota_status fail_integer(const char *what, struct text given, int64_t min, int64_t max,
                                      struct quota_error *err)
{
    return quota_fail(err, QUOTA_INVALID,
                      "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%.*s'", what,
                      min, max, TEXT_SHOWN(given));
}

enum quota_status input_digits(const char *what, struct text text, int64_t min, int64_t max,
                               int64_t *out, struct quota_error *err)
{
    struct text rest = text_trim(text);
    int sign = text_take(&rest, "-") ? -1 : 1;
    struct text digits = text_take_digits(&rest);
    int64_t value = sign * text_digits_value(digits, QUOTA_MAX);
    if (text_take(&rest, ".0"))
        while (text_take(&rest, "0"))
            continue;
    if (digits.length == 0 || rest.length > 0 || value < min || value > max)
        return fail_integer(what, text, min, max, err);
    *out = value;
    return QUOTA_OK;
}

enum quota_status input_integer(const char *what, const json_t *value, int64_t min, int64_t max,
                                int64_t *out, struct quota_error *err)
{
    if (json_is_string(value))
        return input_digits(what, text_of(json_string_value(value)), min, max, out, err);
    if (!json_is_number(value))
        return input_mismatch(what, value, "a whole number", err);

    /* A double holds each number within the bounds exactly, and rounds none into them. */
    double number = json_number_value(value);
    if (number < (double)min || number > (double)max || number != (double)(int64_t)number) {
        char given[32];
        (void)snprintf(given, sizeof given, "%.16g", number);
        return fail_integer(what, text_of(given), min, max, err);
    }
    *out = (int64_t)number;
    return QUOTA_OK;
}

enum quota_status input_bool(const char *what, const json_t *value, bool *out,
                             struct quota_error *err)
{
    struct text word = text_of(json_is_string(value) ? json_string_value(value) : "");
    if (json_is_true(value) || text_is_word(word, "true"))
        *out = true;
    else if (json_is_false(value) || text_is_word(word, "false"))
        *out = false;
    else
        return input_mismatch(what, value, "true or false", err);
    return QUOTA_OK;
}

enum quota_status input_text(const char *what, const json_t *value, struct text *out,
                             struct quota_error *err)
{
    if (!json_is_string(value))
        return input_mismatch(what, value, "a string", err);
    *out = (struct text){json_string_value(value), json_string_length(value)};
    return QUOTA_OK;
}

enum quota_status input_choice(const char *what, const json_t *value, const char *const *choices,
                               size_t count, int *out, struct quota_error *err)
{
    struct text text = {0};
    if (input_text(what, value, &text, err) != QUOTA_OK)
        return limit_list_choices(choices, count, err);
    return limit_parse_choice(what, text, choices, count, out, err);
}

json_t *input_optional(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}
