/* One subject's quota: GET, PUT, PATCH and DELETE /v1/quotas/SUBJECT. */
#include "storage/quotas/quotas.h"
#include "api/admin/review.h"
#include "api/admin/transaction.h"
#include "api/core/etag.h"
#include "api/core/handlers.h"
#include "api/core/query.h"
#include "api/json/document_input.h"
#include "api/json/document_json.h"

/* Reads a quota as clients see it, without an override that has ended. *ended_rows, which may be
 * NULL, counts the rows of such an override, which still await their removal. */
static enum quota_status read_current(const struct request *request, const struct subject *subject,
                                      struct document *out, int64_t *ended_rows,
                                      struct quota_error *err)
{
    TRY(quotas_get(request->store, subject, out, err));
    size_t rows = out->count;
    document_expire(out, request->instant_ms);
    if (ended_rows != NULL)
        *ended_rows = (int64_t)(rows - out->count);
    return QUOTA_OK;
}

static enum quota_status require_etag(const struct request *request, const struct document *current,
                                      struct quota_error *err)
{
    return etag_require(request,
                        document_is_empty(current) ? ETAG_ABSENT : etag_of(current->revision), err);
}

static enum quota_status fail_absent(const struct subject *subject, struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];
    subject_path(subject, path);
    return quota_fail(err, QUOTA_NOT_FOUND, "there is no quota for %s", path);
}

static void write_document(struct reply *reply, const struct document *document,
                           const struct warnings *warnings)
{
    buffer_put(&reply->body, "{");
    document_json_write(&reply->body, document);
    buffer_integer_member(&reply->body, "revision", document->revision);
    if (warnings->count > 0)
        warnings_write(warnings, &reply->body);
    buffer_put(&reply->body, "}");
}

struct holder_search {
    const struct token_scope *scope;
    bool is_found;
};

static enum quota_status find_seen_holder(void *context, struct document *document)
{
    struct holder_search *search = context;
    struct subject holder;
    document_subject(document, &holder);
    search->is_found = token_scope_sees(search->scope, &holder);
    return search->is_found ? STORE_STOP : QUOTA_OK;
}

/* A token with a scope sees a plan only if it sees a holder, since a plan may be another tenant's
 * own. Those within the scope are tried first, which spares a walk over all the holders. */
static enum quota_status require_seen_holder(const struct request *request,
                                             const struct subject *plan, struct quota_error *err)
{
    struct holder_search search = {.scope = request->scope};
    struct quota_filter within = {.plan = plan->name};

    token_scope_narrow(request->scope, within.names);
    TRY(quotas_list(request->store, &within, find_seen_holder, &search, err));
    if (!search.is_found)
        TRY(quotas_list(request->store, &(struct quota_filter){.plan = plan->name},
                        find_seen_holder, &search, err));
    return search.is_found ? QUOTA_OK : token_scope_require_covered(request->scope, plan, err);
}

static enum quota_status get_quota(const struct request *request, struct reply *reply,
                                   struct quota_error *err)
{
    struct subject subject;
    TRY(request_subject(request, &subject, err));
    if (request->scope != NULL && subject_is_plan(&subject))
        TRY(require_seen_holder(request, &subject, err));
    struct document document;
    int64_t ended_rows = 0;
    TRY(read_current(request, &subject, &document, &ended_rows, err));

    enum quota_status status = QUOTA_OK;
    if (document_is_empty(&document)) {
        status = fail_absent(&subject, err);
    } else {
        write_document(reply, &document, &(struct warnings){0});
        etag_answer(request, reply, etag_of(document.revision), ended_rows > 0);
    }
    document_clear(&document);
    return status;
}

static enum quota_status refuse_exempt(const struct settings *settings,
                                       const struct subject *subject, struct quota_error *err)
{
    struct text namespace = subject_name(subject, LEVEL_NAMESPACE);
    if (!settings_is_exempt(settings, namespace))
        return QUOTA_OK;
    return quota_fail(err, QUOTA_CONFLICT,
                      "namespace %.*s is exempt, so this quota could not apply; first take it out "
                      "of the setting exempt_namespaces",
                      TEXT_SHOWN(namespace));
}

static enum quota_status refuse_ended(struct document *document, int64_t now_ms,
                                      struct quota_error *err)
{
    if (!document_has_layer(document, LAYER_OVERRIDE) || document->override_until_ms > now_ms)
        return QUOTA_OK;
    char now[INSTANT_SIZE];
    instant_format(now_ms, now);
    return quota_fail(err, QUOTA_INVALID, "override.until must be in the future; it is now %s",
                      now);
}

/* Turns the current document into the one asked for, and stores it. */
static enum quota_status edit(const struct transaction *transaction, const struct subject *subject,
                              bool replaces, struct document *document, struct quota_error *err)
{
    const struct request *request = transaction->request;
    TRY(require_etag(request, document, err));
    if (replaces)
        document_remove_all(document);
    TRY(document_input_merge(transaction->body, request->instant_ms, document, err));
    TRY(refuse_ended(document, request->instant_ms, err));
    TRY(document_validate(document, err));
    if (!document_is_empty(document))
        TRY(refuse_exempt(transaction->old_settings, subject, err));
    /* A dry run is stored too, for the review, but its reply keeps the revision that it had. */
    TRY(transaction->dry_run ? quotas_write(request->store, document, err)
                             : quotas_put(request->store, document, err));
    return review_change(transaction, document, err);
}

static enum quota_status write_quota(const struct transaction *transaction, bool replaces,
                                     struct reply *reply, struct quota_error *err)
{
    const struct request *request = transaction->request;
    struct subject subject;
    TRY(request_subject(request, &subject, err));
    struct document document;
    TRY(read_current(request, &subject, &document, NULL, err));

    enum quota_status status = edit(transaction, &subject, replaces, &document, err);
    if (status == QUOTA_OK) {
        write_document(reply, &document, transaction->warnings);
        if (!transaction->dry_run && !document_is_empty(&document))
            etag_set(reply, etag_of(document.revision));
    }
    document_clear(&document);
    return status;
}

static enum quota_status put_quota(const struct transaction *transaction, struct reply *reply,
                                   struct quota_error *err)
{
    return write_quota(transaction, true, reply, err);
}

static enum quota_status patch_quota(const struct transaction *transaction, struct reply *reply,
                                     struct quota_error *err)
{
    return write_quota(transaction, false, reply, err);
}

/* An edit in SQL can leave rows under a name that is not valid. They can still be deleted. */
static enum quota_status delete_unusable(const struct request *request,
                                         const struct quota_error *why_invalid,
                                         struct quota_error *err)
{
    int64_t deleted = 0;
    TRY(quotas_delete_unusable(request->store, request->tail, &deleted, err));
    if (deleted == 0)
        return quota_fail(err, QUOTA_INVALID, "%s", why_invalid->message);
    return etag_require(request, ETAG_ABSENT, err);
}

static enum quota_status delete_subject(const struct request *request, struct quota_error *err)
{
    bool cascade = false;
    TRY(query_bool(request->query, "cascade", &cascade, err));

    struct subject subject;
    struct quota_error why_invalid;
    if (request_subject(request, &subject, &why_invalid) != QUOTA_OK)
        return delete_unusable(request, &why_invalid, err);

    struct document document;
    int64_t ended_rows = 0;
    TRY(read_current(request, &subject, &document, &ended_rows, err));
    enum quota_status status = require_etag(request, &document, err);
    document_clear(&document);
    TRY(status);

    int64_t deleted = 0;
    TRY(quotas_delete(request->store, &subject, cascade, &deleted, err));
    return deleted > ended_rows ? QUOTA_OK : fail_absent(&subject, err);
}

/* Programs rely on a deletion's 204, which has no body, so its warnings go in a header. Only a dry
 * run, whose purpose is to show them all, answers with a body. */
static enum quota_status delete_quota(const struct transaction *transaction, struct reply *reply,
                                      struct quota_error *err)
{
    struct warnings *warnings = transaction->warnings;
    TRY(delete_subject(transaction->request, err));
    TRY(review_change(transaction, NULL, err));
    if (warnings->count > 0 && transaction->dry_run) {
        buffer_put(&reply->body, "{");
        warnings_write(warnings, &reply->body);
        buffer_put(&reply->body, "}");
        return QUOTA_OK;
    }
    reply_no_content(reply);
    if (warnings->count > 0)
        warnings_write_header(warnings, reply);
    return QUOTA_OK;
}

enum quota_status handle_get_quota(const struct request *request, struct reply *reply,
                                   struct quota_error *err)
{
    return transaction_read(request, reply, get_quota, err);
}

enum quota_status handle_put_quota(const struct request *request, struct reply *reply,
                                   struct quota_error *err)
{
    return transaction_write_json(request, reply, put_quota, err);
}

enum quota_status handle_patch_quota(const struct request *request, struct reply *reply,
                                     struct quota_error *err)
{
    return transaction_write_json(request, reply, patch_quota, err);
}

enum quota_status handle_delete_quota(const struct request *request, struct reply *reply,
                                      struct quota_error *err)
{
    return transaction_write(request, reply, delete_quota, err);
}
