#include "api/history/supplier.h"

#include "storage/quotas/plans.h"
#include "storage/quotas/quotas.h"

static enum quota_status note_narrower(void *context, struct document *document)
{
    bool *has_narrower = context;
    struct subject subject;

    document_subject(document, &subject);
    *has_narrower = subject.shape.within != subject.shape.level;
    return *has_narrower ? STORE_STOP : QUOTA_OK;
}

enum quota_status supplier_read(const struct request *request, enum level level, const char *name,
                                struct filled_quota *out, struct quota_error *err)
{
    struct subject subject = {.shape = {level, level, strcmp(name, "*") == 0}};
    struct quota_filter filter = {.names[LEVEL_USER] = text_of(name)};

    *out = (struct filled_quota){0};
    text_copy(subject.name, text_of(name));
    TRY(quotas_get(request->store, &subject, &out->document, err));
    document_expire(&out->document, request->instant_ms);
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        out->own_types[layer] = document_types(&out->document, layer);
    TRY(plans_fill(request->store, &out->document, err));
    return level == LEVEL_USER
               ? quotas_list(request->store, &filter, note_narrower, &out->has_narrower, err)
               : QUOTA_OK;
}

const struct filled_quota *supplier_of(const struct filled_quota *own,
                                       const struct filled_quota *fallback, enum layer layer)
{
    return own->document.bypass || document_has_layer(&own->document, layer) ? own : fallback;
}

bool supplier_is_exempt(const struct settings *settings, enum level level, const char *name)
{
    return (level == LEVEL_TABLE || level == LEVEL_NAMESPACE) &&
           settings_is_exempt(settings, (struct text){name, strcspn(name, ":")});
}
