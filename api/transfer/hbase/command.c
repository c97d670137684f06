#include "api/transfer/hbase/command.h"

#include "api/transfer/hbase/ruby.h"

static const char set_quota[] = "set_quota";

static const struct command_switch switches[] = {
    {"enable_rpc_throttle", STATEMENT_SET_ENFORCEMENT, true},
    {"disable_rpc_throttle", STATEMENT_SET_ENFORCEMENT, false},
    {"enable_exceed_throttle_quota", STATEMENT_SET_EXCEED, true},
    {"disable_exceed_throttle_quota", STATEMENT_SET_EXCEED, false},
};

/* The shell's commands that set no quota. They are listed, so that a misspelt set_quota is still an
 * error. `help` is not among them, since what it prints has set_quota commands as examples. */
static const char drops[] = "drop drop_all drop_namespace";
static const char others[] =
    "alter alter_async alter_namespace alter_status create create_namespace describe desc "
    "describe_namespace disable disable_all enable enable_all exists get_table is_disabled "
    "is_enabled locate_region show_filters clone_table_schema "
    "append count delete deleteall get get_counter get_splits incr put scan truncate "
    "truncate_preserve "
    "assign unassign move balancer balance_switch balancer_enabled normalize normalizer_switch "
    "normalizer_enabled catalogjanitor_run catalogjanitor_switch cleaner_chore_run "
    "cleaner_chore_switch splitormerge_switch splitormerge_enabled compact compact_rs "
    "compaction_state compaction_switch major_compact flush split merge_region wal_roll "
    "clear_block_cache update_config update_all_config "
    "snapshot clone_snapshot restore_snapshot delete_snapshot delete_all_snapshot "
    "delete_table_snapshots "
    "add_peer remove_peer enable_peer disable_peer enable_table_replication "
    "disable_table_replication set_peer_bandwidth set_peer_namespaces set_peer_tableCFs "
    "set_peer_replicate_all append_peer_namespaces append_peer_tableCFs show_peer_tableCFs "
    "grant revoke user_permission add_labels set_auths get_auths clear_auths set_visibility "
    "add_rsgroup remove_rsgroup get_rsgroup balance_rsgroup move_servers_rsgroup "
    "move_tables_rsgroup move_namespaces_rsgroup "
    "list list_namespace list_namespace_tables list_regions list_snapshots list_table_snapshots "
    "list_peers list_replicated_tables list_rsgroups list_labels list_locks list_procedures "
    "list_deadservers list_security_capabilities list_quota_snapshots list_quota_table_sizes "
    "list_snapshot_sizes status version whoami processlist rpc_throttle_enabled";

const char *command_switch_name(enum statement_kind kind, bool on)
{
    const struct command_switch *found = switches;
    while (found < switches + COUNT_OF(switches) - 1 && (found->kind != kind || found->on != on))
        found++;
    return found->name;
}

/* Word processors capitalise the start of a line, so letter case does not count. */
static const struct command_switch *find_switch(struct text word)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (text_is_word(word, switches[i].name))
            return &switches[i];
    }
    return NULL;
}

static bool is_command(const struct ruby_token *token)
{
    return token->kind == RUBY_WORD &&
           (text_is_word(token->text, set_quota) || find_switch(token->text) != NULL);
}

bool command_starts(struct text line)
{
    struct ruby_token token;
    struct quota_error ignored;
    return ruby_take_token(&line, &token, &ignored) == QUOTA_OK && is_command(&token);
}

static bool is_other(const struct ruby_token *token)
{
    return token->kind == RUBY_WORD &&
           (text_is_among(token->text, others) || text_is_among(token->text, drops));
}

bool command_starts_other(struct text line)
{
    struct ruby_token token;
    struct quota_error ignored;
    /* A word after the name would be a variable or prose, and a point would start a loop. */
    return ruby_take_token(&line, &token, &ignored) == QUOTA_OK && is_other(&token) &&
           ruby_take_token(&line, &token, &ignored) == QUOTA_OK && token.kind != RUBY_WORD &&
           (token.kind != RUBY_SIGN || strchr("(;\\", token.text.bytes[0]) != NULL);
}

bool command_is_mentioned(struct text text)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (text_contains(text, switches[i].name))
            return true;
    }
    return text_contains(text, set_quota);
}

bool command_is_open(const struct command *command)
{
    return command->expects != EXPECTS_COMMAND;
}

static bool is_sign(const struct ruby_token *token, char sign)
{
    return token->kind == RUBY_SIGN && token->text.bytes[0] == sign;
}

static enum quota_status unexpected(const struct command *command, const struct ruby_token *token,
                                    struct quota_error *err)
{
    static const char *const expected[] = {
        [EXPECTS_COMMAND] = "set_quota",
        [EXPECTS_KEY] = "a key such as USER or LIMIT",
        [EXPECTS_ARROW] = "=> after the key",
        [EXPECTS_VALUE] = "a constant or a quoted value",
        [EXPECTS_COMMA] = "a comma or the end of the command",
        [EXPECTS_END] = "the end of the command",
    };
    return quota_fail(err, QUOTA_INVALID, "expected %s, but found \"%.*s\"",
                      expected[command->expects], TEXT_SHOWN(token->text));
}

static enum quota_status begin(struct command *command, const struct ruby_token *token,
                               size_t number, struct findings *findings, struct quota_error *err)
{
    arguments_start(&command->arguments, number, false);
    command->was_passed_over = is_other(token);
    if (command->was_passed_over) {
        if (text_is_among(token->text, drops))
            findings_warn(findings, WARNING_DROP, number);
        command->expects = EXPECTS_ANYTHING;
        return QUOTA_OK;
    }
    if (!is_command(token))
        return unexpected(command, token, err);
    command->switched = find_switch(token->text);
    command->expects = command->switched != NULL ? EXPECTS_END : EXPECTS_KEY;
    command->has_keys = false;
    return QUOTA_OK;
}

/* Follows a command only far enough to know where it ends, and that it hides no quota. */
static enum quota_status pass_over(struct command *command, const struct ruby_token *token,
                                   struct quota_error *err)
{
    if (token->kind == RUBY_WORD ? command_is_mentioned(token->text)
                                 : text_is_word(token->text, "hbase:quota"))
        return quota_fail(err, QUOTA_INVALID,
                          "the command on line %zu would be passed over, but it goes on to "
                          "\"%.*s\", which concerns quotas; end it before that, or delete it",
                          command->arguments.line, TEXT_SHOWN(token->text));
    if (is_sign(token, '(') || is_sign(token, '[') || is_sign(token, '{'))
        command->depth++;
    else if ((is_sign(token, ')') || is_sign(token, ']') || is_sign(token, '}')) &&
             command->depth > 0)
        command->depth--;
    command->goes_on = is_sign(token, ',') || token->kind == RUBY_ARROW;
    return QUOTA_OK;
}

/* Follows `set_quota({ ... })`, and says whether the token was a bracket in its place. */
static bool take_bracket(struct command *command, const struct ruby_token *token)
{
    if (command->expects == EXPECTS_ARROW || command->expects == EXPECTS_VALUE)
        return false;
    bool may_open = !command->has_keys && !command->in_braces;
    if (is_sign(token, '(') && may_open && !command->in_parentheses) {
        command->in_parentheses = true;
    } else if (is_sign(token, '{') && may_open) {
        command->in_braces = true;
    } else if (is_sign(token, '}') && command->in_braces) {
        command->in_braces = false;
        command->expects = EXPECTS_END;
    } else if (is_sign(token, ')') && command->in_parentheses && !command->in_braces) {
        command->in_parentheses = false;
        command->expects = EXPECTS_END;
    } else {
        return false;
    }
    return true;
}

static enum quota_status take_key(struct command *command, const struct ruby_token *token,
                                  struct quota_error *err)
{
    if (is_command(token))
        return quota_fail(err, QUOTA_INVALID,
                          "a command starts before the one on line %zu has ended; does that end "
                          "with a comma?",
                          command->arguments.line);
    command->has_keys = true;
    command->expects = EXPECTS_ARROW;
    return arguments_parse_key(token->text, &command->key, err);
}

static enum quota_status take_value(struct command *command, const struct ruby_token *token,
                                    struct quota_error *err)
{
    bool needs_quotes = arguments_is_name(command->key) ||
                        (command->key == ARGUMENT_LIMIT && !text_is_word(token->text, "NONE"));
    if (token->kind == RUBY_WORD && needs_quotes)
        return quota_fail(err, QUOTA_INVALID,
                          "the value of %s needs quotes, at \"%.*s\"; quotad does not run Ruby, so "
                          "it cannot be a variable",
                          arguments_keys[command->key], TEXT_SHOWN(token->text));
    command->expects = EXPECTS_COMMA;
    return arguments_set(&command->arguments, command->key, token->text, err);
}

static enum quota_status take_token(struct command *command, const struct ruby_token *token,
                                    size_t number, struct findings *findings,
                                    struct quota_error *err)
{
    bool is_text = token->kind == RUBY_WORD || token->kind == RUBY_STRING;

    if (command->expects == EXPECTS_COMMAND)
        return begin(command, token, number, findings, err);
    if (command->expects == EXPECTS_ANYTHING)
        return pass_over(command, token, err);
    if (take_bracket(command, token))
        return QUOTA_OK;
    if (command->expects == EXPECTS_KEY && is_text)
        return take_key(command, token, err);
    if (command->expects == EXPECTS_VALUE && is_text)
        return take_value(command, token, err);
    if (command->expects == EXPECTS_ARROW && token->kind == RUBY_ARROW)
        command->expects = EXPECTS_VALUE;
    else if (command->expects == EXPECTS_COMMA && is_sign(token, ','))
        command->expects = EXPECTS_KEY;
    else
        return unexpected(command, token, err);
    return QUOTA_OK;
}

static bool is_complete(const struct command *command)
{
    if (command->expects == EXPECTS_ANYTHING)
        return command->depth == 0 && !command->goes_on;
    return (command->expects == EXPECTS_COMMA || command->expects == EXPECTS_END) &&
           !command->in_parentheses && !command->in_braces;
}

static enum quota_status finish(struct command *command, struct findings *findings,
                                struct quota_error *err)
{
    command->expects = EXPECTS_COMMAND;
    if (command->was_passed_over)
        return QUOTA_OK;
    if (command->switched == NULL)
        return arguments_deliver(&command->arguments, findings, err);

    const struct statement statement = {.kind = command->switched->kind,
                                        .line = command->arguments.line,
                                        .on = command->switched->on};
    return findings_deliver(findings, &statement, err);
}

enum quota_status command_read(struct command *command, struct text line, size_t number,
                               struct findings *findings, struct text *comment,
                               struct quota_error *err)
{
    *comment = text_of("");
    for (;;) {
        struct ruby_token token;
        findings->line = number;
        TRY(ruby_take_token(&line, &token, err));
        if (token.kind == RUBY_END) {
            *comment = token.text;
            return is_complete(command) ? finish(command, findings, err) : QUOTA_OK;
        }
        if (is_sign(&token, '\\') && line.length == 0)
            return QUOTA_OK;
        TRY(is_sign(&token, ';') && is_complete(command)
                ? finish(command, findings, err)
                : take_token(command, &token, number, findings, err));
    }
}
