/* /v1/auth: a proxy's subrequest in front of the check service.
 *
 * The query is the proxy's own, and so is trusted. Headers may be the end client's, so one is read
 * only if the query names it, as in `user_header=X-User`. */
#ifndef API_CHECK_FORWARD_AUTH_H
#define API_CHECK_FORWARD_AUTH_H

#define FORWARD_AUTH_FIELD(name) name " " name "_header "

/* A check's fields, but for those of tickets, which a proxy could not settle. */
/* clang-format off */
#define FORWARD_AUTH_QUERY                                                                     \
    FORWARD_AUTH_FIELD("user") FORWARD_AUTH_FIELD("group") FORWARD_AUTH_FIELD("table")         \
    FORWARD_AUTH_FIELD("namespace") FORWARD_AUTH_FIELD("server") FORWARD_AUTH_FIELD("reads")   \
    FORWARD_AUTH_FIELD("writes") FORWARD_AUTH_FIELD("scans") FORWARD_AUTH_FIELD("read_bytes")  \
    FORWARD_AUTH_FIELD("write_bytes") FORWARD_AUTH_FIELD("handler_ms")                         \
    FORWARD_AUTH_FIELD("region") FORWARD_AUTH_FIELD("atomic") FORWARD_AUTH_FIELD("background") \
    FORWARD_AUTH_FIELD("mode") "refusal_status"
/* clang-format on */

#endif
