/* GET /v1/audit. */
#include <inttypes.h>
#include <stdio.h>

#include "api/admin/changes.h"
#include "api/core/handlers.h"
#include "api/core/page.h"
#include "api/json/failure.h"
#include "api/json/input.h"

struct listing {
    struct page page;
    const struct token_scope *scope;
};

static enum quota_status list_entry(void *context, const struct audit_entry *entry)
{
    struct listing *listing = context;
    struct page *page = &listing->page;
    if (!token_scope_covers_path(listing->scope, entry->subject))
        return QUOTA_OK;

    char key[24];
    (void)snprintf(key, sizeof key, "%" PRId64, entry->id);
    if (!page_add(page, key))
        return STORE_STOP;

    buffer_put(page->out, "{\"revision\":");
    buffer_integer(page->out, entry->revision);
    buffer_key(page->out, "time");
    buffer_instant(page->out, entry->time_ms);
    buffer_string_member(page->out, "actor", entry->actor);
    buffer_string_member(page->out, "comment", entry->comment);
    changes_write_entry(page->out, entry);
    buffer_put(page->out, "}");
    return QUOTA_OK;
}

/* Gives the canonical path, or "" for any subject. */
static enum quota_status read_subject(const struct query *query, char path[SUBJECT_PATH_SIZE],
                                      struct quota_error *err)
{
    const char *given = query_get(query, "subject");
    if (given == NULL || *given == '\0' || strcmp(given, AUDIT_SETTINGS) == 0) {
        text_copy(path, text_of(given != NULL ? given : ""));
        return QUOTA_OK;
    }
    /* People paste a path that has escapes of its own without escaping those again. */
    struct subject subject;
    struct quota_error ignored;
    enum quota_status status = subject_parse(text_of(given), &subject, err);
    if (status != QUOTA_OK &&
        subject_parse(query_get_raw(query, "subject"), &subject, &ignored) != QUOTA_OK)
        return failure_in("subject", status, err);
    subject_path(&subject, path);
    return QUOTA_OK;
}

static enum quota_status read_filter(const struct query *query, char path[SUBJECT_PATH_SIZE],
                                     struct audit_filter *filter, struct quota_error *err)
{
    TRY(read_subject(query, path, err));
    filter->subject = *path != '\0' ? path : NULL;
    const char *actor = query_get(query, "actor");
    filter->actor = actor != NULL && *actor != '\0' ? actor : NULL;

    TRY(query_instant(query, "since", &filter->since_ms, err));
    TRY(query_instant(query, "until", &filter->until_ms, err));
    filter->has_until = query_get(query, "until") != NULL;

    static const char *const orders[] = {"asc", "desc"};
    int order = 0;
    TRY(query_choice(query, "order", orders, COUNT_OF(orders), &order, err));
    filter->descending = order == 1;
    return QUOTA_OK;
}

static enum quota_status list_audit(const struct request *request, struct reply *reply,
                                    struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];
    struct audit_filter filter = {0};
    TRY(read_filter(request->query, path, &filter, err));
    if (filter.subject != NULL && !token_scope_covers_path(request->scope, path))
        return token_scope_refuse(request->scope, path, err);

    struct listing listing = {.scope = request->scope};
    struct page *page = &listing.page;
    TRY(page_begin(page, request->query, "entries", &reply->body, err));
    if (page->after[0] != '\0')
        TRY(input_digits("the entry in after", text_of(page->after), 1, QUOTA_MAX, &filter.after_id,
                         err));
    TRY(audit_list(request->store, &filter, list_entry, &listing, err));
    page_end(page);
    return QUOTA_OK;
}

enum quota_status handle_audit(const struct request *request, struct reply *reply,
                               struct quota_error *err)
{
    return transaction_read(request, reply, list_audit, err);
}
