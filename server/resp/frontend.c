/* Commands run in the order in which they came. When a check lacks a lease, the input is left
 * unconsumed from that check on and is read again after the wait, so replies stay in order. */
#include "server/resp/frontend.h"

#include <sys/socket.h>

#include "server/resp/commands.h"

static void write_decisions(void *context, const struct check *checks,
                            const struct decision *decisions, size_t count)
{
    static const struct quota_error outside_scope = {CHECK_OUTSIDE_SCOPE};
    struct resp_writer *writer = context;

    (void)checks;
    for (size_t i = 0; i < count; i++) {
        if (decisions[i].is_outside_scope)
            resp_write_error(writer, "NOPERM", &outside_scope);
        else
            resp_write_decision(writer, &decisions[i]);
    }
}

static void resume(struct check_progress *progress)
{
    progress->lacks_lease = false;
    channel_serve_soon(&OWNER_OF(progress, struct resp_session, progress)->channel);
}

/* Decides the checks that have been gathered. If one lacks a lease, the session pauses, and the
 * result is where that command starts. Otherwise it is NULL. */
static const char *decide(struct resp_session *session)
{
    struct resp_frontend *frontend = resp_frontend_of(session);
    struct event_loop *loop = session->channel.loop;
    const struct server_context *server = loop->server_context;
    size_t count = frontend->check_count;

    if (count == 0)
        return NULL;
    int64_t steady_ns = clock_steady_ns();
    int64_t started_ns = session->started_ns != 0 ? session->started_ns : steady_ns;
    frontend->check_count = session->progress.decided = 0;
    check_service_decide(server->host.checks, caller_scope(&session->channel.caller),
                         frontend->checks, count, clock_at_ns(&server->clock, steady_ns),
                         &session->progress, write_decisions, &session->writer);
    if (!session->progress.lacks_lease) {
        metrics_time_check(server->host.metrics, clock_steady_ns() - started_ns);
        return NULL;
    }
    session->started_ns = started_ns;
    session->channel.is_paused = true;
    event_loop_await_lease(loop, &session->progress, started_ns, resume);
    return frontend->check_starts[session->progress.decided];
}

/* Adds a check to those that are gathered, or else answers those and then refuses it. The caller's
 * token is looked at once for them all. The result is as for decide. */
static const char *gather(struct resp_session *session, const char *start)
{
    struct resp_frontend *frontend = resp_frontend_of(session);
    struct event_loop *loop = session->channel.loop;
    const struct resp_command *command = &frontend->command;
    struct quota_error err;

    if (frontend->check_count == 0) {
        enum admission admission =
            caller_admit(&session->channel.caller, loop, frontend->check_route, &err);
        if (admission != ADMISSION_GRANTED) {
            resp_deny(session, admission, &err);
            return NULL;
        }
    }
    if (resp_read_item(&form_check, command->words + 1, command->count - 1,
                       &frontend->checks[frontend->check_count], &err) == QUOTA_OK) {
        frontend->check_starts[frontend->check_count++] = start;
        return frontend->check_count == RESP_CHECKS_AT_ONCE ? decide(session) : NULL;
    }
    const char *paused_at = decide(session);
    if (paused_at == NULL) {
        metrics_add(loop->server_context->host.metrics, METRIC_invalid_checks_total, 1);
        resp_write_error(&session->writer, "ERR", &err);
    }
    return paused_at;
}

static bool is_check_to_gather(const struct resp_session *session,
                               const struct resp_command *command)
{
    return command->count > 1 &&
           (session->transaction.state == TRANSACTION_NONE ||
            session->transaction.state == TRANSACTION_RUNNING) &&
           (text_equal(command->words[0], text_of(RESP_CHECK)) ||
            text_is_word(command->words[0], RESP_CHECK));
}

/* Until it has logged in, a client gets no share of the memory that --max-body-mib allows. */
static size_t most_command_bytes(struct resp_session *session)
{
    return session->transaction.state == TRANSACTION_RUNNING ||
                   caller_is_known(&session->channel.caller, session->channel.loop)
               ? CHANNEL_MAX_REQUEST_BYTES
               : RESP_MAX_LINE_BYTES;
}

static void end_with_error(struct resp_session *session, enum quota_status status,
                           struct quota_error *err)
{
    if (status == QUOTA_FULL)
        metrics_add(session->channel.loop->server_context->host.metrics,
                    METRIC_refused_requests_total, 1);
    quota_describe(err, "Protocol error: %s", err->message);
    resp_write_error(&session->writer, "ERR", err);
    session->channel.is_ending = true;
}

/* Runs whole commands until the session pauses, ends or starts to run a transaction. Returns how
 * many bytes it is done with. */
static size_t run_commands(struct resp_session *session, struct text input)
{
    struct resp_command *command = &resp_frontend_of(session)->command;
    bool is_transaction = session->transaction.state == TRANSACTION_RUNNING;
    size_t most_bytes = most_command_bytes(session);
    const char *paused_at = NULL;
    enum quota_status status = QUOTA_OK;
    struct quota_error err;
    size_t done = 0;

    while (done < input.length && paused_at == NULL && !session->channel.is_ending) {
        status = resp_read_command(text_after(input, done), most_bytes, command, &err);
        if (status != QUOTA_OK || command->size == 0)
            break;
        struct text as_sent = {input.bytes + done, command->size};
        done += command->size;
        session->channel.owes_input = false;
        if (is_check_to_gather(session, command)) {
            paused_at = gather(session, as_sent.bytes);
        } else if (command->count > 0 && (paused_at = decide(session)) == NULL) {
            resp_run_command(session, as_sent, command);
            most_bytes = most_command_bytes(session);
            if (!is_transaction && session->transaction.state == TRANSACTION_RUNNING)
                break;
        }
    }
    if (paused_at == NULL)
        paused_at = decide(session);
    if (paused_at != NULL)
        return (size_t)(paused_at - input.bytes);
    if (status != QUOTA_OK)
        end_with_error(session, status, &err);
    return done;
}

static void run_transaction(struct resp_session *session)
{
    struct resp_transaction *transaction = &session->transaction;
    struct text queued = {transaction->queued.bytes, transaction->queued.length};

    transaction->bytes_run += run_commands(session, text_after(queued, transaction->bytes_run));
    if (!session->channel.is_paused)
        resp_end_transaction(session);
}

static size_t serve(struct channel *channel, struct text input, struct buffer *out)
{
    struct resp_session *session = (struct resp_session *)channel;
    const struct resp_transaction *transaction = &session->transaction;
    size_t done = 0;

    if (session->progress.lacks_lease)
        return 0;
    session->writer.out = out;
    channel->is_paused = false;
    do {
        if (transaction->state == TRANSACTION_RUNNING)
            run_transaction(session);
        if (!channel->is_paused)
            done += run_commands(session, text_after(input, done));
    } while (transaction->state == TRANSACTION_RUNNING && !channel->is_paused);

    if (!channel->is_paused) {
        session->progress.wait = (struct lease_wait){0};
        session->started_ns = 0;
        channel->owes_input |= transaction->state != TRANSACTION_NONE;
    }
    channel->is_busy = channel->is_paused;
    return done;
}

/* A pool may open connections long before it uses them, unless it has a token to show. */
static bool open_session(struct channel *channel)
{
    ((struct resp_session *)channel)->writer.version = 2;
    channel->owes_input = channel->loop->server_context->options->tokens != NULL;
    return true;
}

static void close_session(struct channel *channel)
{
    struct resp_session *session = (struct resp_session *)channel;

    if (session->progress.lacks_lease)
        check_waits_remove(&channel->loop->lease_waits, &session->progress);
    resp_end_transaction(session);
}

static enum quota_status open_frontend(struct frontend *base, struct quota_error *err)
{
    static const struct channel_type type = {.size = sizeof(struct resp_session),
                                             .open = open_session,
                                             .serve = serve,
                                             .close = close_session};
    struct resp_frontend *frontend = (struct resp_frontend *)base;
    const struct host *host = &base->loop->server_context->host;

    frontend->check_route = routes_find(host, "POST", text_of("/v1/check"));
    frontend->settle_route = routes_find(host, "POST", text_of("/v1/settle"));
    frontend->signal_route = routes_find(host, "PUT", text_of("/v1/signals/NAME"));
    return channel_frontend_open(base, &type, err);
}

/* Clients know these first words from Redis, and take them for a failure to connect. */
static void turn_away(int fd, const char *why)
{
    struct buffer out = {0};
    buffer_printf(&out, "-ERR max number of clients reached: %s\r\n", why);
    (void)send(fd, out.bytes, out.length, MSG_NOSIGNAL);
    buffer_clear(&out);
}

const struct frontend_type resp_frontend_type = {
    .size = sizeof(struct resp_frontend),
    .open = open_frontend,
    .close = channel_frontend_close,
    .turn_away = turn_away,
    CHANNEL_FRONTEND_PARTS,
};
