#include "api/transfer/hbase/shell_noise.h"

#include "api/transfer/hbase/command.h"

struct text shell_noise_strip_prompt(struct text line)
{
    if (text_starts_with(line, ">> "))
        return text_trim(text_after(line, 2));
    if (!text_starts_with(line, "hbase") && !text_starts_with(line, "irb("))
        return line;

    struct text rest = text_after(line, line.bytes[0] == 'h' ? strlen("hbase") : strlen("irb"));
    if (text_starts_with(rest, "(main)"))
        rest = text_after(rest, strlen("(main)"));
    while (rest.length > 0 && (rest.bytes[0] == ':' || text_is_digit(rest.bytes[0])))
        rest = text_after(rest, 1);
    /* The second is the prompt inside an unfinished command. */
    if (!text_starts_with(rest, ">") && !text_starts_with(rest, "*"))
        return line;
    return text_trim(text_after(rest, 1));
}

static bool contains(struct text line, const char *part)
{
    return text_find(line, part) < line.length;
}

/* The value that the shell prints after a command. */
static bool is_result(struct text line)
{
    uint32_t count = 0;
    if (!text_starts_with(line, "=> "))
        return text_is_among(line, "nil true false");
    struct text value = text_after(line, strlen("=> "));
    return text_is_among(value, "nil true false") || text_to_number(value, 10, &count);
}

static bool is_log_line(struct text line)
{
    return text_is_digit(line.bytes[0]) && (contains(line, " WARN ") || contains(line, " INFO "));
}

/* Starting the HBase shell from a Unix one, and the prompt after it. */
static bool is_unix_shell(struct text line)
{
    return contains(line, "hbase shell") || text_is_among(line, "$ EOF") ||
           (contains(line, "@") && !contains(line, "=>") &&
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
    return command_is_mentioned(line) || contains(line, "LIMIT") ||
           contains(line, "GLOBAL_BYPASS") || contains(line, "QUOTAS") || contains(line, "TYPE =>");
}

bool shell_noise_matches(struct text line)
{
    if (text_is_among(line, "list_quotas list_quotas; exit exit; quit") || is_result(line))
        return true;
    /* These are known only by a part, so make sure that the rest hides no quota. */
    return (has_known_start(line) || is_log_line(line) || is_unix_shell(line)) &&
           !shell_noise_may_hide_quota(line);
}
