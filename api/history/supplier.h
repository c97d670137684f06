/* Which stored quota gives one name of the history its limits. */
#ifndef API_HISTORY_SUPPLIER_H
#define API_HISTORY_SUPPLIER_H

#include "api/core/request.h"
#include "quota/model/document.h"

/* A quota, with its plan filled in. Zeroed, it is empty. */
struct filled_quota {
    struct document document;
    uint32_t own_types[LAYER_COUNT]; /* a bit for each that is not from the plan */
    bool has_narrower;               /* a user's, who has rules for tables or namespaces too */
};

/* Reads the quota of a name, or of `*`, in the request's open snapshot or change. The caller clears
 * out->document, even after a failure. */
enum quota_status supplier_read(const struct request *request, enum level level, const char *name,
                                struct filled_quota *out, struct quota_error *err);

/* Of a name's own quota and its level's default, the one whose limits or shadow limits apply. */
const struct filled_quota *supplier_of(const struct filled_quota *own,
                                       const struct filled_quota *fallback, enum layer layer);

/* Whether no limit applies to a name, since it lies in an exempt namespace. */
bool supplier_is_exempt(const struct settings *settings, enum level level, const char *name);

#endif
