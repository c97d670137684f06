/* Holders: the users, groups, tables, namespaces and servers that have a rule or a bucket.
 *
 * A user within a table or a namespace is a holder too, called narrow. So is each default, under
 * the name `*`: it has the default's rule, and the buckets that belong to no one name.
 *
 * One look-up leads from a name in a check to its rule and its first bucket. */
#ifndef QUOTA_LEDGER_HOLDER_H
#define QUOTA_LEDGER_HOLDER_H

#include "quota/base/list.h"
#include "quota/base/pool.h"
#include "quota/base/table.h"
#include "quota/ledger/bucket.h"
#include "quota/ledger/names.h"

struct holder {
    struct later_bucket *later_buckets;
    struct bucket first_bucket; /* most holders have only one */
    struct entry entry;
    struct rule *rule; /* of the subject that is just this holder, or NULL */
    union {
        struct narrow_holder *narrower; /* of a user: the first of theirs */
        size_t narrow_count;            /* of a table or namespace: how many are within it */
        struct version *latest_version; /* of a default */
    };
    uint32_t references; /* by its rule, by buckets, by versions and by narrow holders */
    uint32_t edition;    /* of the defaults that its buckets have followed */
    uint16_t length;
    uint8_t level : 3, within_level : 3, is_default : 1;
    uint8_t was_restored : 1; /* its buckets may be of a scope that its limits no longer have */
    bool has_bypass;
    char name[]; /* a table's is in its long form */
};

/* It lies just before the holder that it describes. */
struct narrow_holder {
    struct holder *user, *within;
    struct narrow_holder *next, **link; /* among the user's; a default is in no list */
};

struct holders {
    uint64_t seed;
    struct holder *defaults[LEVEL_COUNT]; /* these always exist, and are in no table */
    struct table by_level[LEVEL_COUNT];
    struct table narrow;
    struct pool cells;
};

bool holders_init(struct holders *holders, uint64_t seed);

/* Every reference must have been released. Accepts one that failed to start. */
void holders_destroy(struct holders *holders);

/* NULL if the name is not given, or has no holder. */
struct holder *holder_find(const struct holders *holders, const struct names *names,
                           enum level level);

/* The user, who may be the default, within a table or namespace. NULL if there is no such holder.
 */
struct holder *holder_find_narrow(const struct holders *holders, const struct holder *user,
                                  const struct holder *within);

/* Finds or adds the holder of this shape for these names, and takes a reference to it. NULL without
 * memory. */
struct holder *holder_acquire(struct holders *holders, const struct names *names,
                              struct shape shape);

/* The same for a subject. */
struct holder *holder_acquire_subject(struct holders *holders, const struct subject *subject);

/* Accepts NULL. */
void holder_release(struct holders *holders, struct holder *holder);

static inline bool holder_is_narrow(const struct holder *holder)
{
    return holder->within_level != holder->level;
}

static inline struct narrow_holder *holder_as_narrow(const struct holder *holder)
{
    return (struct narrow_holder *)holder - 1;
}

static inline struct holder *holder_of_narrow(const struct narrow_holder *narrow)
{
    return (struct holder *)(narrow + 1);
}

/* The default that covers the holder, which may be itself. NULL only if that is a narrow one. */
struct holder *holder_default(const struct holders *holders, const struct holder *holder);

/* The subject that is just this holder or, with `as_default`, the default that covers it. */
void holder_subject(const struct holder *holder, bool as_default, struct subject *out);

#endif
