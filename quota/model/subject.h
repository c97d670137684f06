/* Whom a quota is for: levels, names, and the paths that spell them. */
#ifndef QUOTA_MODEL_SUBJECT_H
#define QUOTA_MODEL_SUBJECT_H

#include "quota/base/status.h"
#include "quota/base/text.h"

#define NAME_MAX_BYTES 255
/* Holds any name and a NUL. A table, `namespace:name`, is the longest. */
#define NAME_SIZE (2 * NAME_MAX_BYTES + 2)
/* Holds any path and a NUL, with every byte of a user and a table percent-encoded. */
#define SUBJECT_PATH_SIZE (9 * NAME_MAX_BYTES + 32)

/* Each level's field in a check, folder in a path and column in SQL. When limits at two levels tie,
 * the earlier level is the one reported. */
/* clang-format off */
#define LEVELS(X)                                           \
    X(USER,      "user",      "users",      "user")         \
    X(GROUP,     "group",     "groups",     "user_group")   \
    X(TABLE,     "table",     "tables",     "table_name")   \
    X(NAMESPACE, "namespace", "namespaces", "namespace")    \
    X(SERVER,    "server",    "servers",    "server")
/* clang-format on */

#define AS_ENUM(id, ...) LEVEL_##id,
/* A plan is a subject too, but no check names one, so it is outside every array of levels. */
enum level { LEVELS(AS_ENUM) LEVEL_COUNT, LEVEL_PLAN = LEVEL_COUNT };
#undef AS_ENUM

struct level_info {
    const char *name, *folder, *column;
};

extern const struct level_info level_table[LEVEL_PLAN + 1];

/* A subject without its names. `users/ * /tables/T` is {LEVEL_USER, LEVEL_TABLE, true}. */
struct shape {
    enum level level;
    enum level within; /* LEVEL_TABLE or LEVEL_NAMESPACE for a user's narrower rule, else level */
    bool is_default;
};

struct subject {
    struct shape shape;
    char name[NAME_SIZE];   /* "*" for a default; a table is in its long form */
    char within[NAME_SIZE]; /* "" unless shape.within differs from shape.level */
};

static inline bool subject_is_plan(const struct subject *subject)
{
    return subject->shape.level == LEVEL_PLAN;
}

/* The subject `plans/NAME`. Refuses a bad name. */
enum quota_status subject_of_plan(struct text name, struct subject *out, struct quota_error *err);

/* Checks the rules for any name but a table's. `what` names the field in the message. */
enum quota_status subject_check_name(const char *what, struct text name, struct quota_error *err);

/* A namespace is half of a table, so it also has no colon. */
enum quota_status subject_check_namespace(struct text namespace, struct quota_error *err);

/* Checks a table, `t` or `namespace:t`, and gives its halves; the first may be "default". */
enum quota_status subject_split_table(struct text table, struct text *namespace, struct text *name,
                                      struct quota_error *err);

/* Builds a subject from plain names, each empty when unused. A table may be short, and may come
 * with its own namespace. Refuses bad names, and combinations that are no subject. */
enum quota_status subject_from_names(const struct text names[LEVEL_COUNT], struct subject *out,
                                     struct quota_error *err);

/* Reads a path such as `users/a%2Fb/tables/t`. */
enum quota_status subject_parse(struct text path, struct subject *out, struct quota_error *err);

/* The subject's name at a level, or an empty text. A table has its namespace. */
struct text subject_name(const struct subject *subject, enum level level);

/* Steps `broad`, which starts as a copy of `narrow`, to the next subject in order of precedence
 * that covers all that `narrow` does. False if there is none. */
bool subject_broaden(const struct subject *narrow, struct subject *broad);

/* Writes the canonical path and returns its length. Only / % ? # and space are encoded. */
size_t subject_path(const struct subject *subject, char out[SUBJECT_PATH_SIZE]);

/* The same, for the subject of this shape that covers a check with these names. The table is
 * given as a check holds it: without its namespace, which is in names[LEVEL_NAMESPACE]. */
size_t subject_path_for(struct shape shape, const struct text names[LEVEL_COUNT],
                        char out[SUBJECT_PATH_SIZE]);

#endif
