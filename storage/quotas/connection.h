/* The inside of a store, and how it follows its file. Only storage/ includes this, and store.c
 * has the functions. */
#ifndef STORAGE_QUOTAS_CONNECTION_H
#define STORAGE_QUOTAS_CONNECTION_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "storage/sqlite/db.h"

struct store {
    struct db db;
    const struct store *writer; /* NULL in the writer itself */
    bool reading, changing;

    /* The writer's view of its file. */
    _Atomic ino_t inode; /* of the file that it has accepted, or 0; readers open no other */
    struct stat seen;
    ino_t log_inode;
    struct stat copied_log; /* as it was when all of it had been copied into the file */
    bool is_suspect;        /* another program has written the file since its pages were checked */
    bool is_frozen;         /* connection_freeze has opened it, for one snapshot */
    int64_t schema_version;
    int64_t connections; /* made so far */

    /* The open change. */
    int64_t id_before; /* of the last audit entry before it */
    int64_t now_ms;

    char path[];
};

/* The format of a file that is open for reading. It fails unless that is a quota.db which we know.
 */
enum quota_status connection_read_version(struct db *db, int64_t *out, struct quota_error *err);

/* After a failure to connect to a file that cannot be written, opens it as it stands, for one read.
 * Only for a start, when no other connection of ours is open. */
bool connection_freeze(struct store *writer);

/* Readies a store for a transaction, whatever has happened to its file since the last. */
enum quota_status connection_ready(struct store *store, struct quota_error *err);

/* Empties the write-ahead log after a failed commit, which may be whole in it and so come back
 * after a crash. Returns whether that worked. */
bool connection_retract(struct store *writer);

/* Ends any transaction. */
void connection_release(struct store *store);

/* Copies the write-ahead log into the main file, as far as that needs no waiting. */
void connection_checkpoint(struct store *writer);

#endif
