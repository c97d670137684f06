#include "tests/support/document.h"

bool document_equal(const struct document *a, const struct document *b)
{
    if (a->count != b->count || a->bypass != b->bypass ||
        a->override_until_ms != b->override_until_ms ||
        a->override_replaces != b->override_replaces)
        return false;
    for (size_t i = 0; i < a->count; i++) {
        if (!limit_equal(&a->limits[i], &b->limits[i]))
            return false;
    }
    return true;
}
