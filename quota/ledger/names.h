/* The names in a check, with the hashes by which they are looked up. */
#ifndef QUOTA_LEDGER_NAMES_H
#define QUOTA_LEDGER_NAMES_H

#include "quota/model/subject.h"

/* One name for each level, as a prepared check holds them. */
struct names {
    const struct text *texts;
    uint64_t hashes[LEVEL_COUNT]; /* 0 for a name that is not given */
};

/* Callers choose the names, so the seed should be random. */
uint64_t name_hash(uint64_t seed, struct text text);

/* Borrows texts. */
void names_init(struct names *names, uint64_t seed, const struct text texts[LEVEL_COUNT]);

/* The long form of a name is `namespace:name` for a table, and otherwise just the name. */
size_t names_long_length(const struct names *names, enum level level);
void names_write_long(const struct names *names, enum level level, char *out);
bool names_match_long(const struct names *names, enum level level, struct text long_form);

/* Sets texts[level] from a name in its long form. A table also sets its namespace. */
void name_place(struct text texts[LEVEL_COUNT], enum level level, const char *long_form);

#endif
