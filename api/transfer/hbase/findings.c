#include "api/transfer/hbase/findings.h"

enum quota_status findings_deliver(struct findings *findings, const struct statement *statement,
                                   struct quota_error *err)
{
    findings->statements++;
    return findings->sink->statement(findings->sink->context, statement, err);
}

void findings_skip_space(struct findings *findings, size_t line)
{
    findings->statements++;
    findings_warn(findings, WARNING_SPACE, line);
}

void findings_warn(struct findings *findings, enum warning warning, size_t line)
{
    struct warning_tally *tally = &findings->warnings[warning];
    if (tally->count < FINDINGS_LINES_NAMED)
        tally->lines[tally->count] = line;
    tally->count++;
}

/* Each message is `line 3: TEXT` or `lines 3, 8, ... and 20 more: TEXT`. */
void findings_report(const struct findings *findings)
{
#define AS_TEXT(id, message) (message),
    static const char *const texts[WARNING_COUNT] = {WARNINGS(AS_TEXT)};

    for (size_t kind = 0; kind < WARNING_COUNT; kind++) {
        const struct warning_tally *tally = &findings->warnings[kind];
        if (tally->count == 0)
            continue;
        struct quota_error out;
        quota_describe(&out, "%s %zu", tally->count == 1 ? "line" : "lines", tally->lines[0]);
        for (size_t i = 1; i < tally->count && i < FINDINGS_LINES_NAMED; i++)
            quota_describe(&out, "%s, %zu", out.message, tally->lines[i]);
        if (tally->count > FINDINGS_LINES_NAMED)
            quota_describe(&out, "%s and %zu more", out.message,
                           tally->count - FINDINGS_LINES_NAMED);
        quota_describe(&out, "%s: %s", out.message, texts[kind]);
        findings->sink->warning(findings->sink->context, out.message);
    }
}
