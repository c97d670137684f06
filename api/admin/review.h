/* The warnings about a write. They are worked out from what the open change has stored, and not
 * from the request, so every way of writing gives the same ones. */
#ifndef API_ADMIN_REVIEW_H
#define API_ADMIN_REVIEW_H

#include "api/admin/transaction.h"
#include "quota/model/document.h"

/* Adds the warnings for the transaction's open change, or refuses one that leaves a subject with a
 * missing plan, as plans_check_change does. `named` may be NULL. Otherwise it is the one
 * quota that the request wrote, which is reviewed even if that changed nothing. */
enum quota_status review_change(const struct transaction *transaction, const struct document *named,
                                struct quota_error *err);

/* The same for an import, which is also warned of each override that it starts or extends. An
 * export holds the overrides of its time, and whoever imports it may not know that. */
enum quota_status review_import(const struct transaction *transaction, struct quota_error *err);

#endif
