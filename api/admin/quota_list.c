/* GET /v1/quotas. */
#include <string.h>

#include "api/admin/filter.h"
#include "api/admin/transaction.h"
#include "api/core/handlers.h"
#include "api/core/page.h"
#include "api/json/document_json.h"
#include "storage/quotas/quotas.h"

/* Every plan's path starts with this, so they are together in the list. */
#define PLANS_START "plans/"

struct listing {
    struct page page;
    struct filter *filter;
    const struct token_scope *scope;
    bool only_plans;
    int64_t now_ms;
    struct quota_error *err;
};

static enum quota_status list_document(void *context, struct document *document)
{
    struct listing *listing = context;
    struct subject subject;
    document_subject(document, &subject);
    if (listing->only_plans && !subject_is_plan(&subject))
        return STORE_STOP;
    if (!token_scope_covers(listing->scope, &subject))
        return QUOTA_OK;
    bool matches = false;
    TRY(filter_match(listing->filter, &subject, &matches, listing->err));
    document_expire(document, listing->now_ms);
    if (!matches || document_is_empty(document))
        return QUOTA_OK;
    if (!page_add(&listing->page, document->path))
        return STORE_STOP;

    buffer_put(listing->page.out, "{");
    document_json_write(listing->page.out, document);
    buffer_integer_member(listing->page.out, "revision", document->revision);
    buffer_put(listing->page.out, "}");
    return QUOTA_OK;
}

static enum quota_status list_quotas(const struct request *request, struct reply *reply,
                                     struct quota_error *err)
{
    struct listing listing = {.scope = request->scope, .now_ms = request->instant_ms, .err = err};
    TRY(query_bool(request->query, "only_plans", &listing.only_plans, err));
    TRY(page_begin(&listing.page, request->query, "quotas", &reply->body, err));
    TRY(filter_create(request->query, &listing.filter, err));

    struct quota_filter narrowed = {.after = *listing.page.after ? listing.page.after : NULL};
    if (listing.only_plans && strcmp(listing.page.after, PLANS_START) < 0)
        narrowed.after = PLANS_START;
    const char *plan = query_get(request->query, "plan");
    narrowed.plan = plan != NULL && *plan != '\0' ? plan : NULL;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        narrowed.names[level] = filter_name(listing.filter, level);
    token_scope_narrow(request->scope, narrowed.names);
    enum quota_status status = quotas_list(request->store, &narrowed, list_document, &listing, err);
    filter_destroy(listing.filter);
    page_end(&listing.page);
    return status;
}

enum quota_status handle_list_quotas(const struct request *request, struct reply *reply,
                                     struct quota_error *err)
{
    return transaction_read(request, reply, list_quotas, err);
}
