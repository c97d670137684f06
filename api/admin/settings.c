/* GET and PATCH /v1/settings. */
#include "api/admin/review.h"
#include "api/admin/transaction.h"
#include "api/core/etag.h"
#include "api/core/handlers.h"
#include "api/json/settings_json.h"
#include "storage/audit/audit.h"
#include "storage/quotas/quotas.h"
#include "storage/quotas/stored_settings.h"

static enum quota_status take_revision(void *context, const struct audit_entry *entry)
{
    *(int64_t *)context = entry->revision;
    return STORE_STOP;
}

/* The revision that last changed a setting, or 0. */
static enum quota_status read_revision(struct store *store, int64_t *out, struct quota_error *err)
{
    const struct audit_filter latest = {.subject = AUDIT_SETTINGS, .descending = true};
    *out = 0;
    return audit_list(store, &latest, take_revision, out, err);
}

static void write_settings(struct buffer *out, const struct settings *settings, int64_t revision,
                           const struct warnings *warnings)
{
    buffer_put(out, "{");
    settings_json_write(out, settings);
    buffer_integer_member(out, "revision", revision);
    if (warnings->count > 0)
        warnings_write(warnings, out);
    buffer_put(out, "}");
}

static enum quota_status get_settings(const struct request *request, struct reply *reply,
                                      struct quota_error *err)
{
    struct settings settings;
    int64_t revision = 0;
    TRY(stored_settings_get(request->store, &settings, err));
    TRY(read_revision(request->store, &revision, err));
    write_settings(&reply->body, &settings, revision, &(struct warnings){0});
    etag_answer(request, reply, etag_of(revision), false);
    return QUOTA_OK;
}

static enum quota_status require_server_rate(struct store *store, struct quota_error *err)
{
    bool found = false;
    TRY(quotas_have_server_rate(store, &found, err));
    if (found)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_CONFLICT,
                      "exceed borrows from a server's rate limit, and there is none; first set "
                      "one on servers/*");
}

static enum quota_status patch_settings(const struct transaction *transaction, struct reply *reply,
                                        struct quota_error *err)
{
    struct store *store = transaction->request->store;
    int64_t revision = 0;
    TRY(read_revision(store, &revision, err));
    TRY(etag_require(transaction->request, etag_of(revision), err));

    struct settings settings = *transaction->old_settings;
    TRY(settings_json_merge(transaction->body, &settings, err));
    if (settings.exceed && !transaction->old_settings->exceed)
        TRY(require_server_rate(store, err));

    TRY(stored_settings_put(store, &settings, err));
    TRY(review_change(transaction, NULL, err));
    if (!transaction->dry_run) {
        TRY(stored_settings_get(store, &settings, err));
        TRY(read_revision(store, &revision, err));
        etag_set(reply, etag_of(revision));
    }
    write_settings(&reply->body, &settings, revision, transaction->warnings);
    return QUOTA_OK;
}

enum quota_status handle_get_settings(const struct request *request, struct reply *reply,
                                      struct quota_error *err)
{
    return transaction_read(request, reply, get_settings, err);
}

enum quota_status handle_patch_settings(const struct request *request, struct reply *reply,
                                        struct quota_error *err)
{
    return transaction_write_json(request, reply, patch_settings, err);
}
