#include "server/os/time_zone.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-"
#define LONGEST_NAME 64

/* UTC needs no database. */
static bool is_utc(const char *name)
{
    return strcmp(name, "UTC") == 0;
}

/* The folder that the C library reads. */
static const char *database(void)
{
    const char *folder = getenv("TZDIR"); // NOLINT(concurrency-mt-unsafe)
    return folder != NULL && *folder != '\0' ? folder : "/usr/share/zoneinfo";
}

static bool is_in_database(const char *name)
{
    static const char magic[] = "TZif";
    char path[PATH_MAX];
    char start[sizeof magic] = "";

    (void)snprintf(path, sizeof path, "%s/%s", database(), name);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return false;
    bool is_zone = fgets(start, sizeof start, file) != NULL && strcmp(start, magic) == 0;
    (void)fclose(file);
    return is_zone;
}

enum quota_status time_zone_check(const char *name, struct quota_error *err)
{
    /* `localtime` is another zone on each machine, so nodes could not tell whether they agree. */
    bool is_name = name[strspn(name, NAME_LETTERS)] == '\0' && name[0] != '/' &&
                   strlen(name) <= LONGEST_NAME && strcmp(name, "localtime") != 0;
    if (is_utc(name) || (is_name && is_in_database(name)))
        return QUOTA_OK;
    return quota_fail(
        err, QUOTA_INVALID,
        "\"%.100s\" is no zone in %.400s; write it like Europe/Berlin or UTC, in that "
        "letter case, and see that tzdata is installed",
        name, database());
}

static int64_t offset_of_process(int64_t sec)
{
    const time_t instant = sec;
    struct tm local;
    return localtime_r(&instant, &local) != NULL ? local.tm_gmtoff : 0;
}

time_zone_fn *time_zone_of_process(void)
{
    tzset(); /* This reads the zone's file, so that localtime_r never has to. */
    return offset_of_process;
}

enum quota_status time_zone_adopt(const char *name, time_zone_fn **out, struct quota_error *err)
{
    char value[LONGEST_NAME + 2];

    *out = NULL;
    if (is_utc(name))
        return QUOTA_OK;
    (void)snprintf(value, sizeof value, ":%s", name);
    if (setenv("TZ", value, 1) != 0) // NOLINT(concurrency-mt-unsafe)
        return quota_fail(err, QUOTA_NOMEM, "no memory to set the time zone");
    *out = time_zone_of_process();
    return QUOTA_OK;
}
