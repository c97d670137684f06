/* GET /v1/audit. */
#include <inttypes.h>
#include <stdio.h>

#include "api/admin/changes.h"
#include "api/admin/filter.h"
#include "api/core/handlers.h"
#include "api/core/page.h"
#include "api/json/failure.h"
#include "api/json/input.h"
#include "storage/audit/history.h"

struct listing {
    struct page page;
    const struct token_scope *scope;
    struct filter *by_name;  /* or NULL */
    const char *above;       /* a path that an entry's must be, or start with; or NULL */
    struct buffer revisions; /* of the page's entries, each once, as int64_t */
    int64_t last_revision;
    struct quota_error *err;
};

static enum quota_status match_name(struct listing *listing, const char *path, bool *matches)
{
    struct subject subject;
    struct quota_error ignored;

    size_t length = listing->above != NULL ? strlen(listing->above) : 0;
    *matches = false;
    if (length > 0 && (strncmp(path, listing->above, length) != 0 ||
                       (path[length] != '\0' && path[length] != '/')))
        return QUOTA_OK;
    *matches = listing->by_name == NULL;
    if (*matches || subject_parse(text_of(path), &subject, &ignored) != QUOTA_OK)
        return QUOTA_OK;
    return filter_match(listing->by_name, &subject, matches, listing->err);
}

static enum quota_status list_entry(void *context, const struct audit_entry *entry)
{
    struct listing *listing = context;
    struct page *page = &listing->page;
    if (!token_scope_covers_path(listing->scope, entry->subject))
        return QUOTA_OK;
    bool matches = false;
    TRY(match_name(listing, entry->subject, &matches));
    if (!matches)
        return QUOTA_OK;

    char key[24];
    (void)snprintf(key, sizeof key, "%" PRId64, entry->id);
    if (!page_add(page, key))
        return STORE_STOP;
    if (entry->revision != listing->last_revision)
        buffer_append(&listing->revisions, (const char *)&entry->revision, sizeof entry->revision);
    listing->last_revision = entry->revision;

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

struct count {
    const struct token_scope *scope;
    int64_t revision, covered;
};

static enum quota_status count_covered(void *context, const struct audit_entry *entry)
{
    struct count *count = context;
    if (entry->revision != count->revision)
        return STORE_STOP;
    count->covered += token_scope_covers_path(count->scope, entry->subject);
    return QUOTA_OK;
}

/* A token with a scope is told only of its own part of a revision. */
static enum quota_status write_fate(const struct request *request, int64_t revision,
                                    struct buffer *out, struct quota_error *err)
{
    struct revision_fate fate;
    TRY(history_fate(request->store, revision, request->instant_ms, &fate, err));
    if (request->scope != NULL) {
        struct count count = {request->scope, revision, 0};
        TRY(history_entries_from(request->store, revision, count_covered, &count, err));
        if (count.covered != fate.change_count)
            fate = (struct revision_fate){.change_count = count.covered};
    }
    buffer_item(out);
    buffer_put(out, "{");
    buffer_integer_member(out, "revision", revision);
    buffer_integer_member(out, "change_count", fate.change_count);
    if (fate.undone_in != 0)
        buffer_integer_member(out, "undone_in", fate.undone_in);
    if (fate.has_ended)
        buffer_put(out, ",\"ended\":true");
    buffer_put(out, "}");
    return QUOTA_OK;
}

/* Adds `revisions` to the finished page. */
static enum quota_status write_summary(const struct request *request,
                                       const struct buffer *revisions, struct reply *reply,
                                       struct quota_error *err)
{
    struct buffer *out = &reply->body;

    if (revisions->failed)
        return quota_fail(err, QUOTA_NOMEM, "no memory to list the audit trail");
    reply_reopen(reply);
    buffer_put(out, ",\"revisions\":[");
    for (size_t at = 0; at < revisions->length; at += sizeof(int64_t)) {
        int64_t revision = 0;
        memcpy(&revision, revisions->bytes + at, sizeof revision);
        TRY(write_fate(request, revision, out, err));
    }
    buffer_put(out, "]}");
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

    struct listing listing = {.scope = request->scope, .err = err};
    struct page *page = &listing.page;
    TRY(page_begin(page, request->query, "entries", &reply->body, err));
    if (page->after[0] != '\0')
        TRY(input_digits("the entry in after", text_of(page->after), 1, QUOTA_MAX, &filter.after_id,
                         err));
    bool has_summary = false;
    TRY(query_bool(request->query, "summary", &has_summary, err));
    bool beneath = false;
    TRY(query_bool(request->query, "beneath", &beneath, err));
    if (beneath) {
        listing.above = filter.fragment = filter.subject;
        filter.subject = NULL;
    }

    /* SQL passes over most entries by the start of the name, up to what a path would escape. */
    char fragment[NAME_SIZE];
    const char *name = query_get(request->query, "name");
    if (name != NULL && *name != '\0') {
        TRY(filter_create(request->query, &listing.by_name, err));
        text_copy(fragment, filter_any_name(listing.by_name));
        fragment[strcspn(fragment, "/%?# ")] = '\0';
        filter.fragment = fragment;
    }
    enum quota_status status = audit_list(request->store, &filter, list_entry, &listing, err);
    page_end(page);
    if (status == QUOTA_OK && has_summary)
        status = write_summary(request, &listing.revisions, reply, err);
    filter_destroy(listing.by_name);
    buffer_clear(&listing.revisions);
    return status;
}

enum quota_status handle_audit(const struct request *request, struct reply *reply,
                               struct quota_error *err)
{
    return transaction_read(request, reply, list_audit, err);
}
