#include "api/transfer/hbase/transcript.h"

#include <stdlib.h>

#include "api/transfer/hbase/command.h"
#include "api/transfer/hbase/listing.h"
#include "api/transfer/hbase/markup.h"
#include "api/transfer/hbase/shell_noise.h"
#include "api/transfer/hbase/typography.h"

#define JOINED_ADVICE "curl -d @FILE joins a file's lines, so send it with --data-binary @FILE"

struct transcript {
    bool is_html;
    bool is_one_line;
    bool in_other_output; /* after a command that was typed at a prompt and passed over */
    struct findings findings;
    struct command command;
    struct listing listing;
    struct clean_line line;
};

/* Once lines are joined, the first comment swallows every command after it. */
static enum quota_status check_comment(const struct transcript *transcript, struct text comment,
                                       struct quota_error *err)
{
    if (transcript->is_one_line && command_is_mentioned(comment))
        return quota_fail(err, QUOTA_INVALID, "a comment hides the commands after it");
    return QUOTA_OK;
}

static enum quota_status read_command(struct transcript *transcript, struct text code,
                                      size_t number, struct quota_error *err)
{
    struct findings *findings = &transcript->findings;
    struct text comment = text_of("");

    TRY(listing_interrupt(&transcript->listing, findings, err));
    TRY(command_read(&transcript->command, code, number, findings, &comment, err));
    if (transcript->line.altered_quoted)
        findings_warn(findings, WARNING_INVISIBLE, number);
    return check_comment(transcript, comment, err);
}

static enum quota_status refuse_line(struct transcript *transcript, struct text code, size_t number,
                                     struct quota_error *err)
{
    /* If the record before it is unfinished, that is the better thing to report. */
    TRY(listing_interrupt(&transcript->listing, &transcript->findings, err));
    transcript->findings.line = number;
    if (text_starts_with(code, "ERROR"))
        return quota_fail(err, QUOTA_INVALID,
                          "HBase refused the command before this line (\"%.*s\"); delete both",
                          TEXT_SHOWN(code));
    return quota_fail(err, QUOTA_INVALID,
                      "\"%.*s\" is not a set_quota command or a part of list_quotas output; mend "
                      "it, or start it with # to skip it",
                      TEXT_SHOWN(code));
}

static enum quota_status read_line(struct transcript *transcript, struct text raw, size_t number,
                                   struct quota_error *err)
{
    transcript->findings.line = number;
    if (!typography_clean(raw, transcript->is_html, &transcript->line))
        return quota_fail(err, QUOTA_INVALID, "the line is too long; the most is %d KiB",
                          TYPOGRAPHY_LINE_SIZE / 1024);
    struct text line = markup_strip((struct text){transcript->line.bytes, transcript->line.length});
    struct text code = shell_noise_strip_prompt(text_trim(line));
    if (code.length == 0)
        return QUOTA_OK;
    if (command_is_open(&transcript->command))
        return read_command(transcript, code, number, err);

    bool has_prompt = code.length < text_trim(line).length;
    if (has_prompt || shell_noise_may_hide_quota(code) || text_starts_with(code, "Took "))
        transcript->in_other_output = false;
    if (transcript->in_other_output)
        return QUOTA_OK;

    bool taken = false;
    TRY(listing_read(&transcript->listing, line, number, &transcript->findings, &taken, err));
    if (taken)
        return QUOTA_OK;
    if (command_starts(code))
        return read_command(transcript, code, number, err);
    if (code.bytes[0] == '#')
        return check_comment(transcript, code, err);
    if (markup_is_fence(code) || shell_noise_matches(code) ||
        listing_extend(&transcript->listing, line))
        return QUOTA_OK;
    if (!command_starts_other(code))
        return refuse_line(transcript, code, number, err);
    TRY(read_command(transcript, code, number, err));
    transcript->in_other_output = has_prompt && transcript->command.was_passed_over;
    return QUOTA_OK;
}

static enum quota_status read_lines(struct transcript *transcript, struct text rest,
                                    struct quota_error *err)
{
    for (size_t number = 1; rest.length > 0; number++)
        TRY(read_line(transcript, typography_take_line(&rest), number, err));
    if (command_is_open(&transcript->command)) {
        transcript->findings.line = transcript->command.arguments.line;
        return quota_fail(err, QUOTA_INVALID,
                          "the text ends in the middle of this command; is it cut short, or is a "
                          "bracket left open?");
    }
    return listing_interrupt(&transcript->listing, &transcript->findings, err);
}

static enum quota_status conclude(const struct transcript *transcript, enum quota_status status,
                                  struct quota_error *err)
{
    const struct findings *findings = &transcript->findings;

    if (status == QUOTA_INVALID && transcript->is_one_line)
        return quota_fail(err, status, "line %zu: %s. The body is one line: " JOINED_ADVICE,
                          findings->line, err->message);
    if (status != QUOTA_OK)
        return quota_fail(err, status, "line %zu: %s", findings->line, err->message);
    if (findings->statements == 0)
        return quota_fail(err, QUOTA_INVALID,
                          "the body has no statement: it is not an export, a set_quota script or "
                          "list_quotas output with a record. " JOINED_ADVICE);
    findings_report(findings);
    return QUOTA_OK;
}

enum quota_status transcript_read(struct text text, const struct transcript_sink *sink,
                                  struct quota_error *err)
{
    struct transcript *transcript = calloc(1, sizeof *transcript);
    if (transcript == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to read the file");

    transcript->findings.sink = sink;
    transcript->is_html = text_contains(text, "=&gt;");
    transcript->is_one_line = !text_contains(text, "\n") && !text_contains(text, "\r");
    enum quota_status status = conclude(transcript, read_lines(transcript, text, err), err);
    free(transcript);
    return status;
}
