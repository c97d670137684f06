/* Every route, and the way from a request to its handler. The host finds the route, asks
 * routes_admit, checks the body's size, and runs it on its lane. Any thread may call these. */
#ifndef API_CORE_ROUTES_H
#define API_CORE_ROUTES_H

#include "api/core/request.h"

#define ROUTE_MAX_BODY ((size_t)1 << 20)
#define ROUTE_MAX_IMPORT ((size_t)64 << 20)

/* What a route does for a token with a scope. */
enum scope_rule {
    SCOPED_UNSTATED, /* a mistake, which a test finds; the token is refused */
    SCOPED_REFUSED,  /* 403, since the route cannot be narrowed */
    SCOPED_OPEN,     /* the route neither shows nor changes anything of a tenant's */
    SCOPED_SUBJECT,  /* the path's subject must be one that the token sees, or for a write, is above
                      */
    SCOPED_NARROWED, /* the handler keeps to request->scope */
};

enum lane {
    LANE_INLINE,  /* on the network thread: quick, and never near a disk */
    LANE_WRITER,  /* one at a time, with the store that writes */
    LANE_READER,  /* with a store that only reads; for whatever may take a while */
    LANE_MONITOR, /* the same, on threads that no export or search can occupy */
    LANE_COUNT
};

enum route_flag {
    ROUTE_PRIMARY_ONLY = 1 << 0, /* a follower redirects it to the primary */
    ROUTE_FENCED = 1 << 1,       /* a primary that is empty or was replaced refuses it */
    ROUTE_NEEDS_QUOTAS = 1 << 2, /* a node that lacks its cluster's quotas would mislead: 503 */
    ROUTE_TIMED = 1 << 3,        /* it counts in quotad_check_duration_seconds */
    ROUTE_MANUAL_CLOCK = 1 << 4, /* it exists only under --manual-clock */
    ROUTE_SUBREQUEST = 1 << 5,   /* a proxy's: any method and body, and it reads its own query */
};

struct route {
    const char *method;
    const char *pattern; /* a last `{name}` matches the rest of the path, if there is any */
    enum role role;
    enum lane lane;
    size_t max_body;
    const char *parameters; /* with a space between; NULL if the query is ignored */
    handler_fn *handler;
    unsigned flags;
    enum scope_rule scope_rule;
};

static inline bool route_has(const struct route *route, enum route_flag flag)
{
    return (route->flags & flag) != 0;
}

extern const struct route routes_table[];
extern const size_t routes_count;

/* The route for a method and an undecoded path, or NULL. HEAD finds the route of GET. */
const struct route *routes_find(const struct host *host, const char *method, struct text path);

/* Answers a request that has no route: 404, or 405 with `Allow`. */
void routes_refuse(const struct host *host, const char *method, struct text path,
                   struct reply *reply);

/* Decides by the request's path and query whether a token may use the route. If not, it fails with
 * QUOTA_FORBIDDEN. A reader may send an admin's write as a dry run. */
enum quota_status routes_admit(const struct route *route, const struct request *request,
                               const struct identity *caller, struct quota_error *err);

/* Resets the reply and answers in it, with a problem if anything fails. */
void routes_run(const struct route *route, struct request *request, struct reply *reply);

/* Runs the handler again, to go on from where its continuation says that it stopped. */
void routes_resume(const struct route *route, const struct request *request, struct reply *reply);

#endif
