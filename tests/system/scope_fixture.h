/* A server with two teams, shop and bank, and tokens that are confined to parts of shop. Each
 * token's secret is its name. Every name of the other tenants holds HIDDEN, and their amounts are
 * 7777. */
#ifndef TESTS_SYSTEM_SCOPE_FIXTURE_H
#define TESTS_SYSTEM_SCOPE_FIXTURE_H

#include "tests/support/instance.h"

#define HIDDEN "hidden"
#define LIMITS(limits) "{\"limits\":{\"request_number\":" limits "}}"

/* Writes the tokens file into a new folder, and gives its path. */
const char *scope_write_tokens(void);

/* On the manual clock, with no quotas. Its client has the token `root`. */
struct instance *scope_start(void);

/* Gives each tenant quotas and traffic. */
void scope_populate(struct instance *server);

/* Sends a request with another token, requires a status, and goes back to `root`. Unless the
 * request has them itself, the reply must hold none of the other tenants' names and amounts. */
const struct client_reply *scope_expect(struct instance *server, const char *token, int status,
                                        const char *method, const char *path, const char *body);

#endif
