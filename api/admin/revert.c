/* POST /v1/revert. */
#include "api/admin/ceiling.h"
#include "api/admin/changes.h"
#include "api/admin/review.h"
#include "api/core/etag.h"
#include "api/core/handlers.h"
#include "api/json/input.h"
#include "storage/audit/history.h"

static enum quota_status revert(const struct transaction *transaction, struct reply *reply,
                                struct quota_error *err)
{
    static const char *const fields[] = {"revision", NULL};
    int64_t revision = 0;
    TRY(input_object("a revert", transaction->body, fields, err));
    TRY(input_integer("revision", json_object_get(transaction->body, "revision"), 1, QUOTA_MAX,
                      &revision, err));
    TRY(ceiling_check_revert(transaction->request, revision, err));
    TRY(etag_require_latest(transaction->request, err));
    TRY(history_revert(transaction->request->store, revision, err));
    /* The request is sound, so a plan that has gone since is a conflict. */
    enum quota_status status = review_change(transaction, NULL, err);
    TRY(status == QUOTA_INVALID ? QUOTA_CONFLICT : status);
    return changes_reply(transaction, reply, err);
}

enum quota_status handle_revert(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    return transaction_write_json(request, reply, revert, err);
}
