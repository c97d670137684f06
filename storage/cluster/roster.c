#include "storage/cluster/roster.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "storage/sqlite/db.h"
#include "storage/sqlite/format.h"

extern const char roster_sql[];

static const char add_tenure_sql[] =
    "ALTER TABLE node ADD COLUMN is_ephemeral INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE node ADD COLUMN has_stopped INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE node ADD COLUMN counts_until_ms INTEGER NOT NULL DEFAULT 0";

static const char *const migrations[] = {roster_sql, add_tenure_sql};
static const struct format format = {
    .application_id = 0x716e6f64, /* "qnod" */
    .migrations = migrations,
    .version = COUNT_OF(migrations),
};

struct roster {
    struct db db;
    char path[];
};

enum quota_status roster_create(const char *path, struct roster **out, struct quota_error *err)
{
    struct roster *roster = calloc(1, sizeof *roster + strlen(path) + 1);

    *out = roster;
    if (roster == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to open %s", path);
    text_copy(roster->path, text_of(path));
    roster->db.path = roster->path;
    roster->db.busy_ms = STORE_DEFAULT_BUSY_MS;
    return QUOTA_OK;
}

void roster_destroy(struct roster *roster)
{
    if (roster != NULL)
        db_close(&roster->db);
    free(roster);
}

static bool is_missing(const struct roster *roster)
{
    return access(roster->path, F_OK) != 0 && errno == ENOENT;
}

static enum quota_status attach(struct roster *roster, struct quota_error *err)
{
    struct db *db = &roster->db;
    if (db_is_writable(db))
        return QUOTA_OK;

    db_close(db);
    enum quota_status status = db_open(db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err);
    if (status == QUOTA_OK)
        status = db_script(db, "PRAGMA synchronous = FULL", err);
    if (status == QUOTA_OK)
        status = format_adopt(db, &format, true, err);
    if (status != QUOTA_OK)
        db_close(db);
    return status;
}

/* A node has to start on a full or read-only disk too. */
static enum quota_status attach_to_read(struct roster *roster, struct quota_error *err)
{
    enum quota_status status = attach(roster, err);
    return status == QUOTA_OK || format_open_frozen(&roster->db, &format) ? QUOTA_OK : status;
}

enum quota_status roster_read_self(struct roster *roster, struct roster_self *out,
                                   struct quota_error *err)
{
    *out = (struct roster_self){0};
    if (is_missing(roster))
        return QUOTA_OK;
    TRY(attach_to_read(roster, err));

    struct cursor cursor = cursor_start(
        &roster->db, "SELECT is_follower, epoch, rival_epoch, is_copy_empty FROM self", DB_NO_ARGS);
    if (cursor_next(&cursor))
        *out = (struct roster_self){cursor_int(&cursor, 0) != 0, cursor_int(&cursor, 1),
                                    cursor_int(&cursor, 2), cursor_int(&cursor, 3) != 0};
    return cursor_end(&cursor, QUOTA_OK, err);
}

enum quota_status roster_read_nodes(struct roster *roster, roster_visit_fn *visit, void *context,
                                    struct quota_error *err)
{
    if (is_missing(roster))
        return QUOTA_OK;
    TRY(attach_to_read(roster, err));

    struct cursor cursor =
        cursor_start(&roster->db,
                     "SELECT id, url, key, entry, revision, stamp, is_ephemeral, has_stopped, "
                     "counts_until_ms FROM node ORDER BY id",
                     DB_NO_ARGS);
    enum quota_status status = QUOTA_OK;
    while (status == QUOTA_OK && cursor_next(&cursor)) {
        struct roster_node node = {
            .id = cursor_text(&cursor, 0).bytes,
            .url = cursor_text(&cursor, 1).bytes,
            .key = cursor_int(&cursor, 2),
            .confirmed = {cursor_int(&cursor, 3), cursor_int(&cursor, 4), cursor_int(&cursor, 5)},
            .tenure = {cursor_int(&cursor, 6) != 0, cursor_int(&cursor, 7) != 0,
                       cursor_int(&cursor, 8)}};
        status = visit(context, &node, err);
    }
    return cursor_end(&cursor, status, err);
}

static enum quota_status write_all(struct db *db, const struct roster_self *self,
                                   const struct roster_node *nodes, size_t count,
                                   struct quota_error *err)
{
    TRY(db_script(db, "BEGIN IMMEDIATE; DELETE FROM self", err));
    TRY(db_run(db, "INSERT INTO self VALUES (?, ?, ?, ?)",
               DB_ARGS(DB_INT(self->is_follower), DB_INT(self->epoch), DB_INT(self->rival_epoch),
                       DB_INT(self->is_copy_empty)),
               err));
    if (nodes != NULL)
        TRY(db_script(db, "DELETE FROM node", err));
    for (size_t i = 0; nodes != NULL && i < count; i++) {
        const struct roster_node *node = &nodes[i];
        TRY(db_run(db, "REPLACE INTO node VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   DB_ARGS(db_string(node->id), db_string(node->url), DB_INT(node->key),
                           DB_INT(node->confirmed.id), DB_INT(node->confirmed.revision),
                           DB_INT(node->confirmed.stamp), DB_INT(node->tenure.is_ephemeral),
                           DB_INT(node->tenure.has_stopped), DB_INT(node->tenure.counts_until_ms)),
                   err));
    }
    return db_script(db, "COMMIT", err);
}

enum quota_status roster_save(struct roster *roster, const struct roster_self *self,
                              const struct roster_node *nodes, size_t count,
                              struct quota_error *err)
{
    TRY(attach(roster, err));
    enum quota_status status = write_all(&roster->db, self, nodes, count, err);
    /* Closing rolls back, and lets the next save start afresh. */
    if (status != QUOTA_OK)
        db_close(&roster->db);
    return status;
}
