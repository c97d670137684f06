#include "storage/history/snapshot.h"

#include "storage/history/archive_state.h"
#include "storage/quotas/connection.h"

#define AS_NAME(id, name) name,
const char *const gap_reason_names[GAP_REASON_COUNT] = {GAP_REASONS(AS_NAME)};
#undef AS_NAME

/* The caller holds the archive's mutex. The transaction's first read fixes what it sees. */
static enum quota_status open_view(struct snapshot *snapshot, const struct reading *reading,
                                   struct quota_error *err)
{
    if (!reading->archive->is_recovered) {
        struct archive_report report;

        archive_read_report(reading->archive, &report);
        return quota_fail(err, QUOTA_STORAGE, "history cannot be read now: %s",
                          report.failure.message);
    }
    TRY(db_open(&snapshot->db, SQLITE_OPEN_READONLY, err));
    TRY(db_script(&snapshot->db, "PRAGMA cache_size = -32768; BEGIN", err));
    return retention_since(&snapshot->periods, reading->now_sec, snapshot->since, err);
}

enum quota_status snapshot_begin(struct snapshot *snapshot, const struct reading *reading,
                                 snapshot_copy_fn *copy, void *context, struct quota_error *err)
{
    struct archive *archive = reading->archive;

    *snapshot = (struct snapshot){.db = {archive->path, .busy_ms = ARCHIVE_BUSY_MS},
                                  .periods = {&snapshot->db, .totals = archive->totals}};
    if (reading->lane != NULL) {
        snapshot->db.is_abandoned = reading->lane->db.is_abandoned;
        snapshot->db.abandon_context = reading->lane->db.abandon_context;
    }
    pthread_mutex_lock(&archive->mutex);
    backlog_take(&archive->backlog, archive->totals);
    snapshot->lost = archive->backlog.lost;
    enum quota_status status = open_view(snapshot, reading, err);
    if (status == QUOTA_OK && copy != NULL && !copy(context, &archive->backlog))
        status = quota_fail(err, QUOTA_NOMEM, "no memory to read the history");
    pthread_mutex_unlock(&archive->mutex);
    return status;
}

void snapshot_end(struct snapshot *snapshot)
{
    db_close(&snapshot->db);
}

void extent_add_gap(struct extent *extent, struct span span, enum gap_reason reason)
{
    span.start = greater(span.start, extent->range.start);
    span.end = lesser(span.end, extent->range.end);
    if (span.start >= span.end)
        return;
    struct gap *last = &extent->gaps[extent->gap_count - (extent->gap_count > 0)];
    bool adjoins = extent->gap_count > 0 && last->reason == reason &&
                   span.start <= last->span.end && span.end >= last->span.start;
    if (adjoins || extent->gap_count == READING_MAX_GAPS)
        span_extend(&last->span, span);
    else
        extent->gaps[extent->gap_count++] = (struct gap){span, reason};
}

enum quota_status snapshot_find_gaps(struct snapshot *snapshot, enum part part,
                                     struct extent *extent, struct quota_error *err)
{
    const int64_t *since = snapshot->since;

    extent->since_sec = since[PART_ALL];
    extent->gap_count = 0;
    extent_add_gap(extent, (struct span){since[PART_ALL], since[part]}, GAP_EXPIRED);
    if (part == PART_DAYS)
        extent_add_gap(extent,
                       (struct span){greater(since[PART_ALL], since[part]), since[PART_NAMES]},
                       GAP_FOLDED);

    struct cursor cursor =
        cursor_start(&snapshot->db, "SELECT start_sec, end_sec FROM gap ORDER BY 1", DB_NO_ARGS);
    while (cursor_next(&cursor))
        extent_add_gap(extent, (struct span){cursor_int(&cursor, 0), cursor_int(&cursor, 1)},
                       GAP_LOST);
    extent_add_gap(extent, snapshot->lost, GAP_LOST);
    return cursor_end(&cursor, QUOTA_OK, err);
}
