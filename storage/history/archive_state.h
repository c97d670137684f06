/* The inside of an archive. Only storage/history/ includes this. */
#ifndef STORAGE_HISTORY_ARCHIVE_STATE_H
#define STORAGE_HISTORY_ARCHIVE_STATE_H

#include <pthread.h>
#include <sys/stat.h>

#include "storage/history/archive.h"
#include "storage/history/retention.h"

#define ARCHIVE_BUSY_MS 1000

struct archive {
    struct totals *totals;
    struct members *members;

    /* Whoever holds this is the totals' taker. A save holds it until its commit, so under it
     * everything is either in the backlog or in the file's rows. */
    pthread_mutex_t mutex;
    struct backlog backlog;
    bool is_recovered; /* the file has been adopted, and the backlog has what its journal had */

    /* The saver's own. */
    struct db db;
    ino_t inode;
    bool has_served;  /* before the file that is opened next, if that is new */
    bool has_members; /* as they were at the last save; if in doubt, it is false */
    int64_t min_free_bytes;
    int64_t started_sec;
    int64_t saved_sec;    /* when the file, by its own word, last had all that was counted; or -1 */
    int64_t expected_sec; /* the least that it should say */
    bool is_marked;       /* there is a watermark */
    struct name_ids ids;
    struct retention retention;

    pthread_mutex_t report_mutex;
    struct archive_report report;

    char path[];
};

#endif
