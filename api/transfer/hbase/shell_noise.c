#include "api/transfer/hbase/shell_noise.h"

#include "api/transfer/hbase/command.h"

struct text shell_noise_strip_prompt(struct text line)
{
    struct text rest = line;
    if (text_take(&rest, ">> "))
        return text_trim(rest);
    if (!text_take(&rest, "hbase") && !(text_starts_with(rest, "irb(") && text_take(&rest, "irb")))
        return line;
    text_take(&rest, "(main)");
    while (text_take(&rest, ":") || text_take_digits(&rest).length > 0)
        continue;
    /* A prompt ends with * inside an unfinished command. */
    return text_take(&rest, ">") || text_take(&rest, "*") ? text_trim(rest) : line;
}

/* The value that the shell prints after a command. */
static bool is_result(struct text line)
{
    uint32_t count = 0;
    bool has_arrow = text_take(&line, "=> ");
    return text_is_among(line, "nil true false") || (has_arrow && text_to_number(line, 10, &count));
}

static bool is_log_line(struct text line)
{
    return text_is_digit(line.bytes[0]) &&
           (text_contains(line, " WARN ") || text_contains(line, " INFO "));
}

/* Starting the HBase shell from a Unix one, and the prompt after it. */
static bool is_unix_shell(struct text line)
{
    return text_contains(line, "hbase shell") || text_is_among(line, "$ EOF") ||
           (text_contains(line, "@") && !text_contains(line, "=>") &&
            (text_ends_with(line, "$") || text_ends_with(line, "#")));
}

static bool has_known_start(struct text line)
{
    static const char *const starts[] = {
        "Took ",
        "list_quotas ",
        "list_quotas(",
        "exit ",
        "exit(",
        "Previous rpc throttle state",
        "Previous exceed throttle quota enabled",
        "Created table ",
        "=> Hbase::Table",
        "=> [",
        "HBase Shell",
        "Use \"help\"",
        "Use \"exit\"",
        "Type \"exit",
        "For Reference, please visit",
        "Version ",
        "Switch to inspect mode",
        "SLF4J:",
        "WARNING: ",
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (text_starts_with(line, starts[i]))
            return true;
    }
    return false;
}

bool shell_noise_may_hide_quota(struct text line)
{
    return command_is_mentioned(line) || text_contains(line, "LIMIT") ||
           text_contains(line, "GLOBAL_BYPASS") || text_contains(line, "QUOTAS") ||
           text_contains(line, "TYPE =>");
}

bool shell_noise_matches(struct text line)
{
    if (text_is_among(line, "list_quotas list_quotas; exit exit; quit") || is_result(line))
        return true;
    /* These are known only by a part, so make sure that the rest hides no quota. */
    return (has_known_start(line) || is_log_line(line) || is_unix_shell(line)) &&
           !shell_noise_may_hide_quota(line);
}
