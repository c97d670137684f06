#include "api/core/problem.h"

#include <stdio.h>

static const struct {
    int status;
    const char *title, *code;
} problems[] = {
#define AS_ROW(id, status, title, code) {status, title, code},
    PROBLEMS(AS_ROW)
#undef AS_ROW
};

void problem_reply(struct reply *reply, enum problem problem, const char *format, ...)
{
    struct quota_error detail;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(detail.message, sizeof detail.message, format, arguments);
    va_end(arguments);

    reply_reset(reply);
    reply->status = problems[problem].status;
    reply->content_type = "application/problem+json";
    if (reply->status == 503)
        reply_header(reply, "Retry-After", "1");

    struct buffer *out = &reply->body;
    buffer_printf(out, "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%d,\"code\":\"%s\"",
                  problems[problem].title, reply->status, problems[problem].code);
    buffer_key(out, "detail");
    buffer_string(out, detail.message);
    buffer_put(out, "}\n");
    if (out->failed)
        out->length = 0;
}

void problem_from_status(struct reply *reply, enum quota_status status,
                         const struct quota_error *err)
{
    enum problem problem = PROBLEM_SYSTEM;
    for (enum problem each = 0; each < PROBLEM_COUNT; each++) {
        if (strcmp(problems[each].code, quota_status_slug(status)) == 0)
            problem = each;
    }
    problem_reply(reply, problem, "%s", err->message);
}
