/* Telling our database files from others, and bringing old ones up to date. */
#ifndef STORAGE_SQLITE_FORMAT_H
#define STORAGE_SQLITE_FORMAT_H

#include "storage/sqlite/db.h"

struct format {
    int application_id;
    /* Script N takes a file from user_version N to N + 1. Released ones are never edited. */
    const char *const *migrations;
    int version; /* the number of migrations */
    /* NULL, or a query that is run before migrating and gives a script to run afterwards. That is
     * how other people's indexes and triggers outlive a table that is made anew. */
    const char *carried_sql;
};

/* Reads every page, and fails with DB_FAULT_DAMAGED if any is wrong. */
enum quota_status format_check_pages(struct db *db, struct quota_error *err);

/* Gives the version of a file that is not to be changed, and refuses a foreign or newer one. */
enum quota_status format_read_version(struct db *db, const struct format *format, int64_t *out,
                                      struct quota_error *err);

/* Refuses a foreign or newer file untouched, and migrates an older one, all or nothing. An empty
 * file counts as version 0 if may_create is set. */
enum quota_status format_adopt(struct db *db, const struct format *format, bool may_create,
                               struct quota_error *err);

/* Call it when opening has failed. If that was only for want of a writable disk, and the file is
 * sound and of this version, this opens it with db_open_frozen. Else the failure stands. */
bool format_open_frozen(struct db *db, const struct format *format);

#endif
