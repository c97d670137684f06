#include "quota/model/subject.h"

#define AS_INFO(id, name, folder, column) {name, folder, column},
const struct level_info level_table[LEVEL_PLAN + 1] = {LEVELS(AS_INFO){"plan", "plans", "plan"}};

static const char known_paths[] =
    "a subject is users/U, users/U/tables/T, users/U/namespaces/N, groups/G, tables/T, "
    "namespaces/N, servers/S or plans/P";

static bool is_star(struct text name)
{
    return name.length == 1 && name.bytes[0] == '*';
}

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* The top bit of some byte is set if any is `*` or below, above `~`, or a colon. */
static inline uint64_t odd_bytes(uint64_t word)
{
    return word | (word - EACH_BYTE('*' + 1)) | (word + EACH_BYTE(1)) |
           ((word ^ EACH_BYTE(':')) - EACH_BYTE(1));
}

/* Whether a name is surely valid, tested eight bytes at a time because every check asks. Nearly all
 * real names pass; name_fault judges the others. */
static inline bool is_plain(struct text name)
{
    const unsigned char *bytes = (const unsigned char *)name.bytes;
    size_t length = name.length;
    uint64_t odd = 0;
    uint64_t word = EACH_BYTE('a');

    if (length == 0 || length > NAME_MAX_BYTES || bytes[0] == '.')
        return false;
    if (length >= 8) {
        for (size_t at = 0; at + 8 < length; at += 8) {
            memcpy(&word, bytes + at, 8);
            odd |= odd_bytes(word);
        }
        memcpy(&word, bytes + length - 8, 8);
    } else if (length >= 4) {
        uint32_t first;
        uint32_t last;
        memcpy(&first, bytes, 4);
        memcpy(&last, bytes + length - 4, 4);
        word = (uint64_t)first << 32 | last;
    } else {
        word = word << 24 | bytes[0] << 16 | bytes[length / 2] << 8 | bytes[length - 1];
    }
    return ((odd | odd_bytes(word)) & EACH_BYTE(0x80)) == 0;
}

/* What is wrong with a name, or NULL. */
__attribute__((noinline)) static const char *name_fault(struct text name)
{
    if (name.length == 0)
        return "is empty; a name has 1 to 255 bytes";
    if (name.length > NAME_MAX_BYTES)
        return "is too long; a name has 1 to 255 bytes";
    if (text_is_word(name, ".") || text_is_word(name, ".."))
        return "cannot be a name, since URLs give . and .. a meaning";
    if (name.bytes[0] == ' ' || name.bytes[name.length - 1] == ' ')
        return "starts or ends with a space, which a name cannot";
    while (name.length > 0) {
        uint32_t point = 0;
        size_t size = text_decode(name, &point);
        if (size == 0)
            return "is not valid UTF-8";
        if (text_is_control(point))
            return "has a control character, which a name cannot";
        if (point == '*')
            return "has a *, which a name cannot: * stands alone, for a quota's default";
        name = text_after(name, size);
    }
    return NULL;
}

enum quota_status subject_check_name(const char *what, struct text name, struct quota_error *err)
{
    const char *fault = is_plain(name) ? NULL : name_fault(name);
    if (fault == NULL)
        return QUOTA_OK;
    struct text shown = name.length > 0 ? name : text_of("");
    return quota_fail(err, QUOTA_INVALID, "%s \"%.*s\" %s", what, TEXT_SHOWN(shown), fault);
}

static enum quota_status check_half(const char *what, struct text half, struct quota_error *err)
{
    if (is_plain(half))
        return QUOTA_OK;
    if (text_find(half, ":") < half.length)
        return quota_fail(err, QUOTA_INVALID,
                          "%s \"%.*s\" has a colon; a colon only parts a table's two halves, as in "
                          "namespace:name",
                          what, TEXT_SHOWN(half));
    return subject_check_name(what, half, err);
}

enum quota_status subject_check_namespace(struct text namespace, struct quota_error *err)
{
    return check_half("namespace", namespace, err);
}

enum quota_status subject_split_table(struct text table, struct text *namespace, struct text *name,
                                      struct quota_error *err)
{
    const char *found = table.length > 0 ? memchr(table.bytes, ':', table.length) : NULL;
    if (found == NULL) {
        *namespace = text_of("default");
        *name = table;
        return check_half("table", table, err);
    }
    size_t colon = (size_t)(found - table.bytes);
    *namespace = (struct text){table.bytes, colon};
    *name = text_after(table, colon + 1);
    if (check_half("its namespace", *namespace, err) != QUOTA_OK ||
        check_half("its name", *name, err) != QUOTA_OK)
        return quota_fail(err, QUOTA_INVALID, "table \"%.*s\": %s", TEXT_SHOWN(table),
                          err->message);
    return QUOTA_OK;
}

/* Checks a name, and copies it. A table is copied in its long form, `namespace:name`. */
static enum quota_status store_name(enum level level, struct text name, char out[NAME_SIZE],
                                    struct quota_error *err)
{
    if (level == LEVEL_TABLE) {
        struct text namespace;
        TRY(subject_split_table(name, &namespace, &name, err));
        out = mempcpy(out, namespace.bytes, namespace.length);
        *out++ = ':';
    } else {
        TRY(level == LEVEL_NAMESPACE ? subject_check_namespace(name, err)
                                     : subject_check_name(level_table[level].name, name, err));
    }
    text_copy(out, name);
    return QUOTA_OK;
}

static enum quota_status start_subject(enum level level, struct text name, struct subject *out,
                                       struct quota_error *err)
{
    out->shape = (struct shape){level, level, is_star(name) && level != LEVEL_PLAN};
    out->within[0] = '\0';
    if (!out->shape.is_default)
        return store_name(level, name, out->name, err);
    text_copy(out->name, name);
    return QUOTA_OK;
}

enum quota_status subject_of_plan(struct text name, struct subject *out, struct quota_error *err)
{
    return start_subject(LEVEL_PLAN, name, out, err);
}

static enum quota_status narrow_subject(enum level level, struct text name, struct subject *subject,
                                        struct quota_error *err)
{
    if (subject->shape.within != LEVEL_USER || (level != LEVEL_TABLE && level != LEVEL_NAMESPACE))
        return quota_fail(err, QUOTA_INVALID, "no quota names both a %s and a %s; %s",
                          level_table[subject->shape.within].name, level_table[level].name,
                          known_paths);
    if (is_star(name))
        return quota_fail(err, QUOTA_INVALID,
                          "a user's rule names one %s, not *; users/%s covers them all",
                          level_table[level].name, subject->name);
    subject->shape.within = level;
    return store_name(level, name, subject->within, err);
}

enum quota_status subject_from_names(const struct text names[LEVEL_COUNT], struct subject *out,
                                     struct quota_error *err)
{
    bool is_started = false;
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        struct text name = names[level];
        if (name.length == 0)
            continue;
        if (level == LEVEL_NAMESPACE && is_started && names[LEVEL_TABLE].length > 0) {
            if (text_equal(name, subject_name(out, LEVEL_NAMESPACE)))
                continue;
            return quota_fail(err, QUOTA_INVALID,
                              "table \"%s\" is not in namespace \"%.*s\"; write the table as "
                              "namespace:name",
                              subject_name(out, LEVEL_TABLE).bytes, TEXT_SHOWN(name));
        }
        TRY(is_started ? narrow_subject(level, name, out, err)
                       : start_subject(level, name, out, err));
        is_started = true;
    }
    if (!is_started)
        return quota_fail(err, QUOTA_INVALID,
                          "a quota needs a subject: a user, group, table, namespace or server");
    return QUOTA_OK;
}

/* Takes `folder/name` from the rest of a path. The name is decoded into buffer. */
static enum quota_status take_step(struct text path, struct text *rest, enum level *level,
                                   char buffer[NAME_SIZE], struct text *name,
                                   struct quota_error *err)
{
    struct text folder = text_take_until(rest, "/");
    int found = 0;
    while (found <= LEVEL_PLAN && !text_equal(folder, text_of(level_table[found].folder)))
        found++;
    if (found > LEVEL_PLAN || rest->length == 0)
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" is not a subject; %s, and a / inside a name is written %%2F",
                          TEXT_SHOWN(path), known_paths);
    *level = (enum level)found;
    /* A name that does not fit is cut, and is then still too long. */
    if (!text_percent_decode(text_take_until(rest, "/"), buffer, NAME_SIZE, name))
        return quota_fail(err, QUOTA_INVALID,
                          "\"%.*s\" has a %% without two hexadecimal digits; a %% inside a name is "
                          "written %%25",
                          TEXT_SHOWN(path));
    return QUOTA_OK;
}

enum quota_status subject_parse(struct text path, struct subject *out, struct quota_error *err)
{
    if (path.length == 0)
        return quota_fail(err, QUOTA_INVALID, "the subject is empty; %s", known_paths);
    if (path.bytes[path.length - 1] == '/')
        return quota_fail(err, QUOTA_INVALID, "\"%.*s\" ends with a / and no name; %s",
                          TEXT_SHOWN(path), known_paths);

    struct text rest = path;
    for (bool is_started = false; rest.length > 0; is_started = true) {
        char buffer[NAME_SIZE];
        struct text name;
        enum level level = LEVEL_USER;
        TRY(take_step(path, &rest, &level, buffer, &name, err));
        TRY(is_started ? narrow_subject(level, name, out, err)
                       : start_subject(level, name, out, err));
    }
    return QUOTA_OK;
}

struct text subject_name(const struct subject *subject, enum level level)
{
    const struct shape *shape = &subject->shape;
    if (level == shape->level)
        return text_of(subject->name);

    struct text narrowest =
        text_of(shape->within == shape->level ? subject->name : subject->within);
    if (level == shape->within)
        return narrowest;
    if (level == LEVEL_NAMESPACE && shape->within == LEVEL_TABLE && !is_star(narrowest))
        return (struct text){narrowest.bytes, text_find(narrowest, ":")};
    return text_of("");
}

bool subject_broaden(const struct subject *narrow, struct subject *broad)
{
    struct shape *shape = &broad->shape;
    if (shape->within == LEVEL_TABLE && shape->level == LEVEL_USER) {
        shape->within = LEVEL_NAMESPACE;
        text_copy(broad->within, subject_name(narrow, LEVEL_NAMESPACE));
    } else if (shape->within != shape->level) {
        shape->within = shape->level;
        broad->within[0] = '\0';
    } else if (!shape->is_default) {
        *broad = *narrow;
        shape->is_default = true;
        text_copy(broad->name, text_of("*"));
    } else {
        return false;
    }
    return true;
}

static char *put_folder(char *at, enum level level)
{
    for (const char *letter = level_table[level].folder; *letter != '\0'; letter++)
        *at++ = *letter;
    *at++ = '/';
    return at;
}

static char *put_encoded(char *at, struct text name)
{
    static const char hex[] = "0123456789ABCDEF";
    static const bool is_reserved[256] = {
        ['/'] = true, ['%'] = true, ['?'] = true, ['#'] = true, [' '] = true};

    for (size_t i = 0; i < name.length; i++) {
        unsigned char byte = (unsigned char)name.bytes[i];
        if (is_reserved[byte]) {
            *at++ = '%';
            *at++ = hex[byte >> 4];
            *at++ = hex[byte & 15];
        } else {
            *at++ = (char)byte;
        }
    }
    return at;
}

size_t subject_path(const struct subject *subject, char out[SUBJECT_PATH_SIZE])
{
    char *at = put_encoded(put_folder(out, subject->shape.level), text_of(subject->name));
    if (subject->shape.within != subject->shape.level) {
        *at++ = '/';
        at = put_encoded(put_folder(at, subject->shape.within), text_of(subject->within));
    }
    *at = '\0';
    return (size_t)(at - out);
}

static char *put_checked_name(char *at, enum level level, const struct text names[LEVEL_COUNT])
{
    if (level == LEVEL_TABLE) {
        at = put_encoded(at, names[LEVEL_NAMESPACE]);
        *at++ = ':';
    }
    return put_encoded(at, names[level]);
}

size_t subject_path_for(struct shape shape, const struct text names[LEVEL_COUNT],
                        char out[SUBJECT_PATH_SIZE])
{
    char *at = put_folder(out, shape.level);
    if (shape.is_default)
        *at++ = '*';
    else
        at = put_checked_name(at, shape.level, names);
    if (shape.within != shape.level) {
        *at++ = '/';
        at = put_checked_name(put_folder(at, shape.within), shape.within, names);
    }
    *at = '\0';
    return (size_t)(at - out);
}
