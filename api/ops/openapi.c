/* GET /openapi.json. */
#include "api/core/handlers.h"

extern const char openapi_json[];
extern const size_t openapi_json_size;

enum quota_status handle_openapi(const struct request *request, struct reply *reply,
                                 struct quota_error *err)
{
    (void)request;
    (void)err;
    buffer_append(&reply->body, openapi_json, openapi_json_size);
    return QUOTA_OK;
}
