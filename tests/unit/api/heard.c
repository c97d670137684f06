#include "tests/unit/api/heard.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/transfer/encoding.h"
#include "api/transfer/hbase/transcript.h"
#include "tests/support/test.h"

struct notes {
    FILE *statements, *warnings;
};

static void note_quota(FILE *out, const struct statement *statement)
{
    const struct limit *limit = &statement->limit;
    char path[SUBJECT_PATH_SIZE];

    subject_path(&statement->subject, path);
    if (statement->kind == STATEMENT_SET_BYPASS)
        fprintf(out, "%s bypass %s\n", path, statement->on ? "on" : "off");
    else if (statement->kind == STATEMENT_REMOVE_LIMITS)
        fprintf(out, "%s none\n", path);
    else if (statement->kind == STATEMENT_REMOVE_TYPE)
        fprintf(out, "%s %s none\n", path, type_table[limit->type].name);
    else
        fprintf(out, "%s %s %" PRId64 "/%s%s\n", path, type_table[limit->type].name, limit->amount,
                period_name(limit->period).text, limit->scope == SCOPE_CLUSTER ? " cluster" : "");
}

static enum quota_status note_statement(void *context, const struct statement *statement,
                                        struct quota_error *err)
{
    const struct notes *notes = context;
    (void)err;
    if (statement_is_setting(statement))
        fprintf(notes->statements, "%s %s\n",
                statement->kind == STATEMENT_SET_EXCEED ? "exceed" : "enforcement",
                statement->on ? "on" : "off");
    else
        note_quota(notes->statements, statement);
    return QUOTA_OK;
}

static void note_warning(void *context, const char *message)
{
    const struct notes *notes = context;
    fprintf(notes->warnings, "%s\n", message);
}

struct heard heard_from(struct text body)
{
    struct heard heard = {0};
    size_t sizes[2];
    struct notes notes = {test_allocated(open_memstream(&heard.statements, &sizes[0])),
                          test_allocated(open_memstream(&heard.warnings, &sizes[1]))};
    const struct transcript_sink sink = {note_statement, note_warning, &notes};
    struct decoded decoded;
    struct quota_error err;

    bool is_read = encoding_decode(body, &decoded, &err) == QUOTA_OK &&
                   transcript_read(decoded.text, &sink, &err) == QUOTA_OK;
    encoding_release(&decoded);
    fclose(notes.statements);
    fclose(notes.warnings);
    if (!is_read)
        heard.statements[0] = '\0';
    heard.error = test_format("%s", is_read ? "" : err.message);
    return heard;
}

void heard_clear(struct heard *heard)
{
    free(heard->statements);
    free(heard->warnings);
    free(heard->error);
}

void heard_expect(const char *why, const char *body, const char *statements)
{
    struct heard heard = heard_from(text_of(body));
    if (strcmp(heard.statements, statements) != 0 || heard.error[0] != '\0')
        test_abort("%s: expected\n%sbut got\n%s%s\nfrom\n%s", why, statements, heard.statements,
                   heard.error, body);
    heard_clear(&heard);
}

void heard_expect_refusal(const char *body, int line, const char *cause)
{
    struct heard heard = heard_from(text_of(body));
    char *start = test_format("line %d: ", line);
    if (!text_starts_with(text_of(heard.error), start) || strstr(heard.error, cause) == NULL)
        test_abort("expected %s%s, but got\n%s%s\nfrom\n%s", start, cause, heard.statements,
                   heard.error, body);
    free(start);
    heard_clear(&heard);
}
