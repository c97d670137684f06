/* POST /v1/import. */
#include "api/transfer/import.h"

#include <inttypes.h>

#include "api/admin/changes.h"
#include "api/admin/review.h"
#include "api/core/etag.h"
#include "api/core/handlers.h"
#include "api/core/query.h"
#include "api/transfer/hbase/pasted_json.h"
#include "api/transfer/other_formats.h"
#include "storage/quotas/quotas.h"
#include "storage/quotas/stored_settings.h"

static enum quota_status read_text(struct import *import, struct text text, struct quota_error *err)
{
    if (!pasted_json_detect(text)) {
        enum quota_status status = import_hbase(import, text, err);
        if (status == QUOTA_INVALID)
            other_formats_explain(text, err);
        return status;
    }
    struct decoded repaired;
    TRY(pasted_json_repair(text, &repaired, err));
    enum quota_status status = import_json(import, repaired.text, err);
    encoding_release(&repaired);
    return status;
}

static enum quota_status read_body(struct import *import, struct text body, struct quota_error *err)
{
    struct decoded decoded;
    TRY(other_formats_refuse_binary(body, err));
    TRY(encoding_decode(body, &decoded, err));
    if (decoded.warning != NULL)
        warnings_add(import->warnings, "%s", decoded.warning);
    enum quota_status status = read_text(import, decoded.text, err);
    encoding_release(&decoded);
    return status;
}

/* A prune spares what the token may not write: other tenants' quotas, and its own ceiling. */
static bool may_prune(const struct import *import, const char *path)
{
    struct subject subject;
    struct quota_error ignored;
    return import->scope == NULL || (subject_parse(text_of(path), &subject, &ignored) == QUOTA_OK &&
                                     token_scope_is_above(import->scope, &subject));
}

static bool is_kept(void *context, const char *path)
{
    struct import *import = context;
    return import_index_contains(&import->named, path) || !may_prune(import, path);
}

struct census {
    const struct import *import;
    int64_t *count;
};

static enum quota_status count_quota(void *context, struct document *document)
{
    const struct census *census = context;
    if (census->import->keeps_overrides)
        document_remove_layer(document, LAYER_OVERRIDE);
    *census->count += !document_is_empty(document) && may_prune(census->import, document->path);
    return QUOTA_OK;
}

static enum quota_status count_prunable(const struct import *import, int64_t *out,
                                        struct quota_error *err)
{
    if (import->scope == NULL)
        return quotas_count(import->store, import->keeps_overrides, out, err);

    struct quota_filter narrowed = {0};
    token_scope_narrow(import->scope, narrowed.names);
    *out = 0;
    return quotas_list(import->store, &narrowed, count_quota, &(struct census){import, out}, err);
}

static enum quota_status prune(struct import *import, int64_t count_before_import,
                               struct quota_error *err)
{
    int64_t before = 0;
    int64_t after = 0;
    TRY(count_prunable(import, &before, err));
    TRY(quotas_prune(import->store, import->keeps_overrides, is_kept, import, err));
    TRY(count_prunable(import, &after, err));
    if (before - after > count_before_import / 2)
        warnings_add_urgent(import->warnings,
                            "prune deletes over half of the quotas, %" PRId64 " of %" PRId64
                            "; check that the file is the right one, and whole",
                            before - after, count_before_import);
    return QUOTA_OK;
}

static enum quota_status store_all(struct import *import, const struct request *request,
                                   struct quota_error *err)
{
    static const char *const choices[] = {"keep", "replace"};
    int overrides = 0;
    TRY(query_choice(request->query, "overrides", choices, COUNT_OF(choices), &overrides, err));
    import->keeps_overrides = overrides == 0;
    TRY(query_bool(request->query, "prune", &import->prune, err));
    TRY(etag_require_latest(request, err));

    int64_t count = 0;
    if (import->prune)
        TRY(count_prunable(import, &count, err));
    TRY(read_body(import, request->body, err));
    if (import->prune)
        TRY(prune(import, count, err));
    if (import->scope != NULL)
        return QUOTA_OK;
    return stored_settings_put(import->store, &import->settings, err);
}

static enum quota_status run_import(const struct transaction *transaction, struct reply *reply,
                                    struct quota_error *err)
{
    const struct request *request = transaction->request;
    struct import import = {.store = request->store,
                            .scope = request->scope,
                            .now_ms = request->instant_ms,
                            .settings = *transaction->old_settings,
                            .warnings = transaction->warnings};
    enum quota_status status = store_all(&import, request, err);
    import_index_clear(&import.named);
    TRY(status);
    TRY(review_import(transaction, err));
    return changes_reply(transaction, reply, err);
}

enum quota_status handle_import(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    return transaction_write(request, reply, run_import, err);
}
