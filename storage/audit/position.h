/* Places and special entries in the audit trail. */
#ifndef STORAGE_AUDIT_POSITION_H
#define STORAGE_AUDIT_POSITION_H

#include <stdbool.h>
#include <stdint.h>

/* Both the subject and the layer of an entry for a setting, whose name is the entry's type. */
#define AUDIT_SETTINGS "settings"
/* The layer of a usage reset. Its type is "reset", and it has no before or after. */
#define AUDIT_USAGE "usage"

/* An entry's place in a trail; zeroed, the start of any. Restoring a backup reuses ids and
 * revisions, but not their random stamps, so two trails that share a position agree up to it. */
struct position {
    int64_t id, revision, stamp;
};

static inline bool position_equal(struct position a, struct position b)
{
    return a.id == b.id && a.revision == b.revision && a.stamp == b.stamp;
}

#endif
