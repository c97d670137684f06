#include "api/core/identity.h"

const char *const routes_role_names[ROLE_COUNT] = {"none",  "caller", "reader",
                                                   "admin", "node",   "any"};

enum quota_status identity_require_role(const struct identity *identity, enum role needed,
                                        struct quota_error *err)
{
    bool is_admin = identity->role == ROLE_ADMIN;
    if (identity->role == needed || needed == ROLE_ANY ||
        (is_admin && (identity->scope == NULL || needed == ROLE_READER)))
        return QUOTA_OK;
    return quota_fail(err, QUOTA_FORBIDDEN,
                      "the token %s has the role %s%s, and this needs the role %s", identity->name,
                      routes_role_names[identity->role], is_admin ? " only within a scope" : "",
                      routes_role_names[needed]);
}
