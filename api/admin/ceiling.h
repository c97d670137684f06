/* What keeps an admin with a scope under the limits that others have set. It judges what the open
 * change has stored, and not the request, so that every way of writing is held to the same rules.
 *
 * Only the subjects beneath the scope's own may change. One of those can still give more than was
 * allowed, since a quota displaces all the limits of a broader one at its level. So it must repeat
 * each limit that it displaces from outside the scope, at least as tightly. */
#ifndef API_ADMIN_CEILING_H
#define API_ADMIN_CEILING_H

#include "api/core/request.h"

/* Fails with QUOTA_FORBIDDEN if the open change does what the request's token may not. */
enum quota_status ceiling_check_change(const struct request *request, struct quota_error *err);

/* Refuses to undo a revision unless it lies wholly beneath the token's scope. One that does not
 * exist gets the same answer as another tenant's. */
enum quota_status ceiling_check_revert(const struct request *request, int64_t revision,
                                       struct quota_error *err);

#endif
