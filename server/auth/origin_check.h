/* Keeps web pages away from a server that has no tokens.
 *
 * A page on another site shows itself in `Origin`. One whose DNS name has been pointed at this
 * machine looks like our own to the browser, but shows itself in `Host`. */
#ifndef SERVER_AUTH_ORIGIN_CHECK_H
#define SERVER_AUTH_ORIGIN_CHECK_H

#include "server/options.h"

struct origin_check {
    const struct addresses *listen;
    const char *allowed_hosts;            /* with commas between, or NULL */
    bool is_public;                       /* other machines can connect */
    char machine_name[ADDRESS_NAME_SIZE]; /* counts only if is_public */
};

/* Whether a `Host` header names this server. Its port is ignored, since tunnels change it. */
bool origin_check_knows_host(const struct origin_check *origin_check, struct text host);

/* Whether an `Origin` header is that of a page that came from `host`. */
bool origin_check_is_same_origin(struct text origin, struct text host);

#endif
