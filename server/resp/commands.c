#include "server/resp/commands.h"

#include "api/check/signals.h"

#define MAX_TRANSACTION_BYTES ROUTE_MAX_BODY
#define ANY_NUMBER RESP_MAX_WORDS

/* Each gets the words after the command's name, and writes a reply unless it fails. */
typedef enum quota_status command_fn(struct resp_session *session, const struct text *words,
                                     size_t count, struct quota_error *err);

enum command_flag {
    COMMAND_BEFORE_LOGIN = 1 << 0,
    COMMAND_NEVER_QUEUED = 1 << 1,
};

struct command {
    const char *name, *usage;
    size_t fewest, most; /* arguments */
    command_fn *run;
    unsigned flags;
};

void resp_deny(struct resp_session *session, enum admission admission,
               const struct quota_error *why)
{
    static const char *const codes[] = {[ADMISSION_NO_TOKEN] = "NOAUTH",
                                        [ADMISSION_WRONG_TOKEN] = "WRONGPASS",
                                        [ADMISSION_FORBIDDEN] = "NOPERM",
                                        [ADMISSION_UNAVAILABLE] = "LOADING"};
    resp_write_error(&session->writer, codes[admission], why);
}

/* These two write the refusal if they return false. */
static bool admit(struct resp_session *session, const struct route *route)
{
    struct quota_error why;
    enum admission admission =
        caller_admit(&session->channel.caller, session->channel.loop, route, &why);
    if (admission != ADMISSION_GRANTED)
        resp_deny(session, admission, &why);
    return admission == ADMISSION_GRANTED;
}

static bool log_in(struct resp_session *session, struct text secret)
{
    struct quota_error why;
    enum admission admission =
        caller_log_in(&session->channel.caller, session->channel.loop, secret, &why);
    if (admission != ADMISSION_GRANTED)
        resp_deny(session, admission, &why);
    return admission == ADMISSION_GRANTED;
}

static enum quota_status say_ok(struct resp_session *session)
{
    resp_write_status(&session->writer, "OK");
    return QUOTA_OK;
}

static void write_settlement(void *writer, const struct settlement *settlements, size_t count)
{
    for (size_t i = 0; i < count; i++)
        resp_write_settlement(writer, &settlements[i]);
}

static enum quota_status run_settle(struct resp_session *session, const struct text *words,
                                    size_t count, struct quota_error *err)
{
    const struct server_context *server = session->channel.loop->server_context;
    struct settle settle;

    if (!admit(session, resp_frontend_of(session)->settle_route))
        return QUOTA_OK;
    enum quota_status status = resp_read_item(&form_settle, words, count, &settle, err);
    if (status == QUOTA_OK)
        check_service_settle(server->host.checks, caller_scope(&session->channel.caller), &settle,
                             1, clock_now_ns(&server->clock), write_settlement, &session->writer);
    else
        metrics_add(server->host.metrics, METRIC_invalid_checks_total, 1);
    return status;
}

static enum quota_status run_signal(struct resp_session *session, const struct text *words,
                                    size_t count, struct quota_error *err)
{
    const struct server_context *server = session->channel.loop->server_context;
    const struct text fields[] = {words[1], text_of("source"), words[count - 1]};
    struct signal_report report;
    int64_t value = 0;

    if (!admit(session, resp_frontend_of(session)->signal_route))
        return QUOTA_OK;
    TRY(check_service_admit_signal(caller_scope(&session->channel.caller), err));
    TRY(resp_read_item(&form_signal, fields, count == 3 ? 3 : 1, &report, err));
    TRY(signals_report(&server->host, words[0], &report, clock_now_ns(&server->clock), &value,
                       err));
    resp_write_integer(&session->writer, value);
    return QUOTA_OK;
}

/* The secret says who the caller is, so a user's name before it is passed over. */
static enum quota_status run_auth(struct resp_session *session, const struct text *words,
                                  size_t count, struct quota_error *err)
{
    (void)err;
    return log_in(session, words[count - 1]) ? say_ok(session) : QUOTA_OK;
}

static void write_greeting(struct resp_writer *writer, int64_t id)
{
    static const char *const words[] = {"server", "quotad",     "version", QUOTAD_VERSION,
                                        "mode",   "standalone", "role",    "master"};

    resp_write_map(writer, COUNT_OF(words) / 2 + 3);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        resp_write_text(writer, text_of(words[i]));
    resp_write_text(writer, text_of("proto"));
    resp_write_integer(writer, writer->version);
    resp_write_text(writer, text_of("id"));
    resp_write_integer(writer, id);
    resp_write_text(writer, text_of("modules"));
    resp_write_array(writer, 0);
}

static enum quota_status run_hello(struct resp_session *session, const struct text *words,
                                   size_t count, struct quota_error *err)
{
    const struct text *secret = NULL;

    if (count > 0 && !text_is_among(words[0], "2 3")) {
        quota_describe(err, "unsupported protocol version: use 2 or 3");
        resp_write_error(&session->writer, "NOPROTO", err);
        return QUOTA_OK;
    }
    for (size_t i = 1; i < count; i++) {
        if (text_is_word(words[i], "AUTH") && i + 2 < count)
            secret = &words[i += 2];
        else if (text_is_word(words[i], "SETNAME") && i + 1 < count)
            i++;
        else
            return quota_fail(err, QUOTA_INVALID, "HELLO takes AUTH user secret, and SETNAME name");
    }
    if (secret != NULL ? !log_in(session, *secret) : !admit(session, NULL))
        return QUOTA_OK;
    if (count > 0)
        session->writer.version = words[0].bytes[0] - '0';
    write_greeting(&session->writer, session->channel.transport.fd);
    return QUOTA_OK;
}

static enum quota_status run_ping(struct resp_session *session, const struct text *words,
                                  size_t count, struct quota_error *err)
{
    (void)err;
    if (count == 0)
        resp_write_status(&session->writer, "PONG");
    else
        resp_write_text(&session->writer, words[0]);
    return QUOTA_OK;
}

static enum quota_status run_client(struct resp_session *session, const struct text *words,
                                    size_t count, struct quota_error *err)
{
    (void)count;
    if (text_is_among(words[0], "SETINFO SETNAME"))
        return say_ok(session);
    return quota_fail(err, QUOTA_INVALID, "unknown subcommand '%.*s'", TEXT_SHOWN(words[0]));
}

/* For the commands whose reply is always the same. */
#define CONSTANT_COMMAND(name, writing)                                                   \
    static enum quota_status name(struct resp_session *session, const struct text *words, \
                                  size_t count, struct quota_error *err)                  \
    {                                                                                     \
        (void)words, (void)count, (void)err;                                              \
        (writing);                                                                        \
        return QUOTA_OK;                                                                  \
    }

CONSTANT_COMMAND(run_select, say_ok(session))
CONSTANT_COMMAND(run_command, resp_write_array(&session->writer, 0))
CONSTANT_COMMAND(run_info, resp_write_text(&session->writer,
                                           text_of("# Server\r\nquotad_version:" QUOTAD_VERSION
                                                   "\r\nloading:0\r\nrole:master\r\n")))
CONSTANT_COMMAND(run_quit, (session->channel.is_ending = true, say_ok(session)))

void resp_end_transaction(struct resp_session *session)
{
    body_clear(&session->transaction.queued, &session->channel.loop->server_context->body_budget);
    session->transaction = (struct resp_transaction){0};
}

static enum quota_status run_multi(struct resp_session *session, const struct text *words,
                                   size_t count, struct quota_error *err)
{
    (void)words, (void)count;
    if (session->transaction.state != TRANSACTION_NONE)
        return quota_fail(err, QUOTA_INVALID, "MULTI calls can not be nested");
    session->transaction.state = TRANSACTION_OPEN;
    return say_ok(session);
}

/* The frontend runs the queued commands next, and their replies are the array's items. */
static enum quota_status run_exec(struct resp_session *session, const struct text *words,
                                  size_t count, struct quota_error *err)
{
    struct resp_transaction *transaction = &session->transaction;

    (void)words, (void)count;
    if (transaction->state == TRANSACTION_NONE)
        return quota_fail(err, QUOTA_INVALID, "EXEC without MULTI");
    if (transaction->state == TRANSACTION_SPOILED) {
        resp_end_transaction(session);
        quota_describe(err, "nothing was run, since a command could not be queued");
        resp_write_error(&session->writer, "EXECABORT", err);
        return QUOTA_OK;
    }
    transaction->state = TRANSACTION_RUNNING;
    resp_write_array(&session->writer, transaction->count);
    return QUOTA_OK;
}

static enum quota_status run_discard(struct resp_session *session, const struct text *words,
                                     size_t count, struct quota_error *err)
{
    (void)words, (void)count;
    if (session->transaction.state == TRANSACTION_NONE)
        return quota_fail(err, QUOTA_INVALID, "DISCARD without MULTI");
    resp_end_transaction(session);
    return say_ok(session);
}

/* clang-format off */
static const struct command commands[] = {
    {RESP_CHECK,     "user [FIELD value]...",   1, ANY_NUMBER, NULL,        0},
    {"QUOTA.SETTLE", "ticket [FIELD value]...", 1, ANY_NUMBER, run_settle,  0},
    {"QUOTA.SIGNAL", "name value [source]",     2, 3,          run_signal,  0},
    {"AUTH",         "[user] secret",           1, 2,          run_auth,    COMMAND_BEFORE_LOGIN},
    {"HELLO",        "[2|3]",                   0, ANY_NUMBER, run_hello,   COMMAND_BEFORE_LOGIN},
    {"PING",         "[text]",                  0, 1,          run_ping,    0},
    {"ECHO",         "text",                    1, 1,          run_ping,    0},
    {"CLIENT",       "SETINFO|SETNAME ...",     1, ANY_NUMBER, run_client,  0},
    {"SELECT",       "number",                  1, 1,          run_select,  0},
    {"COMMAND",      "",                        0, ANY_NUMBER, run_command, 0},
    {"INFO",         "",                        0, ANY_NUMBER, run_info,    0},
    {"MULTI",        "",                        0, 0,          run_multi,   COMMAND_NEVER_QUEUED},
    {"EXEC",         "",                        0, 0,          run_exec,    COMMAND_NEVER_QUEUED},
    {"DISCARD",      "",                        0, 0,          run_discard, COMMAND_NEVER_QUEUED},
    {"QUIT",         "",                        0, 0,          run_quit,    COMMAND_NEVER_QUEUED |
                                                                            COMMAND_BEFORE_LOGIN},
};
/* clang-format on */

static enum quota_status find(const struct resp_command *given, const struct command **out,
                              struct quota_error *err)
{
    for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++) {
        if (!text_is_word(given->words[0], each->name))
            continue;
        *out = each;
        if (given->count - 1 < each->fewest || given->count - 1 > each->most)
            return quota_fail(err, QUOTA_INVALID, "wrong number of arguments: write %s%s%s",
                              each->name, *each->usage == '\0' ? "" : " ", each->usage);
        return QUOTA_OK;
    }
    return quota_fail(err, QUOTA_INVALID,
                      "unknown command '%.*s': this is quotad, which has QUOTA.CHECK, "
                      "QUOTA.SETTLE and QUOTA.SIGNAL",
                      TEXT_SHOWN(given->words[0]));
}

static enum quota_status queue(struct resp_session *session, struct text as_sent,
                               struct quota_error *err)
{
    struct resp_transaction *transaction = &session->transaction;

    if (transaction->queued.length + as_sent.length > MAX_TRANSACTION_BYTES)
        return quota_fail(err, QUOTA_FULL,
                          "a transaction may take at most %zu MiB: pipeline without MULTI",
                          MAX_TRANSACTION_BYTES >> 20);
    if (!body_append(&transaction->queued, as_sent, MAX_TRANSACTION_BYTES,
                     &session->channel.loop->server_context->body_budget))
        return quota_fail(err, QUOTA_FULL, "open requests fill --max-body-mib");
    transaction->count++;
    resp_write_status(&session->writer, "QUEUED");
    return QUOTA_OK;
}

void resp_run_command(struct resp_session *session, struct text as_sent,
                      const struct resp_command *command)
{
    struct resp_transaction *transaction = &session->transaction;
    bool is_queueing =
        transaction->state == TRANSACTION_OPEN || transaction->state == TRANSACTION_SPOILED;
    const struct command *found = NULL;
    struct quota_error err;
    enum quota_status status = find(command, &found, &err);

    if (status == QUOTA_OK && (found->flags & COMMAND_BEFORE_LOGIN) == 0 && !admit(session, NULL)) {
        if (is_queueing)
            transaction->state = TRANSACTION_SPOILED;
        return;
    }
    if (status == QUOTA_OK && is_queueing && (found->flags & COMMAND_NEVER_QUEUED) == 0)
        status = queue(session, as_sent, &err);
    else if (status == QUOTA_OK)
        status = found->run(session, command->words + 1, command->count - 1, &err);
    if (status == QUOTA_OK)
        return;
    resp_write_error(&session->writer, status == QUOTA_FORBIDDEN ? "NOPERM" : "ERR", &err);
    if (is_queueing)
        transaction->state = TRANSACTION_SPOILED;
}
