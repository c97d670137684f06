/* GET /v1/whoami. */
#include "api/core/handlers.h"

static void write_scope(const struct token_scope *scope, struct buffer *out)
{
    buffer_put(out, "[");
    for (struct text rest = text_of(token_scope_paths(scope)); rest.length > 0;) {
        buffer_item(out);
        buffer_text_value(out, text_take_until(&rest, " "));
    }
    buffer_put(out, "]");
}

enum quota_status handle_whoami(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    struct buffer *out = &reply->body;

    (void)err;
    buffer_put(out, "{");
    buffer_string_member(out, "name", request->actor);
    buffer_string_member(out, "role", routes_role_names[request->role]);
    buffer_key(out, "scope");
    if (request->scope != NULL)
        write_scope(request->scope, out);
    else
        buffer_put(out, "null");
    /* The status is closed to a scope, which needs these to make sense of its history. */
    buffer_key(out, "now");
    buffer_instant(out, request->instant_ms);
    buffer_string_member(out, "time_zone", request->host->time_zone);
    buffer_put(out, "}");
    return QUOTA_OK;
}
