/* history.db: each name's totals by minute, hour and day, and the refusals.
 *
 * One thread saves. Any thread may read, through series.h and refusals.h, and sees what is not
 * saved yet too. No failure of the file reaches those who count: use waits in memory until it can
 * be written. Times in seconds are by the system's clock. */
#ifndef STORAGE_HISTORY_ARCHIVE_H
#define STORAGE_HISTORY_ARCHIVE_H

#include "quota/counting/totals.h"

/* With the time that a save takes, a crash loses under 5 s. */
#define ARCHIVE_SAVE_MS 3000
#define ARCHIVE_MIN_FREE_BYTES (INT64_C(256) << 20)

struct archive_options {
    struct totals_options totals;
    int64_t max_bytes;
    int64_t min_free_bytes; /* of the disk; below it, nothing is written */
    bool has_served;        /* checks were decided before this start, so a new file lacks some */
};

struct archive;

/* Leaves history.db alone: the first save opens or creates it. The caller owns *out, which is NULL
 * after a failure. */
enum quota_status archive_create(const char *path, const struct archive_options *options,
                                 int64_t now_sec, struct archive **out, struct quota_error *err);

/* Accepts NULL. It does not save. */
void archive_destroy(struct archive *archive);

/* Where to count. It lasts as long as the archive. */
struct totals *archive_totals(const struct archive *archive);

/* See members.h. They last as long as the archive, and are stored with each save. */
struct members *archive_members(const struct archive *archive);

/* Stores what has been counted, and applies retention. After the last save, everything is in rows
 * that SQL can read. A damaged file is set aside, and a new one started. */
enum quota_status archive_save(struct archive *archive, int64_t now_sec, bool is_last,
                               struct quota_error *err);

/* For a start with history off. The time until it is next on becomes a gap. */
enum quota_status archive_note_off(const char *path, int64_t now_sec, struct quota_error *err);

struct archive_report {
    int64_t bytes;              /* of the file */
    int64_t set_aside;          /* damaged files */
    struct quota_error damage;  /* what was wrong with the last of those, and where it went */
    struct quota_error failure; /* of the latest save; "" if that worked */
};

/* Any thread may call it, and it never waits for the disk. */
void archive_read_report(struct archive *archive, struct archive_report *out);

#endif
