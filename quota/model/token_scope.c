#include "quota/model/token_scope.h"

#include <stdlib.h>

/* A subject as the names that a check must have to fall under it. Unused levels are empty. */
struct names_of {
    struct text at[LEVEL_COUNT];
};

struct token_scope {
    char *paths; /* these and the names are stored after the subjects */
    size_t count;
    struct names_of subjects[];
};

static void set_name(struct names_of *names, enum level level, struct text name)
{
    if (level == LEVEL_TABLE && text_contains(name, ":"))
        names->at[LEVEL_NAMESPACE] = text_take_until(&name, ":");
    names->at[level] = name;
}

/* The result borrows from the subject. */
static struct names_of names_of(const struct subject *subject)
{
    struct names_of names = {0};
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        set_name(&names, level, subject_name(subject, level));
    return names;
}

static enum quota_status read_subject(struct text path, size_t number, struct subject *out,
                                      struct quota_error *err)
{
    if (subject_parse(path, out, err) != QUOTA_OK || out->shape.level >= LEVEL_COUNT)
        return quota_fail(err, QUOTA_INVALID,
                          "word %zu of the scope is not a subject such as namespaces/N, users/U, "
                          "tables/T, groups/G or servers/S; a space in a name is written %%20",
                          number);
    if (out->shape.is_default)
        return quota_fail(err, QUOTA_INVALID,
                          "word %zu of the scope is a default; name each tenant, or leave the "
                          "scope out to cover everyone",
                          number);
    return QUOTA_OK;
}

/* Checks the paths, and gives their number and the size of their canonical forms. */
static enum quota_status measure(struct text paths, size_t *count, size_t *size,
                                 struct quota_error *err)
{
    do {
        struct subject subject;
        char path[SUBJECT_PATH_SIZE];
        TRY(read_subject(text_take_until(&paths, " "), ++*count, &subject, err));
        *size += subject_path(&subject, path) + 1;
        if (*size > TOKEN_SCOPE_MAX_BYTES + 1)
            return quota_fail(err, QUOTA_INVALID,
                              "a scope has at most %d bytes; name a namespace or use two tokens",
                              TOKEN_SCOPE_MAX_BYTES);
    } while (paths.length > 0);
    return QUOTA_OK;
}

enum quota_status token_scope_parse(struct text paths, struct token_scope **out,
                                    struct quota_error *err)
{
    size_t count = 0;
    size_t size = 0;
    *out = NULL;
    TRY(measure(paths, &count, &size, err));

    /* A subject's names are shorter than its path, so `size` is enough for them too. */
    struct token_scope *scope = malloc(sizeof *scope + count * sizeof *scope->subjects + 2 * size);
    if (scope == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for a scope");
    scope->count = count;
    scope->paths = (char *)(scope->subjects + count);

    char *next_path = scope->paths;
    char *next_name = scope->paths + size;
    for (size_t i = 0; i < count; i++) {
        struct subject subject;
        char path[SUBJECT_PATH_SIZE];
        (void)subject_parse(text_take_until(&paths, " "), &subject, err);
        next_path = mempcpy(next_path, path, subject_path(&subject, path));
        *next_path++ = i + 1 < count ? ' ' : '\0';

        scope->subjects[i] = names_of(&subject);
        for (struct text *name = scope->subjects[i].at; name < scope->subjects[i].at + LEVEL_COUNT;
             name++) {
            name->bytes = memcpy(next_name, name->bytes, name->length);
            next_name += name->length;
        }
    }
    *out = scope;
    return QUOTA_OK;
}

const char *token_scope_paths(const struct token_scope *scope)
{
    return scope->paths;
}

struct text token_scope_common_name(const struct token_scope *scope, enum level level)
{
    if (scope == NULL || level == LEVEL_TABLE)
        return text_of("");
    for (size_t i = 1; i < scope->count; i++) {
        if (!text_equal(scope->subjects[i].at[level], scope->subjects->at[level]))
            return text_of("");
    }
    return scope->subjects->at[level];
}

void token_scope_narrow(const struct token_scope *scope, struct text names[LEVEL_COUNT])
{
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        if (names[level].length == 0)
            names[level] = token_scope_common_name(scope, level);
    }
}

/* Whether `narrow` has each name that `broad` has. A default's `*` stands for any, or none. */
static bool encloses(const struct text broad[LEVEL_COUNT], const struct text narrow[LEVEL_COUNT])
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct text name = broad[level];
        if (name.length > 0 && name.bytes[0] != '*' && !text_equal(name, narrow[level]))
            return false;
    }
    return true;
}

bool token_scope_covers_check(const struct token_scope *scope, const struct text names[LEVEL_COUNT])
{
    for (size_t i = 0; scope != NULL && i < scope->count; i++) {
        if (encloses(scope->subjects[i].at, names))
            return true;
    }
    return scope == NULL;
}

bool token_scope_covers(const struct token_scope *scope, const struct subject *subject)
{
    if (scope == NULL)
        return true;
    struct names_of names = names_of(subject);
    return token_scope_covers_check(scope, names.at);
}

bool token_scope_covers_path(const struct token_scope *scope, const char *path)
{
    struct subject subject;
    struct quota_error ignored;
    return scope == NULL || (subject_parse(text_of(path), &subject, &ignored) == QUOTA_OK &&
                             token_scope_covers(scope, &subject));
}

bool token_scope_covers_name(const struct token_scope *scope, enum level level, struct text name)
{
    if (scope == NULL)
        return true;
    struct names_of names = {0};
    set_name(&names, level, name);
    return token_scope_covers_check(scope, names.at);
}

/* Whether a subject encloses one that the scope names. */
static bool encloses_any(const struct token_scope *scope, const struct subject *subject)
{
    struct names_of names = names_of(subject);
    for (size_t i = 0; subject->shape.level < LEVEL_COUNT && i < scope->count; i++) {
        if (encloses(names.at, scope->subjects[i].at))
            return true;
    }
    return false;
}

static bool names_it(const struct token_scope *scope, const struct subject *subject)
{
    struct names_of names = names_of(subject);
    for (size_t i = 0; !subject->shape.is_default && i < scope->count; i++) {
        if (encloses(names.at, scope->subjects[i].at) && encloses(scope->subjects[i].at, names.at))
            return true;
    }
    return false;
}

bool token_scope_is_above(const struct token_scope *scope, const struct subject *subject)
{
    return scope == NULL || (token_scope_covers(scope, subject) && !names_it(scope, subject));
}

bool token_scope_sees(const struct token_scope *scope, const struct subject *subject)
{
    return token_scope_covers(scope, subject) || subject->shape.level == LEVEL_SERVER ||
           encloses_any(scope, subject);
}

enum quota_status token_scope_refuse(const struct token_scope *scope, const char *what,
                                     struct quota_error *err)
{
    return quota_fail(err, QUOTA_FORBIDDEN, "%.400s is outside this token's scope, which is %s",
                      what, scope->paths);
}

enum quota_status token_scope_require_covered(const struct token_scope *scope,
                                              const struct subject *subject,
                                              struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];
    if (token_scope_covers(scope, subject))
        return QUOTA_OK;
    subject_path(subject, path);
    return token_scope_refuse(scope, path, err);
}

enum quota_status token_scope_require_beneath(const struct token_scope *scope,
                                              const struct subject *subject,
                                              struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];
    if (token_scope_is_above(scope, subject))
        return QUOTA_OK;
    TRY(token_scope_require_covered(scope, subject, err));
    subject_path(subject, path);
    return quota_fail(err, QUOTA_FORBIDDEN,
                      "%s is this token's ceiling; it may change only the subjects beneath that",
                      path);
}
