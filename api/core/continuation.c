#include "api/core/continuation.h"

#include "api/core/problem.h"
#include "api/core/query.h"
#include "api/json/failure.h"

enum quota_status continuation_read_wait(const struct request *request, bool dry_run,
                                         struct quota_error *err)
{
    const char *wait = query_get(request->query, "wait");
    struct continuation *continuation = request->continuation;
    continuation->is_dry_run = dry_run;
    if (wait == NULL)
        return QUOTA_OK;

    TRY(failure_in("wait", instant_parse_duration(text_of(wait), &continuation->wait_ms, err),
                   err));
    if (continuation->wait_ms > CONTINUATION_MAX_WAIT_MS)
        return quota_fail(err, QUOTA_INVALID, "wait may be at most %dm, not '%.255s'",
                          CONTINUATION_MAX_WAIT_MS / 60000, wait);
    continuation->waits = !dry_run;
    return QUOTA_OK;
}

void continuation_list_node(struct buffer *ids, const char *id)
{
    if (ids->length > 0)
        buffer_put(ids, ",");
    buffer_string(ids, id);
}

void continuation_add_nodes(struct reply *reply, const char *field, const struct buffer *ids)
{
    struct buffer *out = &reply->body;

    reply_reopen(reply);
    buffer_key(out, field);
    buffer_put(out, "[");
    buffer_append(out, ids->bytes, ids->length);
    buffer_put(out, "]}\n");
    if (out->failed || ids->failed)
        problem_reply(reply, PROBLEM_NOMEM,
                      "the request was carried out, but there is no memory "
                      "for its reply");
}
