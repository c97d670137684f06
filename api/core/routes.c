#include "api/core/routes.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/check/forward_auth.h"
#include "api/cluster/node_message.h"
#include "api/cluster/node_query.h"
#include "api/cluster/node_query_history.h"
#include "api/core/continuation.h"
#include "api/core/handlers.h"
#include "api/core/metrics.h"
#include "api/core/problem.h"
#include "api/core/query.h"
#include "api/json/input.h"

#define BODY ROUTE_MAX_BODY
#define WRITE (ROUTE_PRIMARY_ONLY | ROUTE_FENCED)
#define TOP_QUERY "by type window order rates limit nodes"
#define EXPLAIN_QUERY                                                                         \
    "user group table namespace server reads writes scans read_bytes write_bytes handler_ms " \
    "region atomic background mode hold ttl_ms nodes"
#define HISTORY_QUERY "by name from to step format page_size after nodes"
#define REFUSALS_QUERY "user from to page_size after nodes"
#define USAGE_QUERY \
    "user group table namespace server name regex used_percent page_size after nodes"

/* The search is in order, so the busiest come first. */
/* clang-format off */
const struct route routes_table[] = {
    {"POST",   "/v1/check",            ROLE_CALLER, LANE_INLINE,
     BODY, NULL, handle_check, ROUTE_NEEDS_QUOTAS | ROUTE_TIMED, SCOPED_NARROWED},
    {"GET",    "/v1/auth",             ROLE_CALLER, LANE_INLINE, BODY, FORWARD_AUTH_QUERY,
     handle_auth, ROUTE_NEEDS_QUOTAS | ROUTE_TIMED | ROUTE_SUBREQUEST, SCOPED_NARROWED},
    {"POST",   "/v1/settle",           ROLE_CALLER, LANE_INLINE,
     BODY, NULL, handle_settle, 0, SCOPED_NARROWED},
    {"PUT",    "/v1/signals/{name}",   ROLE_CALLER, LANE_INLINE,
     BODY, NULL, handle_put_signal, 0, SCOPED_NARROWED},
    {"GET",    "/v1/signals",          ROLE_READER, LANE_READER,
     BODY, "", handle_get_signals, 0, SCOPED_REFUSED},
    {"GET",    "/v1/explain",          ROLE_READER, LANE_READER,
     BODY, EXPLAIN_QUERY, handle_explain, 0, SCOPED_NARROWED},
    {"GET",    "/v1/top",              ROLE_READER, LANE_READER,
     BODY, TOP_QUERY, handle_top, 0, SCOPED_NARROWED},
    {"GET",    "/v1/history",          ROLE_READER, LANE_READER,
     BODY, HISTORY_QUERY, handle_history, 0, SCOPED_NARROWED},
    {"GET",    "/v1/refusals",         ROLE_READER, LANE_READER,
     BODY, REFUSALS_QUERY, handle_refusals, 0, SCOPED_NARROWED},
    {"GET",    "/v1/suggest",          ROLE_READER, LANE_READER,
     BODY, "subject window", handle_suggest, 0, SCOPED_NARROWED},
    {"GET",    "/metrics",             ROLE_READER, LANE_MONITOR,
     BODY, "", handle_metrics, 0, SCOPED_REFUSED},
    {"GET",    "/v1/quotas",           ROLE_READER, LANE_READER,
     BODY, "user group table namespace server name plan only_plans regex page_size after",
     handle_list_quotas, 0, SCOPED_NARROWED},
    {"GET",    "/v1/quotas/{subject}", ROLE_READER, LANE_READER,
     BODY, "path", handle_get_quota, 0, SCOPED_SUBJECT},
    {"PUT",    "/v1/quotas/{subject}", ROLE_ADMIN,  LANE_WRITER,
     BODY, "dry_run impact wait path", handle_put_quota, WRITE, SCOPED_SUBJECT},
    {"PATCH",  "/v1/quotas/{subject}", ROLE_ADMIN,  LANE_WRITER,
     BODY, "dry_run impact wait path", handle_patch_quota, WRITE, SCOPED_SUBJECT},
    {"DELETE", "/v1/quotas/{subject}", ROLE_ADMIN,  LANE_WRITER,
     BODY, "cascade dry_run impact wait path", handle_delete_quota, WRITE, SCOPED_SUBJECT},
    {"GET",    "/v1/usage",            ROLE_READER, LANE_READER,
     BODY, USAGE_QUERY, handle_get_usage, 0, SCOPED_NARROWED},
    {"DELETE", "/v1/usage/{subject}",  ROLE_ADMIN,  LANE_WRITER,
     BODY, "dry_run wait path", handle_delete_usage, WRITE, SCOPED_SUBJECT},
    {"GET",    "/v1/settings",         ROLE_READER, LANE_READER,
     BODY, "", handle_get_settings, 0, SCOPED_REFUSED},
    {"PATCH",  "/v1/settings",         ROLE_ADMIN,  LANE_WRITER,
     BODY, "dry_run wait", handle_patch_settings, WRITE, SCOPED_REFUSED},
    {"GET",    "/v1/audit",            ROLE_READER, LANE_READER,
     BODY, "subject beneath name actor since until order summary page_size after", handle_audit,
     0, SCOPED_NARROWED},
    {"GET",    "/v1/audit/verify",     ROLE_READER, LANE_READER,
     BODY, "head", handle_audit_verify, 0, SCOPED_REFUSED},
    {"POST",   "/v1/revert",           ROLE_ADMIN,  LANE_WRITER,
     BODY, "dry_run impact wait", handle_revert, WRITE, SCOPED_NARROWED},
    {"POST",   "/v1/import",           ROLE_ADMIN,  LANE_WRITER,
     ROUTE_MAX_IMPORT, "prune overrides dry_run impact wait", handle_import, WRITE, SCOPED_NARROWED},
    {"GET",    "/v1/export",           ROLE_READER, LANE_READER,
     BODY, "format at revision", handle_export, ROUTE_NEEDS_QUOTAS, SCOPED_NARROWED},
    {"GET",    "/v1/whoami",           ROLE_ANY,    LANE_MONITOR,
     BODY, "", handle_whoami, 0, SCOPED_OPEN},
    {"GET",    "/v1/status",           ROLE_READER, LANE_MONITOR,
     BODY, "", handle_status, 0, SCOPED_REFUSED},
    {"GET",    "/v1/nodes",            ROLE_READER, LANE_MONITOR,
     BODY, "", handle_list_nodes, ROUTE_PRIMARY_ONLY, SCOPED_REFUSED},
    /* Giving up on a node is one of the ways out of a fence, so it is not fenced. */
    {"DELETE", "/v1/nodes/{id}",       ROLE_ADMIN,  LANE_WRITER,
     BODY, "dry_run wait", handle_delete_node, ROUTE_PRIMARY_ONLY, SCOPED_REFUSED},
    {"GET",    "/v1/deletions",        ROLE_READER, LANE_READER,
     BODY, "page_size after", handle_list_deletions, ROUTE_PRIMARY_ONLY, SCOPED_REFUSED},
    {"PUT",    NODE_JOIN_PATH,         ROLE_NODE,   LANE_WRITER,
     BODY, "", handle_join, 0, SCOPED_REFUSED},
    {"PUT",    NODE_PUSH_PATH,         ROLE_NODE,   LANE_WRITER,
     ROUTE_MAX_IMPORT, "", handle_push, 0, SCOPED_REFUSED},
    {"GET",    NODE_QUERY_TOP_PATH,    ROLE_NODE,   LANE_READER,
     BODY, TOP_QUERY " scope", handle_top_part, 0, SCOPED_REFUSED},
    {"GET",    NODE_QUERY_USAGE_PATH,  ROLE_NODE,   LANE_READER,
     BODY, USAGE_QUERY " scope", handle_usage_part, 0, SCOPED_REFUSED},
    {"GET",    NODE_QUERY_EXPLAIN_PATH, ROLE_NODE,  LANE_READER,
     BODY, EXPLAIN_QUERY " scope", handle_explain_part, ROUTE_NEEDS_QUOTAS, SCOPED_REFUSED},
    {"GET",    NODE_QUERY_HISTORY_PATH, ROLE_NODE,  LANE_READER,
     BODY, HISTORY_QUERY " scope", handle_history_part, 0, SCOPED_REFUSED},
    {"GET",    NODE_QUERY_REFUSALS_PATH, ROLE_NODE, LANE_READER,
     BODY, REFUSALS_QUERY " scope", handle_refusals_part, 0, SCOPED_REFUSED},
    {"POST",   "/v1/clock",            ROLE_ADMIN,  LANE_INLINE,
     BODY, "", handle_clock, ROUTE_MANUAL_CLOCK, SCOPED_REFUSED},
    {"GET",    "/healthz",             ROLE_NONE,   LANE_INLINE,
     BODY, NULL, handle_health, 0, SCOPED_OPEN},
    {"GET",    "/readyz",              ROLE_NONE,   LANE_INLINE,
     BODY, NULL, handle_ready, ROUTE_NEEDS_QUOTAS, SCOPED_OPEN},
    {"GET",    "/openapi.json",        ROLE_NONE,   LANE_INLINE,
     BODY, NULL, handle_openapi, 0, SCOPED_OPEN},
    {"GET",    "/",                    ROLE_NONE,   LANE_INLINE,
     BODY, NULL, handle_dashboard, 0, SCOPED_OPEN},
    {"GET",    "/web/{file}",          ROLE_NONE,   LANE_INLINE,
     BODY, NULL, handle_dashboard_file, 0, SCOPED_OPEN},
};
/* clang-format on */

const size_t routes_count = COUNT_OF(routes_table);

static bool matches(const struct host *host, const struct route *route, struct text path)
{
    if (route_has(route, ROUTE_MANUAL_CLOCK) && host->advance_clock_ns == NULL)
        return false;
    const char *pattern = route->pattern;
    size_t at = 0;
    while (at < path.length && pattern[at] == path.bytes[at] && pattern[at] != '{' &&
           pattern[at] != '\0')
        at++;
    return at == path.length ? pattern[at] == '\0' : pattern[at] == '{';
}

const struct route *routes_find(const struct host *host, const char *method, struct text path)
{
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    for (const struct route *route = routes_table; route < routes_table + routes_count; route++) {
        if (matches(host, route, path) &&
            (strcmp(route->method, method) == 0 || route_has(route, ROUTE_SUBREQUEST)))
            return route;
    }
    return NULL;
}

void routes_refuse(const struct host *host, const char *method, struct text path,
                   struct reply *reply)
{
    char allowed[64] = "";
    for (const struct route *route = routes_table; route < routes_table + routes_count; route++) {
        if (!matches(host, route, path))
            continue;
        size_t used = strlen(allowed);
        (void)snprintf(allowed + used, sizeof allowed - used, "%s%s%s", used > 0 ? ", " : "",
                       route->method, strcmp(route->method, "GET") == 0 ? ", HEAD" : "");
    }
    if (allowed[0] == '\0') {
        problem_reply(reply, PROBLEM_NOT_FOUND, "there is no route %.*s; /openapi.json lists them",
                      TEXT_SHOWN(path));
        return;
    }
    problem_reply(reply, PROBLEM_WRONG_METHOD, "%.*s takes %s, not %.32s", TEXT_SHOWN(path),
                  allowed, method);
    reply_header(reply, "Allow", "%s", allowed);
}

static struct text tail_in_path(const struct route *route, const struct request *request)
{
    return text_after(request->path, strcspn(route->pattern, "{"));
}

/* Proxies decode a `%2F` in a path, which turns one subject into another. They leave a query alone,
 * so a subject may be given as `-?path=SUBJECT`. */
static bool has_subject_in_query(const struct route *route, const struct request *request)
{
    return route->scope_rule == SCOPED_SUBJECT && text_is_word(tail_in_path(route, request), "-");
}

static struct text tail_of(const struct route *route, const struct request *request)
{
    if (!has_subject_in_query(route, request))
        return tail_in_path(route, request);
    struct text value = query_find(request->raw_query, "path");
    (void)text_take_until(&value, "=");
    return value.length > 0 ? value : tail_in_path(route, request);
}

/* This runs before the whole query is parsed, which will refuse a second `dry_run`. */
__attribute__((noinline)) static enum quota_status read_dry_run(struct text raw_query, bool *out,
                                                                struct quota_error *err)
{
    struct query query;
    TRY(query_parse(query_find(raw_query, "dry_run"), "dry_run", &query, err));
    return query_bool(&query, "dry_run", out, err);
}

static enum quota_status admit_role(const struct route *route, const struct request *request,
                                    const struct identity *caller, struct quota_error *err)
{
    bool is_dry_run = false;
    if (caller->role != ROLE_READER || route->role != ROLE_ADMIN || route->parameters == NULL ||
        !text_is_among(text_of("dry_run"), route->parameters))
        return identity_require_role(caller, route->role, err);
    if (read_dry_run(request->raw_query, &is_dry_run, err) == QUOTA_OK && is_dry_run)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_FORBIDDEN,
                      "the token %s has the role reader, and this needs the role admin, or "
                      "dry_run=true",
                      caller->name);
}

/* The answer does not depend on whether the subject has a quota, so it tells nothing of others. */
__attribute__((noinline)) static enum quota_status admit_subject(const struct route *route,
                                                                 const struct request *request,
                                                                 const struct token_scope *scope,
                                                                 struct quota_error *err)
{
    struct subject subject;
    TRY(request_subject(&(struct request){.tail = tail_of(route, request)}, &subject, err));
    if (route->lane == LANE_WRITER)
        return token_scope_require_beneath(scope, &subject, err);
    /* Who holds a plan is in the store, so its handler decides. */
    return token_scope_sees(scope, &subject) || subject_is_plan(&subject)
               ? QUOTA_OK
               : token_scope_require_covered(scope, &subject, err);
}

enum quota_status routes_admit(const struct route *route, const struct request *request,
                               const struct identity *caller, struct quota_error *err)
{
    TRY(admit_role(route, request, caller, err));
    if (caller->scope == NULL || route->scope_rule == SCOPED_OPEN ||
        route->scope_rule == SCOPED_NARROWED)
        return QUOTA_OK;
    if (route->scope_rule == SCOPED_SUBJECT)
        return admit_subject(route, request, caller->scope, err);
    return quota_fail(err, QUOTA_FORBIDDEN,
                      "%s %s concerns every tenant, so it needs a token without a scope",
                      route->method, route->pattern);
}

/* A GET or DELETE with a body is refused, since options put there, such as `dry_run`, would be
 * ignored. An empty object is let through, because some clients always send one. */
static enum quota_status refuse_needless_body(const struct route *route, struct text body,
                                              struct quota_error *err)
{
    json_t *value = NULL;
    if (body.length == 0 ||
        (strcmp(route->method, "GET") != 0 && strcmp(route->method, "DELETE") != 0))
        return QUOTA_OK;
    bool is_empty =
        input_parse(body, &value, err) == QUOTA_OK &&
        (json_is_null(value) || (json_is_object(value) && json_object_size(value) == 0));
    json_decref(value);
    return is_empty
               ? QUOTA_OK
               : quota_fail(err, QUOTA_INVALID, "%s takes no body; this route's query takes: %s",
                            route->method, *route->parameters != '\0' ? route->parameters : "none");
}

/* A caller's route ignores its query, but must not act when it was asked to pretend. */
static enum quota_status refuse_dry_run(struct text raw_query, struct quota_error *err)
{
    bool is_dry_run = false;
    TRY(read_dry_run(raw_query, &is_dry_run, err));
    return is_dry_run ? quota_fail(err, QUOTA_INVALID,
                                   "dry_run is for an admin's writes, and this route has none; "
                                   "to try a check, send \"mode\": \"peek\"")
                      : QUOTA_OK;
}

static enum quota_status run_without_query(const struct route *route, const struct request *request,
                                           struct reply *reply, struct quota_error *err)
{
    if (request->raw_query.length > 0 && route->role == ROLE_CALLER)
        TRY(refuse_dry_run(request->raw_query, err));
    return route->handler(request, reply, err);
}

/* A primary that asks a node on behalf of a token passes that token's scope on, as `scope`. */
static enum quota_status run_for_node(const struct route *route, struct request request,
                                      struct reply *reply, struct quota_error *err)
{
    const char *paths = query_get(request.query, "scope");
    struct token_scope *scope = NULL;
    if (paths != NULL)
        TRY(token_scope_parse(text_of(paths), &scope, err));
    request.scope = scope;
    enum quota_status status = route->handler(&request, reply, err);
    free(scope);
    return status;
}

/* Apart from routes_run, so that a check's stack does not make room for a query. */
__attribute__((noinline)) static enum quota_status run_with_query(const struct route *route,
                                                                  struct request request,
                                                                  struct reply *reply,
                                                                  struct quota_error *err)
{
    struct query query;
    TRY(query_parse(request.raw_query, route->parameters, &query, err));
    TRY(refuse_needless_body(route, request.body, err));
    if (query_get(&query, "path") != NULL && !has_subject_in_query(route, &request))
        return quota_fail(err, QUOTA_INVALID, "with path, write - in place of the subject");
    request.query = &query;
    TRY(route->role == ROLE_NODE ? run_for_node(route, request, reply, err)
                                 : route->handler(&request, reply, err));

    /* People read these with curl, and their prompt should start on a line of its own. */
    struct buffer *body = &reply->body;
    if (body->length > 0 && body->bytes[body->length - 1] == '}')
        buffer_put(body, "\n");
    return QUOTA_OK;
}

void routes_run(const struct route *route, struct request *request, struct reply *reply)
{
    request->tail = tail_of(route, request);
    request->query = NULL;
    reply_reset(reply);
    routes_resume(route, request, reply);
}

void routes_resume(const struct route *route, const struct request *request, struct reply *reply)
{
    struct quota_error err;
    enum quota_status status =
        route_has(route, ROUTE_SUBREQUEST) ? route->handler(request, reply, &err)
        : route->parameters == NULL        ? run_without_query(route, request, reply, &err)
                                           : run_with_query(route, *request, reply, &err);
    if (status == QUOTA_OK && reply->body.failed)
        status = quota_fail(&err, QUOTA_NOMEM, "no memory for the reply");
    if (status == QUOTA_STORAGE)
        metrics_add(request->host->metrics, METRIC_storage_errors_total, 1);
    if (status == QUOTA_FORBIDDEN &&
        route->role != ROLE_CALLER) /* the check service counts its own */
        metrics_add(request->host->metrics, METRIC_denied_requests_total, 1);
    if (status != QUOTA_OK) {
        request->continuation->checks.lacks_lease = false;
        problem_from_status(reply, status, &err);
    }
}
