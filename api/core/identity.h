/* Who is asking, and what their role lets them do, in any protocol. */
#ifndef API_CORE_IDENTITY_H
#define API_CORE_IDENTITY_H

#include "quota/model/token_scope.h"

#define TOKEN_NAME_SIZE 65

/* A token has a role from ROLE_CALLER to ROLE_NODE. The other two are only what a route needs: no
 * token, or any token. */
enum role { ROLE_NONE, ROLE_CALLER, ROLE_READER, ROLE_ADMIN, ROLE_NODE, ROLE_ANY, ROLE_COUNT };

extern const char *const routes_role_names[ROLE_COUNT];

struct identity {
    char name[TOKEN_NAME_SIZE];
    enum role role;
    /* NULL if it has none. It belongs to the tokens, so keep their version while it is in use. */
    const struct token_scope *scope;
};

/* Fails with QUOTA_FORBIDDEN unless the token may do what needs this role. An admin has every role,
 * but one with a scope has only a reader's besides: a check spends, and its answer shows, the
 * allowance of every name in it, and some of those are other tenants'. */
enum quota_status identity_require_role(const struct identity *identity, enum role needed,
                                        struct quota_error *err);

#endif
