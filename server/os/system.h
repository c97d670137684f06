/* Small services of the operating system that several parts of the server need. */
#ifndef SERVER_OS_SYSTEM_H
#define SERVER_OS_SYSTEM_H

#include <netinet/in.h>
#include <sys/stat.h>

#include "quota/base/status.h"
#include "quota/base/text.h"

/* Describes a failure as "WHAT: REASON", given its errno, and yields QUOTA_SYSTEM. */
__attribute__((format(printf, 3, 4))) void system_describe(struct quota_error *err, int code,
                                                           const char *format, ...);
#define system_fail(err, code, ...) (system_describe((err), (code), __VA_ARGS__), QUOTA_SYSTEM)

/* Accepts -1. */
void system_close(int fd);

/* Writes the IP address at a socket's other end, or "" if it has none. */
void system_peer_address(int fd, char out[INET6_ADDRSTRLEN]);

/* Narrows the umask, so that the process makes folders with mode 0750 at most, and files with 0640.
 * Call it once, before any thread starts. The second gives the umask as it was before. */
void system_keep_files_private(void);
mode_t system_inherited_umask(void);

/* Raises the limit on open files as far as it goes, and returns it. */
int64_t system_raise_file_limit(void);

/* The cores that this process may run on. */
int64_t system_core_count(void);

#endif
