/* Interned names. One look-up leads from a name in a check to its limits and its latest bucket. */
#ifndef QUOTA_NAME_H
#define QUOTA_NAME_H

#include "quota/pool.h"
#include "quota/subject.h"
#include "quota/table.h"

/* With a short text it is one cache line, which tells a check all that it needs of a plain rule. */
struct name {
    struct entry entry;
    struct meter *meters;  /* of the subject that is just this name */
    struct bucket *recent; /* the one last used of those that it holds */
    uint32_t references;   /* by rules and buckets */
    uint32_t pair_rules;   /* rules for a user within a table or namespace that have this name */
    uint16_t length;
    uint8_t level;
    bool has_bypass : 1;
    bool has_other_layers : 1; /* shadow or override limits are among the meters */
    char text[];               /* a table in its long form */
};

struct names {
    struct table by_level[LEVEL_COUNT];
    struct pool short_names;
    uint64_t seed; /* random, since callers choose the names */
};

/* One name for each level, as a prepared check holds them, with their hashes. */
struct name_keys {
    const struct text *texts;
    uint64_t hashes[LEVEL_COUNT]; /* 0 for a name that is not given */
};

bool names_init(struct names *names, uint64_t seed);

/* Every name must have been released. */
void names_destroy(struct names *names);

/* These two read only the seed, so they need no lock. keys borrows texts. */
uint64_t name_hash(const struct names *names, struct text text);
void name_keys_init(struct name_keys *keys, const struct names *names,
                    const struct text texts[LEVEL_COUNT]);

/* Whether text is the long form of the name at that level, or empty where none is given. */
bool name_keys_spell(const struct name_keys *keys, enum level level, struct text text);

/* Whether it brings a bypass to a check, or a user's rule for a table or namespace. The table or
 * namespace tells of such a rule, and the user does not. */
static inline bool name_is_special(const struct name *name)
{
    return name->level == LEVEL_USER ? name->has_bypass : name->pair_rules > 0;
}

/* NULL if the name is not given, or not interned. */
struct name *name_find(const struct names *names, const struct name_keys *keys, enum level level);

/* Finds or interns a given name, and takes a reference. NULL without memory. */
struct name *name_acquire(struct names *names, const struct name_keys *keys, enum level level);

/* Accepts NULL. */
void name_release(struct names *names, struct name *name);

/* Sets texts[level] from a name in its long form; a table also sets its namespace. */
void name_place(struct text texts[LEVEL_COUNT], enum level level, const char *long_form);

#endif
