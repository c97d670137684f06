#include "server/os/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "server/os/system.h"

#define LONGEST_FILE_NAME 64

static enum quota_status make_with_parents(const char *path, struct quota_error *err)
{
    char prefix[PATH_MAX];
    size_t length = strlen(path);
    if (length >= PATH_MAX - LONGEST_FILE_NAME)
        return system_fail(err, ENAMETOOLONG, "cannot make the data folder %.255s", path);

    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        text_copy(prefix, (struct text){path, end});
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return system_fail(err, errno, "cannot make the data folder %s", path);
    }
    return QUOTA_OK;
}

/* The lock is on the folder itself, so there is no file to go stale or to be deleted. */
enum quota_status folder_claim(const char *path, int *lock_fd, struct quota_error *err)
{
    *lock_fd = -1;
    TRY(make_with_parents(path, err));

    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return system_fail(err, errno, "cannot open the data folder %s", path);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
        *lock_fd = fd;
        return QUOTA_OK;
    }
    int code = errno;
    system_close(fd);
    if (code != EWOULDBLOCK)
        return system_fail(err, code, "cannot lock the data folder %s", path);
    return quota_fail(err, QUOTA_CONFLICT,
                      "the data folder %s is already in use by another quotad: stop that one, or "
                      "choose another folder with --data",
                      path);
}

bool folder_is_claimed(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_claimed = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    system_close(fd);
    return is_claimed;
}

void folder_file(const char *path, const char *name, char out[PATH_MAX])
{
    (void)snprintf(out, PATH_MAX, "%s/%s", path, name);
}
