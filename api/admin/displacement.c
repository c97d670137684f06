#include "api/admin/displacement.h"

/* Steps to the next subject in order of precedence that covers all that `narrow` does. */
static bool broaden(const struct subject *narrow, struct subject *broad)
{
    struct shape *shape = &broad->shape;
    if (shape->within == LEVEL_TABLE && shape->level == LEVEL_USER) {
        shape->within = LEVEL_NAMESPACE;
        text_copy(broad->within, subject_name(narrow, LEVEL_NAMESPACE));
    } else if (shape->within != shape->level) {
        shape->within = shape->level;
        broad->within[0] = '\0';
    } else if (!shape->is_default) {
        *broad = *narrow;
        shape->is_default = true;
        text_copy(broad->name, text_of("*"));
    } else {
        return false;
    }
    return true;
}

enum quota_status displacement_find(struct store *store, const struct document *document,
                                    struct document *out, struct quota_error *err)
{
    struct subject narrow;
    document_subject(document, &narrow);
    struct subject broad = narrow;
    *out = (struct document){0};
    /* A user with a bypass skips the defaults. */
    while (broaden(&narrow, &broad) && !(document->bypass && broad.shape.is_default)) {
        TRY(quotas_get(store, &broad, out, err));
        if (document_has_layer(out, LAYER_LIMITS))
            break;
        document_clear(out);
    }
    return QUOTA_OK;
}
