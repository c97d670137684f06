/* The data folder, which one server at a time may use. */
#ifndef SERVER_OS_FOLDER_H
#define SERVER_OS_FOLDER_H

#include <limits.h>
#include <stdbool.h>

#include "quota/base/status.h"

/* Makes the folder, with its parents, and locks it. The lock lasts until *lock_fd is closed or the
 * process ends, however that happens. *lock_fd is -1 after a failure. */
enum quota_status folder_claim(const char *path, int *lock_fd, struct quota_error *err);

/* Writes the path of a file in a folder that was claimed. */
void folder_file(const char *path, const char *name, char out[PATH_MAX]);

/* Whether a running quotad has claimed it. */
bool folder_is_claimed(const char *path);

#endif
