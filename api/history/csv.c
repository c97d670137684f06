#include "api/history/csv.h"

#include "quota/base/instant.h"

/* The only letters that a number, a time or a date has. */
#define NUMERIC_WORDS                                                                          \
    "e t z am pm jan feb mar apr may jun jul aug sep sept oct nov dec january february march " \
    "april june july august september october november december"

enum quota_status csv_check_size(const struct buffer *out, struct quota_error *err)
{
    if (out->length <= (size_t)CSV_MAX_MIB << 20)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_INVALID,
                      "the CSV would be over %d MiB; ask for a shorter range or a longer step",
                      CSV_MAX_MIB);
}

void csv_begin(struct reply *reply)
{
    reply->content_type = "text/csv; charset=utf-8";
    buffer_put(&reply->body, "name,start");
    for (int i = 0; i < FIGURE_COUNT; i++)
        buffer_printf(&reply->body, ",%s", figure_names[i]);
    buffer_put(&reply->body, "\r\n");
}

static bool is_letter(char byte)
{
    return (byte | 32) >= 'a' && (byte | 32) <= 'z';
}

static bool looks_numeric(const char *name)
{
    if (strpbrk(name, "0123456789") == NULL)
        return false;
    for (const char *at = name; *at != '\0'; at++) {
        struct text word = {at, 0};

        while (is_letter(at[word.length]))
            word.length++;
        if (word.length > 0 && !text_is_among(word, NUMERIC_WORDS))
            return false;
        at += word.length - (word.length > 0);
    }
    return true;
}

/* Japanese spreadsheets also start a formula with the full-width signs. */
static bool needs_apostrophe(const char *name)
{
    static const char *const starts[] = {"=", "+", "-", "@", "'", "#", "＝", "＋", "－", "＠"};

    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (name[0] == starts[i][0] && text_starts_with(text_of(name), starts[i]))
            return true;
    }
    return text_is_among(text_of(name), "true false") || looks_numeric(name);
}

/* Some spreadsheets split at a semicolon or a space, after which a formula could start. */
static void write_name(struct buffer *out, const char *name)
{
    const char *quote = strpbrk(name, ",\"; \t\r\n") != NULL ? "\"" : "";

    buffer_put(out, quote);
    if (needs_apostrophe(name))
        buffer_put(out, "'");
    for (const char *end; (end = strchr(name, '"')) != NULL; name = end + 1) {
        buffer_append(out, name, (size_t)(end - name));
        buffer_put(out, "\"\"");
    }
    buffer_put(out, name);
    buffer_put(out, quote);
}

void csv_write_row(struct buffer *out, const struct series_row *row)
{
    char start[INSTANT_SIZE];

    instant_format(row->start_sec * 1000, start);
    write_name(out, row->name);
    buffer_put(out, ",");
    buffer_put(out, start);
    for (int i = 0; i < FIGURE_COUNT; i++) {
        buffer_put(out, ",");
        buffer_integer(out, row->figures.of[i]);
    }
    buffer_put(out, "\r\n");
}

void csv_add_missing(struct buffer *missing, const char *node, const char *reason)
{
    buffer_printf(missing, "%s%s=%s", missing->length > 0 ? ", " : "", node, reason);
}

static void add_time(struct reply *reply, const char *header, int64_t sec)
{
    char text[INSTANT_SIZE];

    instant_format(greater(lesser(sec, INSTANT_MAX_MS / 1000), 0) * 1000, text);
    reply_header(reply, header, "%s", text);
}

void csv_end(struct reply *reply, struct span range, struct buffer *missing)
{
    add_time(reply, "Quotad-From", range.start);
    add_time(reply, "Quotad-To", range.end);
    reply_header(reply, "Quotad-Whole", "%s", missing->length == 0 ? "true" : "false");
    if (missing->length > 0)
        reply_header(reply, "Quotad-Missing", "%.*s", (int)missing->length, missing->bytes);
    reply->body.failed |= missing->failed;
    buffer_clear(missing);
}
