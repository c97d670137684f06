#include "storage/history/archive.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/statvfs.h>

#include "storage/history/archive_state.h"
#include "storage/history/journal.h"
#include "storage/history/members.h"
#include "storage/history/watermark.h"
#include "storage/sqlite/file.h"
#include "storage/sqlite/format.h"

/* A backlog of up to so many rows needs no journal, and SQL's readers see it at once. */
#define SMALL_BACKLOG 1000

extern const char history_sql[];

static const char *const migrations[] = {history_sql};
static const struct format format = {
    .application_id = 0x71686973, /* "qhis" */
    .migrations = migrations,
    .version = COUNT_OF(migrations),
};

enum quota_status archive_create(const char *path, const struct archive_options *options,
                                 int64_t now_sec, struct archive **out, struct quota_error *err)
{
    struct archive *archive = calloc(1, sizeof *archive + strlen(path) + 1);

    *out = NULL;
    if (archive == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory for history");
    pthread_mutex_init(&archive->mutex, NULL);
    pthread_mutex_init(&archive->report_mutex, NULL);
    text_copy(archive->path, text_of(path));
    archive->db.path = archive->path;
    archive->db.busy_ms = ARCHIVE_BUSY_MS;
    archive->min_free_bytes = options->min_free_bytes;
    archive->has_served = options->has_served;
    archive->started_sec = now_sec;
    /* A file that came without its watermark may be of any age. */
    int64_t watermark = watermark_read(path);
    archive->is_marked = watermark >= 0;
    archive->expected_sec = archive->is_marked ? watermark : now_sec;
    archive->ids.generation = 1;
    archive->retention = (struct retention){options->max_bytes, options->totals.has_quota,
                                            options->totals.context, .ids = &archive->ids};
    archive->totals = totals_create(&options->totals, now_sec);
    archive->members = members_create();
    if (archive->totals == NULL || archive->members == NULL || !backlog_init(&archive->backlog)) {
        archive_destroy(archive);
        return quota_fail(err, QUOTA_NOMEM, "no memory for history");
    }
    *out = archive;
    return QUOTA_OK;
}

void archive_destroy(struct archive *archive)
{
    if (archive == NULL)
        return;
    db_close(&archive->db);
    backlog_destroy(&archive->backlog);
    totals_destroy(archive->totals);
    members_destroy(archive->members);
    pthread_mutex_destroy(&archive->mutex);
    pthread_mutex_destroy(&archive->report_mutex);
    free(archive);
}

struct totals *archive_totals(const struct archive *archive)
{
    return archive->totals;
}

struct members *archive_members(const struct archive *archive)
{
    return archive->members;
}

/* Tells the totals who was counted apart today and yesterday, so that a restart changes neither who
 * is nor how many more may be. */
static enum quota_status restore_names(struct archive *archive, int64_t now_sec,
                                       struct quota_error *err)
{
    const char *levels[LEVEL_COUNT];
    int level = 0;

    for (int i = 0; i < LEVEL_COUNT; i++)
        levels[i] = level_table[i].name;
    struct cursor cursor =
        cursor_start(&archive->db,
                     "SELECT level, name, end_sec - 1 FROM period "
                     "CROSS JOIN use ON key BETWEEN period.id << 28 AND (period.id << 28) + ?1 "
                     "CROSS JOIN name ON name.id = key & ?1 "
                     "WHERE step = 'day' AND end_sec > ?2 AND start_sec <= ?3",
                     DB_ARGS(DB_INT(NAME_ID_MAX), DB_INT(now_sec - SEC_PER_DAY), DB_INT(now_sec)));
    while (cursor_next(&cursor)) {
        struct text name = cursor_text(&cursor, 1);

        if (cursor_choice(&cursor, 0, levels, LEVEL_COUNT, &level) && name.length < NAME_SIZE)
            (void)totals_restore(archive->totals, level, name.bytes,
                                 lesser(cursor_int(&cursor, 2), now_sec));
    }
    return cursor_end(&cursor, QUOTA_OK, err);
}

/* The watermark alone makes the gap. Dating a file that is whole only tells where that starts. */
enum quota_status archive_note_off(const char *path, int64_t now_sec, struct quota_error *err)
{
    struct db db = {path, .busy_ms = ARCHIVE_BUSY_MS};
    int64_t watermark = watermark_read(path);

    watermark_write(path, greater(watermark, now_sec) + 1);
    if (file_look(path).st_size == 0)
        return QUOTA_OK;
    enum quota_status status = db_open(&db, SQLITE_OPEN_READWRITE, err);
    if (status == QUOTA_OK)
        status = format_adopt(&db, &format, false, err);
    if (status == QUOTA_OK)
        status = db_run(
            &db, "UPDATE since SET start_sec = ?1 WHERE part = 'unsaved' AND start_sec >= ?2",
            DB_ARGS(DB_INT(now_sec), DB_INT(watermark >= 0 ? watermark : now_sec)), err);
    db_close(&db);
    return status;
}

/* Only the first journal is read. Any later one is a copy of what the backlog still has. */
static enum quota_status recover(struct archive *archive, int64_t now_sec, struct quota_error *err)
{
    pthread_mutex_lock(&archive->mutex);
    enum quota_status status = restore_names(archive, now_sec, err);
    if (status == QUOTA_OK)
        status = members_load(archive->members, &archive->db, err);
    if (status == QUOTA_OK)
        status = journal_read(&archive->db, &archive->backlog, archive->totals, err);
    archive->is_recovered = status == QUOTA_OK;
    pthread_mutex_unlock(&archive->mutex);
    return status;
}

/* The pages are not checked, which would take minutes. Damage shows when it is met. */
static enum quota_status open_file(struct archive *archive, int64_t now_sec,
                                   struct quota_error *err)
{
    struct db *db = &archive->db;
    bool is_new = file_look(archive->path).st_size == 0;

    TRY(db_open(db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err));
    if (is_new)
        TRY(db_script(db, "PRAGMA auto_vacuum = INCREMENTAL", err));
    TRY(db_script(db,
                  "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST; "
                  "PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = -16384",
                  err));
    TRY(format_adopt(db, &format, true, err));
    if (is_new && archive->has_served) {
        pthread_mutex_lock(&archive->mutex);
        archive->backlog.lost = (struct span){0, now_sec};
        pthread_mutex_unlock(&archive->mutex);
    }
    archive->inode = file_look(archive->path).st_ino;
    archive->has_served = true;
    if (!archive->is_recovered)
        TRY(recover(archive, now_sec, err));
    return retention_begin(db, archive->started_sec, err);
}

static void forget_contents(struct archive *archive)
{
    archive->has_members = false;
    archive->ids = (struct name_ids){.generation = archive->ids.generation + 1};
}

static void close_file(struct archive *archive)
{
    db_leave_log(&archive->db);
    db_close(&archive->db);
    forget_contents(archive);
}

/* A file that is behind is a backup, or missed use while history was off or could not be written.
 */
static enum quota_status check_age(struct archive *archive, int64_t now_sec,
                                   struct quota_error *err)
{
    TRY(db_integer(&archive->db,
                   "SELECT coalesce((SELECT start_sec FROM since WHERE part = 'unsaved'), -1)",
                   DB_NO_ARGS, &archive->saved_sec, err));
    if (archive->saved_sec < 0 || archive->saved_sec >= archive->expected_sec)
        return QUOTA_OK;
    forget_contents(archive);
    pthread_mutex_lock(&archive->mutex);
    span_extend(&archive->backlog.lost, (struct span){minute_of(archive->saved_sec),
                                                      greater(now_sec, archive->expected_sec)});
    pthread_mutex_unlock(&archive->mutex);
    return QUOTA_OK;
}

static enum quota_status check_room(const struct archive *archive, struct quota_error *err)
{
    struct statvfs disk;

    if (statvfs(archive->path, &disk) != 0 ||
        (uint64_t)disk.f_bavail * disk.f_frsize >= (uint64_t)archive->min_free_bytes)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_FULL,
                      "%s is not being written, since its disk has under %" PRId64
                      " MiB free; free some space, and what has waited in memory follows",
                      archive->path, archive->min_free_bytes >> 20);
}

/* The caller holds the mutex, and has begun a transaction. */
static enum quota_status commit_backlog(struct archive *archive, int64_t now_sec, bool is_last,
                                        struct quota_error *err)
{
    struct backlog *backlog = &archive->backlog;
    struct periods periods = {&archive->db, .totals = archive->totals};
    bool is_small = backlog->count + backlog->refusals.count <= SMALL_BACKLOG;
    int64_t open_minute = is_last || is_small ? NO_MINUTE : minute_of(now_sec);
    /* What was kept at the last save is all of one minute. */
    bool is_due =
        backlog->count > 0 ? backlog->rows[0].minute != open_minute : backlog->refusals.count > 0;
    bool has_news = is_due || backlog->has_changed || backlog->lost.end > 0;
    /* An idle server dates its file each minute, so that a later gap starts where it should. */
    bool is_dated =
        has_news || archive->saved_sec < 0 || minute_of(now_sec) != minute_of(archive->saved_sec);

    if (has_news) {
        TRY(rollup_write(&periods, &archive->ids, backlog, open_minute, err));
        TRY(journal_write(&archive->db, backlog, open_minute, err));
    }
    if (is_dated)
        TRY(db_run(&archive->db, "REPLACE INTO since VALUES ('unsaved', ?)",
                   DB_ARGS(DB_INT(now_sec)), err));
    TRY(db_script(&archive->db, "COMMIT", err));
    archive->saved_sec = is_dated ? now_sec : archive->saved_sec;
    backlog_keep_only(backlog, open_minute);
    return QUOTA_OK;
}

/* It follows the commit, so that a crash between the two raises no alarm. Time without use does not
 * raise the watermark, since a backup from then lacks nothing. A clock that goes back lowers it. */
static void mark_saved(struct archive *archive, bool has_use)
{
    if (!has_use && archive->is_marked && archive->expected_sec <= archive->saved_sec)
        return;
    archive->is_marked = true;
    archive->expected_sec = archive->saved_sec;
    watermark_write(archive->path, archive->saved_sec);
}

static enum quota_status begin(struct archive *archive, int64_t now_sec, struct quota_error *err)
{
    if (archive->db.handle != NULL && file_look(archive->path).st_ino != archive->inode)
        close_file(archive);
    if (archive->db.handle == NULL)
        TRY(open_file(archive, now_sec, err));
    TRY(check_age(archive, now_sec, err));
    TRY(check_room(archive, err));
    return db_script(&archive->db, "BEGIN IMMEDIATE", err);
}

static enum quota_status save(struct archive *archive, int64_t now_sec, bool is_last,
                              struct quota_error *err)
{
    struct db *db = &archive->db;
    enum quota_status status = begin(archive, now_sec, err);

    pthread_mutex_lock(&archive->mutex);
    backlog_take(&archive->backlog, archive->totals);
    bool has_use = archive->backlog.has_changed;
    if (status == QUOTA_OK)
        status = commit_backlog(archive, now_sec, is_last, err);
    totals_forget_idle(archive->totals);
    pthread_mutex_unlock(&archive->mutex);
    if (status == QUOTA_OK)
        mark_saved(archive, has_use);
    else if (has_use)
        watermark_write(archive->path, now_sec);
    TRY(status);

    TRY(db_script(db, "BEGIN IMMEDIATE", err));
    TRY(members_store(archive->members, db, !archive->has_members, err));
    archive->has_members = true;
    TRY(retention_apply(&archive->retention, &(struct periods){db, .totals = archive->totals},
                        now_sec, err));
    /* The checkpoint syncs the disk, so it is done here, where no reader waits for it. */
    return db_script(db, "COMMIT; PRAGMA wal_checkpoint(PASSIVE)", err);
}

static enum quota_status start_afresh(struct archive *archive, int64_t now_sec,
                                      struct quota_error *err)
{
    TRY(file_set_aside(archive->path, err));
    pthread_mutex_lock(&archive->mutex);
    archive->backlog.lost = (struct span){0, now_sec};
    archive->is_recovered = false;
    pthread_mutex_unlock(&archive->mutex);

    pthread_mutex_lock(&archive->report_mutex);
    archive->report.set_aside++;
    archive->report.damage = *err;
    pthread_mutex_unlock(&archive->report_mutex);
    return QUOTA_OK;
}

enum quota_status archive_save(struct archive *archive, int64_t now_sec, bool is_last,
                               struct quota_error *err)
{
    enum quota_status status = save(archive, now_sec, is_last, err);

    if (status == QUOTA_STORAGE && archive->db.fault == DB_FAULT_DAMAGED) {
        close_file(archive);
        status = start_afresh(archive, now_sec, err);
        if (status == QUOTA_OK)
            status = save(archive, now_sec, is_last, err);
    }
    /* Closing rolls back whatever was begun. A pause has begun nothing. */
    if (status != QUOTA_OK && status != QUOTA_FULL)
        close_file(archive);

    int64_t bytes = file_look(archive->path).st_size;
    pthread_mutex_lock(&archive->report_mutex);
    archive->report.bytes = bytes;
    archive->report.failure = status == QUOTA_OK ? (struct quota_error){""} : *err;
    pthread_mutex_unlock(&archive->report_mutex);
    return status;
}

void archive_read_report(struct archive *archive, struct archive_report *out)
{
    pthread_mutex_lock(&archive->report_mutex);
    *out = archive->report;
    pthread_mutex_unlock(&archive->report_mutex);
}
