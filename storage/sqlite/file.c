#include "storage/sqlite/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct stat file_look(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file : (struct stat){0};
}

struct stat file_look_at_log(const char *path)
{
    char log[PATH_MAX];

    snprintf(log, sizeof log, "%s-wal", path);
    return file_look(log);
}

bool file_is_unchanged(const struct stat *before, const struct stat *after)
{
    return before->st_ino == after->st_ino && before->st_size == after->st_size &&
           before->st_mtim.tv_sec == after->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == after->st_mtim.tv_nsec;
}

bool file_is_in_read_only_folder(const char *path)
{
    char copy[PATH_MAX];

    snprintf(copy, sizeof copy, "%s", path);
    return faccessat(AT_FDCWD, dirname(copy), W_OK, AT_EACCESS) != 0 &&
           (errno == EROFS || errno == EACCES);
}

enum quota_status file_set_aside(const char *path, struct quota_error *err)
{
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    char from[PATH_MAX];
    char to[PATH_MAX];
    int number = 0;

    do
        snprintf(to, sizeof to, "%s.damaged-%d", path, ++number);
    while (access(to, F_OK) == 0);

    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        snprintf(from, sizeof from, "%s%s", path, suffixes[i]);
        snprintf(to, sizeof to, "%s.damaged-%d%s", path, number, suffixes[i]);
        if (rename(from, to) != 0 && errno != ENOENT)
            return quota_fail(err, QUOTA_STORAGE, "%s, and cannot be renamed to %s", err->message,
                              to);
    }
    quota_describe(err, "%s; it was kept as %s", err->message, to);
    return QUOTA_OK;
}
