/* The manual clock, for tests. */
#include "api/core/handlers.h"
#include "api/json/input.h"

/* 2200-01-01, well short of where nanoseconds overflow. */
#define LATEST_MS INT64_C(7258118400000)

static enum quota_status read_advance(json_t *body, int64_t now_ms, int64_t *out_ms,
                                      struct quota_error *err)
{
    static const char *const fields[] = {"advance_ms", NULL};
    TRY(input_object("the body", body, fields, err));
    return input_integer("advance_ms", json_object_get(body, "advance_ms"), 0,
                         now_ms < LATEST_MS ? LATEST_MS - now_ms : 0, out_ms, err);
}

enum quota_status handle_clock(const struct request *request, struct reply *reply,
                               struct quota_error *err)
{
    json_t *body = NULL;
    TRY(input_parse(request->body, &body, err));
    int64_t advance_ms = 0;
    enum quota_status status = read_advance(body, request->instant_ms, &advance_ms, err);
    json_decref(body);
    if (status != QUOTA_OK)
        return status;

    const struct host *host = request->host;
    int64_t now_ns = host->advance_clock_ns(host->context, advance_ms * NS_PER_MS);
    buffer_put(&reply->body, "{\"now\":");
    buffer_instant(&reply->body, now_ns / NS_PER_MS);
    buffer_put(&reply->body, "}");
    return QUOTA_OK;
}
