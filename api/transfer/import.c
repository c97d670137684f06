/* POST /v1/import. */
#include "api/transfer/import.h"

#include <inttypes.h>

#include "api/admin/review.h"
#include "api/core/etag.h"
#include "api/core/handlers.h"
#include "api/core/query.h"
#include "api/json/changes.h"
#include "api/transfer/hbase/pasted_json.h"
#include "api/transfer/other_formats.h"
#include "storage/quotas/quotas.h"
#include "storage/quotas/stored_settings.h"

static enum quota_status read_text(struct intake *intake, struct text text, struct quota_error *err)
{
    if (!pasted_json_detect(text)) {
        enum quota_status status = import_hbase(intake, text, err);
        if (status == QUOTA_INVALID)
            other_formats_explain(text, err);
        return status;
    }
    struct decoded repaired;
    TRY(pasted_json_repair(text, &repaired, err));
    enum quota_status status = import_json(intake, repaired.text, err);
    encoding_release(&repaired);
    return status;
}

static enum quota_status read_body(struct intake *intake, struct text body, struct quota_error *err)
{
    struct decoded decoded;
    TRY(other_formats_refuse_binary(body, err));
    TRY(encoding_decode(body, &decoded, err));
    if (decoded.warning != NULL)
        warnings_add(intake->warnings, "%s", decoded.warning);
    enum quota_status status = read_text(intake, decoded.text, err);
    encoding_release(&decoded);
    return status;
}

static bool is_named(void *context, const char *path)
{
    return import_index_have(context, path);
}

static enum quota_status prune(struct intake *intake, int64_t count_before_import,
                               struct quota_error *err)
{
    int64_t before = 0;
    int64_t after = 0;
    TRY(quotas_count(intake->store, intake->keeps_overrides, &before, err));
    TRY(quotas_prune(intake->store, intake->keeps_overrides, is_named, &intake->named, err));
    TRY(quotas_count(intake->store, intake->keeps_overrides, &after, err));
    if (before - after > count_before_import / 2)
        warnings_add_urgent(intake->warnings,
                            "prune deletes over half of the quotas, %" PRId64 " of %" PRId64
                            "; check that the file is the right one, and whole",
                            before - after, count_before_import);
    return QUOTA_OK;
}

static enum quota_status store_all(struct intake *intake, const struct request *request,
                                   struct quota_error *err)
{
    static const char *const choices[] = {"keep", "replace"};
    int overrides = 0;
    TRY(query_choice(request->query, "overrides", choices, COUNT_OF(choices), &overrides, err));
    intake->keeps_overrides = overrides == 0;
    TRY(query_bool(request->query, "prune", &intake->prune, err));
    TRY(etag_require_latest(request, err));

    int64_t count = 0;
    if (intake->prune)
        TRY(quotas_count(intake->store, intake->keeps_overrides, &count, err));
    TRY(read_body(intake, request->body, err));
    if (intake->prune)
        TRY(prune(intake, count, err));
    return stored_settings_put(intake->store, &intake->settings, err);
}

static enum quota_status run_import(const struct transaction *transaction, struct reply *reply,
                                    struct quota_error *err)
{
    const struct request *request = transaction->request;
    struct intake intake = {.store = request->store,
                            .now_ms = request->instant_ms,
                            .settings = *transaction->old_settings,
                            .warnings = transaction->warnings};
    enum quota_status status = store_all(&intake, request, err);
    import_index_clear(&intake.named);
    TRY(status);
    TRY(review_import(transaction, err));
    return changes_reply(transaction, reply, err);
}

enum quota_status handle_import(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    return transaction_write(request, reply, run_import, err);
}
