/* Limits and buckets as they are known outside the engine: by their names, with no pointers. */
#ifndef QUOTA_MODEL_KEYS_H
#define QUOTA_MODEL_KEYS_H

#include "quota/model/limit.h"
#include "quota/model/subject.h"

/* Which limit of which rule. */
struct limit_key {
    struct subject subject;
    enum layer layer;
    enum type type;
    enum period period;
    enum scope scope;
    bool is_reduction; /* the second bucket of a limit with `reduce` */
};

struct bucket_key {
    struct limit_key limit;
    char holder[NAME_SIZE];          /* the name at the rule's level; "" if shared by all */
    char server[NAME_MAX_BYTES + 1]; /* "" in cluster scope, or for checks that name none */
    bool is_overflow;                /* shared by newcomers past a cap */
};

/* Buckets are listed in the order of a text: the path of the subject that supplies the limit, the
 * holder and the server, each followed by SORT_KEY_SEPARATOR, and then SORT_KEY_LETTERS letters for
 * the rest. The separator sorts before any byte of a name, so keys are in the order of their parts.
 */
#define SORT_KEY_SEPARATOR '\1'
#define SORT_KEY_PERIOD_LETTERS 6 /* each for four bits */
#define SORT_KEY_LETTERS (4 + SORT_KEY_PERIOD_LETTERS)
#define SORT_KEY_SIZE (SUBJECT_PATH_SIZE + NAME_SIZE + NAME_MAX_BYTES + SORT_KEY_LETTERS + 2)

#endif
