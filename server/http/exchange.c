#include "server/http/exchange.h"

#include <sys/socket.h>

#include "api/core/problem.h"
#include "server/cluster/cluster.h"
#include "server/http/access.h"
#include "server/http/dispatch.h"
#include "server/http/response.h"

/* A refused request's body is read and discarded up to this size, which keeps its connection. */
#define MAX_DISCARDED_BYTES 16384

/* The refusal goes past libmicrohttpd, which may have no room left to write it. */
static void refuse_head(struct connection *connection, enum problem problem, const char *what)
{
    problem_reply(&connection->reply, problem, "%s may take at most %zu KiB", what,
                  HEAD_MAX_BYTES / 1024);
    connection_count(connection, METRIC_refused_requests_total);
    connection->should_linger = true;
    response_interrupt(connection);
}

void *exchange_begin(void *context, const char *target, struct MHD_Connection *http)
{
    struct connection *connection =
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct exchange *exchange = &connection->exchange;

    (void)context;
    if (connection->phase == PHASE_CUT_OFF)
        return connection;
    /* If the client was known to owe this request, its time has been running since then. */
    connection->has_new_wait |= !connection->owes_request;
    connection->phase = PHASE_HEADERS;
    exchange->is_answered = false;

    if (target != NULL && head_url_pool_bytes(target) > HEAD_MAX_BYTES) {
        refuse_head(connection, PROBLEM_LONG_URL, "a URL");
        (void)shutdown(connection->fd, SHUT_RDWR); /* the rest of the head may never come */
        return connection;
    }
    /* libmicrohttpd is about to take the query apart, in place. */
    const char *query = target == NULL ? NULL : strchr(target, '?');
    if (query != NULL)
        buffer_put(&exchange->query, query + 1);
    return connection;
}

static void refuse_as_too_large(struct connection *connection)
{
    problem_reply(&connection->reply, PROBLEM_TOO_LARGE,
                  "the body is too large: this route takes at most %zu MiB",
                  connection->exchange.route->max_body >> 20);
    connection_count(connection, METRIC_refused_requests_total);
}

static void refuse_for_memory(struct connection *connection)
{
    problem_reply(&connection->reply, PROBLEM_BUSY,
                  "the bodies of open requests fill the memory that --max-body-mib allows");
    connection_count(connection, METRIC_refused_requests_total);
    log_write(EVENT_overloaded, "requests are refused, since their bodies fill --max-body-mib");
}

/* Decides all that the headers can. Returns false if it has written a refusal. */
static bool accept_head(struct connection *connection, const struct head *head)
{
    struct exchange *exchange = &connection->exchange;
    const struct host *host = &connection->server_context->host;

    exchange->route = routes_find(host, exchange->method, exchange->request.path);
    if (exchange->route == NULL) {
        routes_refuse(host, exchange->method, exchange->request.path, &connection->reply);
        return false;
    }
    if (!access_admit(connection, head))
        return false;
    if (head->length > exchange->route->max_body) {
        refuse_as_too_large(connection);
        return false;
    }
    if (exchange->query.failed) {
        problem_reply(&connection->reply, PROBLEM_NOMEM, "no memory for the query");
        return false;
    }
    if (connection->server_context->membership.is_follower &&
        cluster_turn_away(connection->server_context->cluster, exchange->route, &exchange->request,
                          &connection->reply))
        return false;
    exchange->most_bytes = head->is_chunked ? exchange->route->max_body : head->length;
    return true;
}

/* A reply that is queued before the last call closes the connection, so only those that cannot
 * wait are queued here. */
static enum MHD_Result take_head(struct connection *connection, const char *method,
                                 const char *target)
{
    struct exchange *exchange = &connection->exchange;
    struct head head;
    struct quota_error err;
    enum quota_status status = head_read(connection->http, target, &head, &err);

    connection_enter(connection, PHASE_BODY);
    exchange->method = method;
    exchange->request = (struct request){.host = &connection->server_context->host,
                                         .actor = exchange->caller.name,
                                         .find_header = head_find_header,
                                         .connection = connection->http,
                                         .path = head.path,
                                         .raw_query = buffer_text(&exchange->query)};

    if (head.pool_bytes > HEAD_MAX_BYTES) {
        refuse_head(connection, PROBLEM_LARGE_HEAD, "a request's line and headers");
        return MHD_NO;
    }
    if (status != QUOTA_OK)
        problem_from_status(&connection->reply, status, &err);
    else if (accept_head(connection, &head))
        return MHD_YES;

    exchange->is_answered = true;
    if (status == QUOTA_OK && !head.is_chunked && !head.expects_continue &&
        head.length <= MAX_DISCARDED_BYTES)
        return MHD_YES;
    connection->should_linger = true;
    return response_queue(connection);
}

static enum MHD_Result take_piece(struct connection *connection, struct text piece)
{
    struct exchange *exchange = &connection->exchange;
    bool is_first = connection->wait_bytes == 0;

    connection->wait_bytes += piece.length;
    if (exchange->is_answered)
        return MHD_YES;
    if (connection->wait_bytes > exchange->most_bytes) {
        refuse_as_too_large(connection);
    } else if (is_first && piece.length == exchange->most_bytes &&
               exchange->route->lane == LANE_INLINE) {
        /* The usual check: it is decided where it lies, in libmicrohttpd's buffer. */
        dispatch_inline(connection, piece);
        return MHD_YES;
    } else if (body_append(&exchange->body, piece, exchange->most_bytes,
                           &connection->server_context->body_budget)) {
        return MHD_YES;
    } else {
        refuse_for_memory(connection);
    }
    connection->should_linger = true;
    response_interrupt(connection);
    return MHD_NO;
}

static enum MHD_Result answer(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    struct text body = {exchange->body.length > 0 ? exchange->body.bytes : "",
                        exchange->body.length};

    if (exchange->is_answered)
        return response_queue(connection);
    /* A request that has a continuation was begun already, and lacks a lease or has a delay. */
    if (exchange->route->lane == LANE_INLINE && exchange->request.continuation == NULL) {
        dispatch_inline(connection, body);
        if (exchange->is_answered)
            return response_queue(connection);
    }
    /* Suspended now, the connection would read on resuming, and drop the reply if the client had
     * closed its sending half. After one call without a reply, it waits for nothing but us. */
    if (connection->phase == PHASE_BODY) {
        connection_enter(connection, PHASE_COMPLETE);
        return MHD_YES;
    }
    if (exchange->request.continuation != NULL) {
        dispatch_to_wait(connection);
        return MHD_YES;
    }
    return dispatch_to_lane(connection, body) ? MHD_YES : response_queue(connection);
}

enum MHD_Result exchange_advance(void *context, struct MHD_Connection *http, const char *path,
                                 const char *method, const char *version, const char *piece,
                                 size_t *piece_length, void **state)
{
    struct connection *connection = *state;
    size_t length = *piece_length;

    (void)context;
    (void)http;
    (void)version;
    *piece_length = 0;
    if (connection->phase == PHASE_CUT_OFF)
        return MHD_NO;
    if (connection->phase == PHASE_HEADERS)
        return take_head(connection, method, path);
    return length > 0 ? take_piece(connection, (struct text){piece, length}) : answer(connection);
}

void exchange_end(void *context, struct MHD_Connection *http, void **state,
                  enum MHD_RequestTerminationCode why)
{
    struct connection *connection = *state;
    struct exchange *exchange = &connection->exchange;

    (void)context;
    (void)http;
    /* libmicrohttpd may have refused it by itself, as it does for headers that are too long. */
    if (why == MHD_REQUEST_TERMINATED_WITH_ERROR && connection->phase != PHASE_CUT_OFF)
        connection->should_linger = true;
    if (exchange->body.bytes != NULL)
        body_clear(&exchange->body, &connection->server_context->body_budget);
    if (exchange->query.bytes != NULL || exchange->query.failed)
        buffer_clear(&exchange->query);
    shared_ref_release(exchange->tokens);
    exchange->tokens = NULL;
    response_end(connection);
    connection->owes_request = false;
    connection_enter(connection, PHASE_QUIET);
}
