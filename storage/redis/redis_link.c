#include "storage/redis/redis_link.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "quota/base/instant.h"
#include "storage/redis/redis_lookup.h"

#define RECONNECT_NS (200 * NS_PER_MS)
/* A quiet link is pinged, so that it is known to be dead before a check depends on it. */
#define PING_NS (500 * NS_PER_MS)

bool redis_reply_is_error(const redisReply *reply, const char *code)
{
    return reply->type == REDIS_REPLY_ERROR && text_starts_with(text_of(reply->str), code);
}

static bool is_connected(const struct redis_link *link)
{
    return redis_stream_is_open(&link->stream);
}

static void disconnect(struct redis_link *link)
{
    redis_stream_close(&link->stream);
    link->is_ready = false;
    breaker_trip(&link->breaker, link->now_ns + RECONNECT_NS);
    while (!list_is_empty(&link->commands)) {
        struct redis_command *command =
            OWNER_OF(list_pop_first(&link->commands), struct redis_command, queue);
        command->done(command, link, NULL);
    }
}

void redis_link_fail(struct redis_link *link, const char *why)
{
    quota_describe(&link->failure, "%s:%d: %s", link->address.host, link->address.port, why);
    disconnect(link);
    link->terms->changed(link->terms->context, link);
}

/* An error can quote the command, and so the password. It is shown only up to its first quotation
 * mark. A sentinel may need no password, and if it does, its next reply says so. */
static void on_login(struct redis_command *command, struct redis_link *link,
                     const redisReply *reply)
{
    (void)command;
    if (reply == NULL || reply->type != REDIS_REPLY_ERROR || link->terms->is_sentinel)
        return;
    char said[160];
    (void)snprintf(said, sizeof said, "%.*s", (int)strcspn(reply->str, "'`\""), reply->str);
    if (redis_reply_is_error(reply, "WRONGPASS"))
        redis_link_fail(link, "it does not take this user and password");
    else if (strstr(said, link->terms->login->password) == NULL)
        redis_link_fail(link, said);
    else
        redis_link_fail(link, "it answers AUTH with an error that is not safe to show");
}

static void on_select(struct redis_command *command, struct redis_link *link,
                      const redisReply *reply)
{
    (void)command;
    if (reply != NULL && reply->type == REDIS_REPLY_ERROR)
        redis_link_fail(link, reply->str);
}

static void on_cluster(struct redis_command *command, struct redis_link *link,
                       const redisReply *reply)
{
    (void)command;
    link->is_in_cluster = reply != NULL && reply->type != REDIS_REPLY_ERROR;
}

/* An error is no fault here: an ACL may well forbid ROLE. A replica in a Cluster still redirects.
 */
static void on_role(struct redis_command *command, struct redis_link *link, const redisReply *reply)
{
    (void)command;
    if (reply != NULL && !link->is_in_cluster && reply->type == REDIS_REPLY_ARRAY &&
        reply->elements > 0 && reply->element[0]->type == REDIS_REPLY_STRING &&
        strcmp(reply->element[0]->str, "slave") == 0)
        redis_link_fail(link, "it is a replica");
}

static void on_ping(struct redis_command *command, struct redis_link *link, const redisReply *reply)
{
    (void)command;
    if (reply == NULL)
        return;
    if (reply->type == REDIS_REPLY_ERROR) {
        redis_link_fail(link, reply->str);
    } else if (!link->is_ready) {
        link->is_ready = true;
        breaker_pass_trial(&link->breaker);
        link->terms->changed(link->terms->context, link);
    }
}

struct redis_link *redis_link_create(const struct redis_address *address,
                                     const struct redis_link_terms *terms)
{
    struct redis_link *link = malloc(sizeof *link);
    if (link == NULL)
        return NULL;
    *link = (struct redis_link){.address = *address,
                                .terms = terms,
                                .lookup_fd = -1,
                                .login.done = on_login,
                                .select.done = on_select,
                                .cluster.done = on_cluster,
                                .role.done = on_role,
                                .ping.done = on_ping};
    list_init(&link->commands);
    return link;
}

void redis_link_destroy(struct redis_link *link)
{
    if (link == NULL)
        return;
    disconnect(link);
    if (link->lookup_fd >= 0)
        (void)close(link->lookup_fd);
    free(link);
}

bool redis_link_is_usable(const struct redis_link *link)
{
    return breaker_state(&link->breaker, link->now_ns) == BREAKER_CLOSED;
}

bool redis_link_send(struct redis_link *link, struct redis_command *command, size_t count,
                     const char *const *words)
{
    if (!redis_stream_queue(&link->stream, count, words))
        return false;
    if (list_is_empty(&link->commands))
        link->heard_ns = INT64_MAX;
    list_init(&command->queue);
    list_move_last(&link->commands, &command->queue);
    return true;
}

static bool ping(struct redis_link *link)
{
    return redis_link_send(link, &link->ping, 1, (const char *[]){"PING"});
}

static bool greet(struct redis_link *link)
{
    const struct redis_link_terms *terms = link->terms;
    const struct redis_login *login = terms->login;
    bool has_user = login->user[0] != '\0';
    const char *auth[] = {"AUTH", has_user ? login->user : login->password, login->password};
    char database[16];

    (void)snprintf(database, sizeof database, "%" PRIu32, terms->database);
    return (login->password[0] == '\0' ||
            redis_link_send(link, &link->login, has_user ? 3 : 2, auth)) &&
           (terms->database == 0 ||
            redis_link_send(link, &link->select, 2, (const char *[]){"SELECT", database})) &&
           redis_link_send(link, &link->cluster, 2, (const char *[]){"CLUSTER", "MYID"}) &&
           redis_link_send(link, &link->role, 1, (const char *[]){"ROLE"}) && ping(link);
}

static void connect_to(struct redis_link *link, const char *numeric_host)
{
    if (!redis_link_is_usable(link))
        breaker_start_trial(&link->breaker, INT64_MAX);
    struct quota_error err;
    if (redis_stream_open(&link->stream, numeric_host, &link->address, link->terms->url,
                          link->terms->credentials, &err) != QUOTA_OK)
        redis_link_fail(link, err.message);
    else if (!greet(link))
        redis_link_fail(link, "no memory to connect");
}

static void start_connecting(struct redis_link *link)
{
    const char *host = link->address.host;

    if (redis_address_is_numeric(&link->address)) {
        connect_to(link, host);
        return;
    }
    link->heard_ns = link->now_ns;
    link->lookup_fd = redis_lookup_start(host);
    if (link->lookup_fd < 0)
        redis_link_fail(link, "no thread or descriptor is left to look its name up");
}

/* A look-up that is late fails the link, so that calls stop waiting for it. It goes on nonetheless:
 * starting others would only pile up threads, and a name server that is always slow must do. */
static void await_address(struct redis_link *link, bool has_ended)
{
    if (has_ended) {
        char outcome[REDIS_URL_PART_SIZE];
        bool is_found = redis_lookup_finish(link->lookup_fd, outcome);
        link->lookup_fd = -1;
        if (is_found)
            connect_to(link, outcome);
        else
            redis_link_fail(link, outcome);
    } else if (link->now_ns - link->heard_ns >= link->terms->timeout_ns) {
        link->heard_ns = link->now_ns;
        redis_link_fail(link, "the name server does not answer");
    }
}

/* A server that hangs up may first have said why, which tells more than a broken pipe does. */
static void write_output(struct redis_link *link)
{
    struct quota_error err;
    if (redis_stream_write(&link->stream, &err) == QUOTA_OK)
        return;
    if (link->stream.tls.is_established)
        (void)redis_stream_read(&link->stream, &err);
    redis_link_fail(link, err.message);
}

static int64_t due_ns(const struct redis_link *link)
{
    if (link->lookup_fd >= 0)
        return link->heard_ns + link->terms->timeout_ns;
    if (!is_connected(link))
        return link->breaker.until_ns;
    return link->heard_ns + (list_is_empty(&link->commands) ? PING_NS : link->terms->timeout_ns);
}

int64_t redis_link_prepare(struct redis_link *link, int64_t now_ns, struct pollfd *polled)
{
    link->now_ns = now_ns;
    if (!is_connected(link) && link->lookup_fd < 0 &&
        breaker_state(&link->breaker, now_ns) != BREAKER_OPEN)
        start_connecting(link);
    else if (link->is_ready && list_is_empty(&link->commands) && now_ns >= due_ns(link) &&
             !ping(link))
        redis_link_fail(link, "no memory for a command");
    /* Silence counts from now for a command that ended a quiet time. */
    if (link->heard_ns > now_ns)
        link->heard_ns = now_ns;
    if (link->is_ready && redis_stream_must_write(&link->stream))
        write_output(link);

    *polled = (struct pollfd){
        .fd = is_connected(link) ? link->stream.connection->fd : link->lookup_fd,
        .events = redis_stream_must_write(&link->stream) ? POLLIN | POLLOUT : POLLIN};
    return due_ns(link);
}

/* A server that is full, or in protected mode, says so before it reads any command, and hangs up.
 */
static bool is_turned_away(const redisReply *reply)
{
    return redis_reply_is_error(reply, "ERR max number of clients") ||
           redis_reply_is_error(reply, "DENIED ");
}

static void read_replies(struct redis_link *link)
{
    struct quota_error err;
    bool was_shaking_hands = redis_stream_is_shaking_hands(&link->stream);
    enum quota_status status = redis_stream_read(&link->stream, &err);

    /* The handshake's round trips do not count against the time for the greeting. */
    if (was_shaking_hands && !redis_stream_is_shaking_hands(&link->stream))
        link->heard_ns = link->now_ns;
    while (status == QUOTA_OK && is_connected(link)) {
        redisReply *reply = NULL;
        status = redis_stream_take_reply(&link->stream, &reply, &err);
        if (reply == NULL)
            break;
        link->heard_ns = link->now_ns;
        if (is_turned_away(reply)) {
            redis_link_fail(link, reply->str);
        } else if (list_is_empty(&link->commands)) {
            redis_link_fail(link, "it sent a reply to nothing");
        } else {
            struct redis_command *first =
                OWNER_OF(list_pop_first(&link->commands), struct redis_command, queue);
            first->done(first, link, reply);
        }
        freeReplyObject(reply);
    }
    if (status != QUOTA_OK && is_connected(link))
        redis_link_fail(link, err.message);
}

void redis_link_serve(struct redis_link *link, int64_t now_ns, const struct pollfd *polled)
{
    link->now_ns = now_ns;
    if (link->lookup_fd >= 0) {
        await_address(link, polled->revents != 0);
        return;
    }
    if (is_connected(link) && (polled->revents & ~POLLOUT) != 0)
        read_replies(link);
    if (is_connected(link) && (polled->revents & POLLOUT) != 0)
        write_output(link);
    if (is_connected(link) && !list_is_empty(&link->commands) &&
        now_ns - link->heard_ns >= link->terms->timeout_ns)
        redis_link_fail(
            link, redis_stream_is_shaking_hands(&link->stream)
                      ? "it does not answer the TLS handshake; is it up, and is that its TLS port?"
                      : "it does not answer");
}
