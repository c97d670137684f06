/* POST /v1/import. */
#include "api/import.h"

#include "api/changes.h"
#include "api/handlers.h"
#include "api/hbase/pasted_json.h"
#include "api/query.h"
#include "storage/quotas.h"
#include "storage/stored_settings.h"

static enum quota_status read_text(struct intake *intake, struct text text, struct quota_error *err)
{
    if (!pasted_json_detect(text))
        return import_hbase(intake, text, err);
    struct decoded repaired;
    TRY(pasted_json_repair(text, &repaired, err));
    enum quota_status status = import_json(intake, repaired.text, err);
    encoding_release(&repaired);
    return status;
}

static enum quota_status read_body(struct intake *intake, struct text body, struct quota_error *err)
{
    struct decoded decoded;
    TRY(encoding_decode(body, &decoded, err));
    if (decoded.warning != NULL)
        warnings_add(&intake->warnings, "%s", decoded.warning);
    enum quota_status status = read_text(intake, decoded.text, err);
    encoding_release(&decoded);
    return status;
}

static bool is_named(void *context, const char *path)
{
    return mentions_have(context, path);
}

static enum quota_status store_all(struct intake *intake, const struct request *request,
                                   struct quota_error *err)
{
    TRY(query_bool(request->query, "prune", &intake->prune, err));
    TRY(stored_settings_get(intake->store, &intake->settings, err));
    TRY(bulk_begin(intake->store, &intake->bulk, err));
    TRY(bulk_end(intake->bulk, read_body(intake, request->body, err), err));
    if (intake->prune)
        TRY(quotas_prune(intake->store, is_named, &intake->named, err));
    return stored_settings_put(intake->store, &intake->settings, err);
}

static enum quota_status run_import(const struct transaction *transaction, struct reply *reply,
                                    struct quota_error *err)
{
    const struct request *request = transaction->request;
    struct intake intake = {.store = request->store, .now_ms = request_now_ms(request)};
    enum quota_status status = store_all(&intake, request, err);
    mentions_clear(&intake.named);
    if (status == QUOTA_OK)
        status = changes_reply(transaction, &intake.warnings, reply, err);
    warnings_clear(&intake.warnings);
    return status;
}

enum quota_status handle_import(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    return transaction_write(request, reply, run_import, err);
}
