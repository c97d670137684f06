#include "quota/lease/lease_version.h"

static bool is_newer(const struct counter_version *a, const struct counter_version *b)
{
    return a->era != b->era ? a->era > b->era : a->revision > b->revision;
}

/* A counter of a later epoch shows that this node's primary was replaced, so its word is void. */
static bool is_comparable(const struct counter_version *a, const struct counter_version *b)
{
    return a->identity == b->identity && a->epoch == b->epoch;
}

void lease_version_note(struct lease_version *version, const struct counter_version *of_counter)
{
    if (is_comparable(of_counter, &version->own) && is_newer(of_counter, &version->seen))
        version->seen = *of_counter;
}

/* This confirmation may have left the primary before the counter's reply came. The next cannot
 * have, since the primary waits for the answer to each. */
bool lease_version_confirm(struct lease_version *version, int64_t epoch)
{
    struct counter_version *own = &version->own;
    const struct counter_version seen = version->seen_earlier;
    bool rises = epoch != own->epoch;

    own->epoch = epoch;
    if (is_comparable(&seen, own) && is_newer(&seen, own)) {
        own->era = seen.era + (seen.revision > own->revision);
        rises = true;
    }
    version->seen_earlier = version->seen;
    version->seen = (struct counter_version){0};
    return rises;
}
