/* Reads the shell's quota commands, a line at a time. One may span lines, or share one. */
#ifndef API_TRANSFER_HBASE_COMMAND_H
#define API_TRANSFER_HBASE_COMMAND_H

#include "api/transfer/hbase/arguments.h"

enum command_expects {
    EXPECTS_COMMAND,
    EXPECTS_KEY,
    EXPECTS_ARROW,
    EXPECTS_VALUE,
    EXPECTS_COMMA,
    EXPECTS_END,
    EXPECTS_ANYTHING, /* inside a command that is passed over */
};

/* Starts zeroed. */
struct command {
    enum command_expects expects;
    const struct command_switch *switched; /* NULL for set_quota */
    bool has_keys, in_parentheses, in_braces;
    /* Of a command that is passed over: its open brackets, and whether it ends in `,` or `=>`. */
    size_t depth;
    bool goes_on;
    bool was_passed_over; /* whether the latest command was one that sets no quota */
    enum argument key;
    struct arguments arguments;
};

/* A shell command that turns one of our settings on or off. */
struct command_switch {
    const char *name;
    enum statement_kind kind;
    bool on;
};

/* The name of the command that makes this setting. */
const char *command_switch_name(enum statement_kind kind, bool on);

/* Whether a trimmed line starts with one of the commands. */
bool command_starts(struct text line);

/* Whether a trimmed line starts with a shell command that sets no quota, such as `create`. */
bool command_starts_other(struct text line);

/* Whether one of the commands is named anywhere in the text. */
bool command_is_mentioned(struct text text);

/* Whether the last line left a command unfinished. */
bool command_is_open(const struct command *command);

/* Reads a line that starts or continues a command, and delivers each one that it finishes.
 * *comment is what followed the code, which may be nothing. */
enum quota_status command_read(struct command *command, struct text line, size_t number,
                               struct findings *findings, struct text *comment,
                               struct quota_error *err);

#endif
