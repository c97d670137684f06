/* A decision as the headers that HTTP clients read: `RateLimit` and `RateLimit-Policy` as in
 * draft-ietf-httpapi-ratelimit-headers-10, the older `X-RateLimit-*`, and `Retry-After`. They reach
 * the end client, so they name the limit's type and never its subject. */
#ifndef API_CHECK_RATELIMIT_HEADERS_H
#define API_CHECK_RATELIMIT_HEADERS_H

#include "api/core/reply.h"
#include "quota/model/check.h"

/* The check must have had `times_refill`. */
void ratelimit_headers_write(const struct decision *decision, struct reply *reply);

#endif
