/* The files that the build compiles in: GET /, /web/FILE and /openapi.json. They hold no data, so
 * they need no token. */
#include "api/ops/dashboard.h"

#include "api/core/handlers.h"

/* Only our own files may run or be fetched, and no script may turn a string into markup. */
#define POLICY                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'; trusted-types 'none'"

extern const char openapi_json[];
extern const size_t openapi_json_size;

static const struct {
    const char *name, *value;
} headers[] = {
    {"Content-Security-Policy", POLICY},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    /* After an upgrade, a browser must not mix the modules of two releases. */
    {"Cache-Control", "no-cache"},
};

static enum quota_status send_file(struct text name, struct reply *reply, struct quota_error *err)
{
    const struct dashboard_file *file = dashboard_files;
    while (file->name != NULL && !text_equal(text_of(file->name), name))
        file++;
    if (file->name == NULL)
        return quota_fail(err, QUOTA_NOT_FOUND, "the dashboard has no file %.*s; it starts at /",
                          TEXT_SHOWN(name));

    reply->content_type = file->content_type;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        reply_header(reply, headers[i].name, "%s", headers[i].value);
    buffer_append(&reply->body, file->bytes, *file->size);
    return QUOTA_OK;
}

enum quota_status handle_dashboard(const struct request *request, struct reply *reply,
                                   struct quota_error *err)
{
    (void)request;
    return send_file(text_of("index.html"), reply, err);
}

enum quota_status handle_dashboard_file(const struct request *request, struct reply *reply,
                                        struct quota_error *err)
{
    return send_file(request->tail, reply, err);
}

enum quota_status handle_openapi(const struct request *request, struct reply *reply,
                                 struct quota_error *err)
{
    (void)request;
    (void)err;
    buffer_append(&reply->body, openapi_json, openapi_json_size);
    return QUOTA_OK;
}
