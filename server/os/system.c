#include "server/os/system.h"

#include <arpa/inet.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void system_describe(struct quota_error *err, int code, const char *format, ...)
{
    char what[sizeof err->message];
    char reason[128];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    quota_describe(err, "%s: %s", what, strerror_r(code, reason, sizeof reason));
}

void system_close(int fd)
{
    if (fd >= 0)
        (void)close(fd);
}

void system_peer_address(int fd, char out[INET6_ADDRSTRLEN])
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {.v6 = {0}};
    socklen_t size = sizeof peer;

    *out = '\0';
    if (getpeername(fd, &peer.any, &size) != 0)
        return;
    if (peer.any.sa_family == AF_INET)
        (void)inet_ntop(AF_INET, &peer.v4.sin_addr, out, INET6_ADDRSTRLEN);
    else if (peer.any.sa_family == AF_INET6)
        (void)inet_ntop(AF_INET6, &peer.v6.sin6_addr, out, INET6_ADDRSTRLEN);
}

static mode_t inherited_umask;

void system_keep_files_private(void)
{
    inherited_umask = umask(0);
    umask(inherited_umask | S_IWGRP | S_IRWXO);
}

mode_t system_inherited_umask(void)
{
    return inherited_umask;
}

int64_t system_raise_file_limit(void)
{
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return limit.rlim_cur > INT32_MAX ? INT32_MAX : (int64_t)limit.rlim_cur;
}

int64_t system_core_count(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        return CPU_COUNT(&cores);
    return sysconf(_SC_NPROCESSORS_ONLN);
}
