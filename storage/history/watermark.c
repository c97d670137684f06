#include "storage/history/watermark.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS 20

static int open_beside(const char *db_path, int flags)
{
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%.*s.watermark", (int)(strlen(db_path) - strlen(".db")),
                   db_path);
    return open(path, flags | O_CLOEXEC, 0666);
}

int64_t watermark_read(const char *db_path)
{
    char line[DIGITS + 2] = "";
    char *end = line;
    int file = open_beside(db_path, O_RDONLY);

    if (file < 0)
        return -1;
    int64_t sec = read(file, line, DIGITS + 1) > 0 ? strtoll(line, &end, 10) : -1;
    close(file);
    return *end == '\n' ? sec : -1;
}

/* The line has a fixed width and is written in place, so that a full disk has room for it. */
void watermark_write(const char *db_path, int64_t sec)
{
    int file = open_beside(db_path, O_WRONLY | O_CREAT);

    if (file < 0)
        return;
    (void)dprintf(file, "%0*" PRId64 "\n", DIGITS, sec);
    close(file);
}
