#include "api/core/etag.h"

#include <inttypes.h>
#include <stdio.h>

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

enum quota_status etag_require_latest(const struct request *request, struct quota_error *err)
{
    struct position latest;
    TRY(audit_position(request->store, &latest, err));
    return etag_require(request, etag_of_table(request, latest.revision), err);
}
