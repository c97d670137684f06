/* What the file system says of a database, without opening it. Only storage/ includes this. */
#ifndef STORAGE_SQLITE_FILE_H
#define STORAGE_SQLITE_FILE_H

#include <stdbool.h>
#include <sys/stat.h>

#include "quota/base/status.h"

/* These stat a database and its write-ahead log. Each gives zeroes if there is no such file. */
struct stat file_look(const char *path);
struct stat file_look_at_log(const char *path);

/* Whether two looks found the same file, with nothing written to it in between. */
bool file_is_unchanged(const struct stat *before, const struct stat *after);

/* Whether the database's folder exists, and forbids us to make files. */
bool file_is_in_read_only_folder(const char *path);

/* Renames a damaged database, with its log, to the first free PATH.damaged-N. It adds to err, which
 * says what is wrong with the file, where that went or why it could not. */
enum quota_status file_set_aside(const char *path, struct quota_error *err);

#endif
