/* The warnings about a write. They are worked out from what the open change has stored, and not
 * from the request, so every way of writing gives the same ones. */
#ifndef API_ADMIN_REVIEW_H
#define API_ADMIN_REVIEW_H

#include "api/core/request.h"
#include "api/core/warnings.h"
#include "quota/model/document.h"

/* Adds the warnings for the request's open change. `named` may be NULL. Otherwise it is the one
 * quota that the request wrote, which is reviewed even if that changed nothing. */
enum quota_status review_change(const struct request *request, const struct document *named,
                                struct warnings *warnings, struct quota_error *err);

#endif
