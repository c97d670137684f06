#include "api/core/request.h"

#define AS_NAME(id, name) name,
const char *const request_header_names[HEADER_COUNT] = {REQUEST_HEADERS(AS_NAME)};

enum quota_status request_decode(struct text raw, bool in_query, char *out, struct quota_error *err)
{
    struct text decoded;
    text_copy(out, raw);
    for (char *plus = out; in_query && (plus = strchr(plus, '+')) != NULL;)
        *plus = ' ';
    if (!text_percent_decode((struct text){out, raw.length}, out, raw.length, &decoded))
        return quota_fail(err, QUOTA_INVALID,
                          "'%.*s' has a %% without two hex digits; write %% itself as %%25",
                          TEXT_SHOWN(raw));
    out[decoded.length] = '\0';
    if (strlen(out) < decoded.length)
        return quota_fail(err, QUOTA_INVALID, "'%.*s' holds a NUL", TEXT_SHOWN(raw));
    return QUOTA_OK;
}

enum quota_status request_subject(const struct request *request, struct subject *out,
                                  struct quota_error *err)
{
    /* Clients made from the OpenAPI description encode the whole path once more, as one segment.
     * Every subject has a slash, so that form cannot be mistaken for another. */
    char decoded[3 * SUBJECT_PATH_SIZE];
    struct text path = request->tail;
    if (path.length < sizeof decoded && memchr(path.bytes, '/', path.length) == NULL) {
        TRY(request_decode(path, false, decoded, err));
        path = text_of(decoded);
    }
    return subject_parse(path, out, err);
}
