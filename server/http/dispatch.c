#include "server/http/dispatch.h"

#include <assert.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "api/cluster/node_query.h"
#include "api/core/metrics.h"
#include "api/core/problem.h"
#include "api/json/parser.h"
#include "server/cluster/cluster.h"
#include "server/http/delay.h"
#include "server/os/system.h"
#include "storage/quotas/store.h"

/* A read that has been open for this long is checked for a client that has gone, this often. */
#define CLIENT_PATIENCE_MS 250
#define CLIENT_LOOK_MS 10

struct client_watch {
    const struct connection *connection;
    int64_t look_at_ms;
    bool is_probed, is_gone;
};

static void run_route(struct connection *connection, struct store *store, int64_t steady_ns)
{
    struct exchange *exchange = &connection->exchange;
    exchange->started_ns = steady_ns;
    exchange->request.store = store;
    exchange->request.now_ns = clock_at_ns(&connection->server_context->clock, steady_ns);
    exchange->request.instant_ms =
        clock_instant_ms(&connection->server_context->clock, exchange->request.now_ns);
    if (!cluster_fence_off(connection->server_context->cluster, exchange->route, &exchange->request,
                           &connection->reply))
        routes_run(exchange->route, &exchange->request, &connection->reply);
    parser_tidy();
    exchange->is_answered = true;
}

static void time_check(const struct connection *connection)
{
    const struct exchange *exchange = &connection->exchange;
    if (route_has(exchange->route, ROUTE_TIMED))
        metrics_time_check(connection->server_context->host.metrics,
                           clock_steady_ns() - exchange->started_ns);
}

/* The body may lie in libmicrohttpd's buffer. With no room for a copy, the request cannot wait. */
static void prepare_to_wait(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;
    struct text body = exchange->request.body;

    if (exchange->body.length > 0 || body.length == 0 ||
        body_append(&exchange->body, body, body.length, &connection->server_context->body_budget)) {
        exchange->request.body.bytes = body.length > 0 ? exchange->body.bytes : "";
        exchange->is_answered = false;
        return;
    }
    exchange->parked.continuation.checks.wait.is_out_of_time = true;
    routes_resume(exchange->route, &exchange->request, &connection->reply);
    time_check(connection);
}

void dispatch_inline(struct connection *connection, struct text body)
{
    struct exchange *exchange = &connection->exchange;

    exchange->parked.continuation = (struct continuation){0};
    exchange->request.continuation = &exchange->parked.continuation;
    exchange->request.body = body;
    run_route(connection, NULL, clock_steady_ns());
    if (exchange->parked.continuation.checks.lacks_lease)
        prepare_to_wait(connection);
    else
        time_check(connection);
    if (exchange->parked.continuation.delay_ms > 0)
        exchange->is_answered = false;
}

static void retry(struct check_progress *progress)
{
    struct connection *connection =
        OWNER_OF(progress, struct connection, exchange.parked.continuation.checks);
    struct exchange *exchange = &connection->exchange;

    assert(thread_is_current(&connection->loop->thread));
    exchange->request.now_ns = clock_now_ns(&connection->server_context->clock);
    routes_resume(exchange->route, &exchange->request, &connection->reply);
    parser_tidy();
    if (progress->lacks_lease)
        return;
    time_check(connection);
    if (exchange->parked.continuation.delay_ms > 0) {
        delay_reply(connection);
        return;
    }
    exchange->is_answered = true;
    connection_post(connection);
}

void dispatch_to_wait(struct connection *connection)
{
    struct exchange *exchange = &connection->exchange;

    connection_suspend(connection);
    if (exchange->parked.continuation.delay_ms > 0)
        delay_reply(connection);
    else
        event_loop_await_lease(connection->loop, &exchange->parked.continuation.checks,
                               exchange->started_ns, retry);
}

static int64_t revision_in_force(const struct host *host)
{
    struct reload_state state;
    host->reload_state(host->context, &state);
    return state.revision;
}

/* The query stays out of the log: someone may have put a secret in it. */
static void log_outcome(const struct connection *connection, int64_t elapsed_ns)
{
    const struct exchange *exchange = &connection->exchange;
    const struct reply *reply = &connection->reply;

    log_write(EVENT_request, "%s %.*s by %s: %d in %" PRId64 " ms", exchange->method,
              TEXT_SHOWN(exchange->request.path), exchange->caller.name, reply->status,
              elapsed_ns / NS_PER_MS);
    if (reply->status < MHD_HTTP_INTERNAL_SERVER_ERROR)
        return;
    json_t *problem = parser_load(buffer_text(&reply->body), 0, NULL);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    log_write(EVENT_request_failed, "%s %s: %s", exchange->route->method, exchange->route->pattern,
              detail == NULL ? "no memory" : detail);
    json_decref(problem);
}

static void resume_parked(void *context)
{
    struct connection *connection = context;
    node_query_destroy(connection->exchange.parked.continuation.node_query);
    connection_post(connection);
}

/* Over TCP a client that has gone looks like one that has only closed its sending half and still
 * waits. One urgent byte tells them apart: the first answers with a reset, and the second never
 * reads it, since it is outside the stream. That holds under TLS and for any version of HTTP. */
static bool has_client_gone(void *context)
{
    struct client_watch *watch = context;
    struct pollfd polled = {.fd = watch->connection->fd, .events = POLLRDHUP};
    int64_t now_ms = clock_steady_ms();

    if (watch->is_gone || now_ms < watch->look_at_ms)
        return watch->is_gone;
    watch->look_at_ms = now_ms + CLIENT_LOOK_MS;
    if (poll(&polled, 1, 0) == 1 && !watch->is_probed && !watch->connection->is_unix) {
        watch->is_probed = true;
        (void)send(polled.fd, "\n", 1, MSG_OOB | MSG_NOSIGNAL | MSG_DONTWAIT);
        (void)poll(&polled, 1, 0);
    }
    watch->is_gone = (polled.revents & (POLLHUP | POLLERR)) != 0;
    return watch->is_gone;
}

/* A write is not watched: once it has arrived whole, it is made whether or not its client waits. */
static void run_read(struct connection *connection, struct store *store, int64_t steady_ns)
{
    struct exchange *exchange = &connection->exchange;
    struct client_watch watch = {connection,
                                 .look_at_ms = exchange->job.queued_ms + CLIENT_PATIENCE_MS};

    store_stop_when(store, has_client_gone, &watch);
    if (!has_client_gone(&watch))
        run_route(connection, store, steady_ns);
    store_stop_when(store, NULL, NULL);
    if (!watch.is_gone)
        return;
    problem_reply(&connection->reply, PROBLEM_TIMEOUT, "the client has gone");
    exchange->parked.continuation.checks.lacks_lease = false;
    connection_count(connection, METRIC_abandoned_reads_total);
}

static bool run_job(void *context, struct store *store)
{
    struct connection *connection = context;
    struct exchange *exchange = &connection->exchange;
    const struct host *host = &connection->server_context->host;
    int64_t revision_before = revision_in_force(host);
    int64_t started_ns = clock_steady_ns();
    char peer[INET6_ADDRSTRLEN] = "";

    assert(!thread_is_current(&connection->loop->thread));
    if (exchange->route->role == ROLE_NODE)
        system_peer_address(connection->fd, peer);
    exchange->parked = (struct parked){.route = exchange->route,
                                       .request = &exchange->request,
                                       .reply = &connection->reply,
                                       .resume = resume_parked,
                                       .context = connection};
    exchange->request.peer = peer;
    exchange->request.continuation = &exchange->parked.continuation;
    if (exchange->route->lane == LANE_WRITER)
        run_route(connection, store, started_ns);
    else
        run_read(connection, store, started_ns);
    exchange->request.peer = NULL;
    log_outcome(connection, clock_steady_ns() - started_ns);
    int64_t revision = revision_in_force(host);
    if (exchange->route->lane == LANE_WRITER && revision != revision_before)
        log_write(EVENT_changed, "%s %.*s by %s: revision %" PRId64 " is in force",
                  exchange->method, TEXT_SHOWN(exchange->request.path), exchange->caller.name,
                  revision);

    bool went_well = connection->reply.status != MHD_HTTP_SERVICE_UNAVAILABLE;
    exchange->request.store = NULL;
    /* A request that lacks a lease goes back unanswered, to wait on its own network thread. */
    exchange->is_answered = !exchange->parked.continuation.checks.lacks_lease;
    if (!exchange->is_answered)
        connection_post(connection);
    else
        cluster_finish(connection->server_context->cluster, &exchange->parked);
    return went_well;
}

static void refuse_as_busy(struct connection *connection, const char *why)
{
    problem_reply(&connection->reply, PROBLEM_BUSY, "the request was not tried, since %s", why);
    connection->exchange.is_answered = true;
    connection_count(connection, METRIC_refused_requests_total);
    log_write(EVENT_overloaded, "a request was not tried, since %s", why);
}

static void abandon_job(void *context, const char *why)
{
    refuse_as_busy(context, why);
    connection_post(context);
}

bool dispatch_to_lane(struct connection *connection, struct text body)
{
    struct exchange *exchange = &connection->exchange;
    exchange->request.body = body;
    for (size_t i = 0; i < HEADER_COUNT; i++)
        exchange->request.headers[i] =
            MHD_lookup_connection_value(connection->http, MHD_HEADER_KIND, request_header_names[i]);

    exchange->job = (struct job){.run = run_job, .abandon = abandon_job, .context = connection};
    if (!lanes_submit(connection->server_context->lanes, exchange->route->lane, &exchange->job)) {
        refuse_as_busy(connection, "too many others are waiting for the database");
        return false;
    }
    connection_suspend(connection);
    return true;
}
