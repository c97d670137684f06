#include "api/core/etag.h"

#include <inttypes.h>
#include <stdio.h>

#include "storage/audit/audit.h"

void etag_set(struct reply *reply, int64_t revision)
{
    reply_header(reply, "ETag", "\"%" PRId64 "\"", revision);
}

/* Quotes are optional, since shells eat them, and so is the `W/` that compressing proxies add. */
static bool lists(const char *header, int64_t revision)
{
    static const char separators[] = ", \t\"/";
    if (revision == ETAG_ABSENT)
        return false;
    if (text_is_word(text_trim(text_of(header)), "*"))
        return true;

    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRId64, revision);
    while (*header != '\0') {
        size_t length = strcspn(header, separators);
        if (text_equal((struct text){header, length}, text_of(digits)))
            return true;
        header += length + strspn(header + length, separators);
    }
    return false;
}

void etag_answer(const struct request *request, struct reply *reply, int64_t revision,
                 bool hides_override)
{
    const char *none_match = request->headers[HEADER_IF_NONE_MATCH];
    etag_set(reply, revision);
    /* The body stays, as for HEAD: it is not sent, but Content-Length must be its length. */
    if (none_match != NULL && !hides_override && lists(none_match, revision))
        reply->status = 304;
}

enum quota_status etag_require(const struct request *request, int64_t revision,
                               struct quota_error *err)
{
    const char *match = request->headers[HEADER_IF_MATCH];
    if (match != NULL && revision == ETAG_ABSENT)
        return quota_fail(err, QUOTA_STALE, "If-Match is %.64s, but there is no such quota now",
                          match);
    if (match != NULL && !lists(match, revision))
        return quota_fail(err, QUOTA_STALE,
                          "If-Match is %.64s, but the ETag is now \"%" PRId64
                          "\"; read it again, and redo the edit",
                          match, revision);

    const char *none_match = request->headers[HEADER_IF_NONE_MATCH];
    if (none_match != NULL && lists(none_match, revision))
        return quota_fail(err, QUOTA_STALE,
                          "If-None-Match is %.64s, but it exists with the ETag \"%" PRId64 "\"",
                          none_match, revision);
    return QUOTA_OK;
}

enum quota_status etag_require_latest(const struct request *request, struct quota_error *err)
{
    struct position latest;
    TRY(audit_position(request->store, &latest, err));
    return etag_require(request, latest.revision, err);
}
