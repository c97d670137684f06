/* The refusals of one user in one minute, for one reason and by one limit as it was then. */
#ifndef QUOTA_COUNTING_REFUSAL_H
#define QUOTA_COUNTING_REFUSAL_H

#include "quota/base/table.h"
#include "quota/model/check.h"

/* All that tells refusals apart. The texts are borrowed. Those of the limit are "" if there
 * is none. */
struct refusal_key {
    int64_t minute; /* its start */
    const char *user, *reason, *subject, *type, *per;
    int64_t amount;
    bool is_shadow;
};

struct counted_refusal {
    struct entry entry; /* its hash stands for the key */
    struct refusal_key key;
    int64_t count;
    char texts[];
};

/* Copies the key, with a count of 0. NULL without memory. The caller frees the result with free. */
struct counted_refusal *refusal_create(const struct refusal_key *key);

/* Orders keys by their fields, in turn. */
int refusal_compare(const struct refusal_key *a, const struct refusal_key *b);

/* The same, for qsort on an array of pointers to counted refusals. */
int refusal_by_key(const void *left, const void *right);

#endif
