/* Names and subject paths: the rules restated, and round trips between paths, names and checks. */
#include "quota/model/check.h"
#include "tests/fuzz/oracle.h"

static bool has(struct text text, char byte)
{
    return text.length > 0 && memchr(text.bytes, byte, text.length) != NULL;
}

static bool is_name(struct text name)
{
    return name.length >= 1 && name.length <= 255 && oracle_is_printable(name) && !has(name, '*') &&
           name.bytes[0] != ' ' && name.bytes[name.length - 1] != ' ' &&
           !text_equal(name, text_of(".")) && !text_equal(name, text_of(".."));
}

static bool is_name_at(enum level level, struct text name)
{
    if (level == LEVEL_TABLE && has(name, ':')) {
        size_t colon = (size_t)((const char *)memchr(name.bytes, ':', name.length) - name.bytes);
        struct text second = text_after(name, colon + 1);

        return is_name((struct text){name.bytes, colon}) && is_name(second) && !has(second, ':');
    }
    return is_name(name) && (level != LEVEL_NAMESPACE || !has(name, ':'));
}

static void check_same(const struct subject *a, const struct subject *b)
{
    MUST(a->shape.level == b->shape.level && a->shape.within == b->shape.within);
    MUST(a->shape.is_default == b->shape.is_default);
    MUST(strcmp(a->name, b->name) == 0 && strcmp(a->within, b->within) == 0);
}

/* A check that the subject covers is quoted the subject's own path. */
static void check_quoted_path(const struct subject *subject, const char *path)
{
    char quoted[SUBJECT_PATH_SIZE];
    struct quota_error err;
    struct check check;

    check_init(&check);
    check.names[LEVEL_USER] = text_of("anyone");
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct text name = subject_name(subject, level);

        if (name.length > 0 && !text_equal(name, text_of("*")))
            check.names[level] = name;
    }
    MUST(check_prepare(&check, &err) == QUOTA_OK);
    subject_path_for(subject->shape, check.names, quoted);
    MUST(strcmp(quoted, path) == 0);
}

static void check_round_trips(const struct subject *subject)
{
    char path[SUBJECT_PATH_SIZE];
    struct text names[LEVEL_COUNT];
    struct subject again;
    struct quota_error err;
    size_t length = subject_path(subject, path);

    MUST(length == strlen(path) && strpbrk(path, "?# ") == NULL);
    MUST(subject_parse(text_of(path), &again, &err) == QUOTA_OK);
    check_same(subject, &again);
    if (subject_is_plan(subject)) /* No check names one. */
        return;

    for (int level = 0; level < LEVEL_COUNT; level++)
        names[level] = subject_name(subject, level);
    MUST(subject_from_names(names, &again, &err) == QUOTA_OK);
    check_same(subject, &again);
    check_quoted_path(subject, path);
}

static void read_as_name(enum level level, struct text input)
{
    struct text names[LEVEL_COUNT] = {0};
    struct subject subject;
    struct quota_error err;
    struct check check;
    bool is_valid = is_name_at(level, input);

    check_init(&check);
    check.names[LEVEL_USER] = text_of("anyone");
    check.names[level] = input;
    MUST(oracle_accepts(check_prepare(&check, &err), &err) == is_valid);

    names[level] = input;
    bool is_taken = oracle_accepts(subject_from_names(names, &subject, &err), &err);
    MUST(is_taken == (is_valid || text_equal(input, text_of("*"))));
    if (is_taken)
        check_round_trips(&subject);
}

static void read_as_path(struct text input)
{
    struct subject subject;
    struct quota_error err;

    if (!oracle_accepts(subject_parse(input, &subject, &err), &err))
        return;
    MUST(subject.shape.is_default ? strcmp(subject.name, "*") == 0
                                  : is_name_at(subject.shape.level, text_of(subject.name)));
    MUST(subject.shape.within == subject.shape.level ||
         is_name_at(subject.shape.within, text_of(subject.within)));
    check_round_trips(&subject);
}

void fuzz_input(struct text input)
{
    read_as_path(input);
    for (int level = 0; level < LEVEL_COUNT; level++)
        read_as_name(level, input);
}
