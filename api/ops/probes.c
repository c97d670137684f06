/* What a supervisor or a load balancer asks. */
#include "api/core/handlers.h"
#include "api/core/problem.h"

enum quota_status handle_health(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    (void)request;
    (void)err;
    buffer_put(&reply->body, "{\"status\":\"ok\"}\n");
    return QUOTA_OK;
}

/* Trouble with the database does not count, since checks are answered from memory. */
enum quota_status handle_ready(const struct request *request, struct reply *reply,
                               struct quota_error *err)
{
    if (request->host->is_ready(request->host->context))
        return handle_health(request, reply, err);
    problem_reply(reply, PROBLEM_BUSY, "the server is stopping");
    return QUOTA_OK;
}
