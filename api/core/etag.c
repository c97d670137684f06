#include "api/core/etag.h"

#include <inttypes.h>
#include <stdio.h>

#include "quota/base/bounds.h"
#include "storage/audit/audit.h"

struct etag etag_of(int64_t revision)
{
    struct etag etag;
    (void)snprintf(etag.text, sizeof etag.text, "%" PRId64, revision);
    return etag;
}

struct etag etag_of_table(const struct request *request, int64_t revision)
{
    struct cluster_status cluster;
    request->host->cluster.status(request->host->cluster.context, &cluster);
    struct etag etag = etag_of(revision);
    if (cluster.epoch > 1)
        (void)snprintf(etag.text, sizeof etag.text, "%" PRId64 "-e%" PRId64, revision,
                       cluster.epoch);
    return etag;
}

void etag_set(struct reply *reply, struct etag etag)
{
    reply_header(reply, "ETag", "\"%s\"", etag.text);
}

/* Whether a conditional header names the ETag. Quotes are optional, since shells remove them, and
 * so is the `W/` that compressing proxies add. */
static bool lists(const char *header, struct etag etag)
{
    static const char separators[] = ", \t\"/";
    if (etag.text[0] == '\0')
        return false;
    if (text_is_word(text_trim(text_of(header)), "*"))
        return true;

    while (*header != '\0') {
        size_t length = strcspn(header, separators);
        if (text_equal((struct text){header, length}, text_of(etag.text)))
            return true;
        header += length + strspn(header + length, separators);
    }
    return false;
}

void etag_answer(const struct request *request, struct reply *reply, struct etag etag,
                 bool hides_override)
{
    const char *none_match = request->headers[HEADER_IF_NONE_MATCH];
    etag_set(reply, etag);
    /* The body stays, as for HEAD: it is not sent, but Content-Length must be its length. */
    if (none_match != NULL && !hides_override && lists(none_match, etag))
        reply->status = 304;
}

enum quota_status etag_require(const struct request *request, struct etag etag,
                               struct quota_error *err)
{
    const char *match = request->headers[HEADER_IF_MATCH];
    if (match != NULL && etag.text[0] == '\0')
        return quota_fail(err, QUOTA_STALE, "If-Match is %.64s, but there is no such quota now",
                          match);
    if (match != NULL && !lists(match, etag))
        return quota_fail(err, QUOTA_STALE,
                          "If-Match is %.64s, but the ETag is now \"%s\"; read it again, and redo "
                          "the edit",
                          match, etag.text);

    const char *none_match = request->headers[HEADER_IF_NONE_MATCH];
    if (none_match != NULL && lists(none_match, etag))
        return quota_fail(err, QUOTA_STALE,
                          "If-None-Match is %.64s, but it exists with the ETag \"%s\"", none_match,
                          etag.text);
    return QUOTA_OK;
}

struct search {
    const struct token_scope *scope;
    int64_t most, found;
};

static enum quota_status find_in_scope(void *context, const struct audit_entry *entry)
{
    struct search *search = context;
    if (entry->revision > search->most || !token_scope_covers_path(search->scope, entry->subject))
        return QUOTA_OK;
    search->found = entry->revision;
    return STORE_STOP;
}

enum quota_status etag_latest_revision(const struct request *request, int64_t most, int64_t *out,
                                       struct quota_error *err)
{
    struct search search = {.scope = request->scope, .most = most};
    struct position latest;

    TRY(audit_position(request->store, &latest, err));
    if (request->scope != NULL)
        TRY(audit_list(request->store, &(struct audit_filter){.descending = true}, find_in_scope,
                       &search, err));
    *out = request->scope != NULL ? search.found : lesser(latest.revision, most);
    return QUOTA_OK;
}

enum quota_status etag_require_latest(const struct request *request, struct quota_error *err)
{
    int64_t revision = 0;
    if (request->headers[HEADER_IF_MATCH] == NULL && request->headers[HEADER_IF_NONE_MATCH] == NULL)
        return QUOTA_OK;
    TRY(etag_latest_revision(request, INT64_MAX, &revision, err));
    return etag_require(request, etag_of_table(request, revision), err);
}
