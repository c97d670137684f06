#include "storage/reload/refresh.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "quota/base/instant.h"
#include "quota/engine/inspect.h"
#include "quota/engine/lease.h"
#include "storage/audit/history.h"
#include "storage/audit/trail.h"
#include "storage/quotas/connection.h"
#include "storage/quotas/gather.h"
#include "storage/quotas/plans.h"
#include "storage/quotas/stored_settings.h"
#include "storage/reload/counter_versions.h"
#include "storage/reload/replay.h"
#include "storage/sqlite/format.h"

/* Where a missing plan is reported. It is no subject's path. */
#define MISSING_PLANS "plans"

/* clang-format off */
/* Checks go on during a reload, so a plan must come before its holders and go after them. */
#define IS_PLAN "subject > 'plans/' AND subject < 'plans0'"
#define CHANGED "SELECT subject FROM quota_audit AS entry NOT INDEXED WHERE id > ?1 AND "
#define IS_STORED "EXISTS (SELECT 1 FROM quota WHERE subject = entry.subject)"
static const char changed_sql[] =
    CHANGED IS_PLAN " AND " IS_STORED " UNION ALL " CHANGED "NOT (" IS_PLAN ") UNION ALL "
    CHANGED IS_PLAN " AND NOT " IS_STORED;
static const char *const everything_sql[] = {
    "SELECT " ROW_COLUMNS " FROM quota WHERE " IS_PLAN " ORDER BY subject",
    "SELECT " ROW_COLUMNS " FROM quota WHERE NOT (" IS_PLAN ") ORDER BY subject",
};
static const char no_later_sql[] =
    "SELECT id FROM quota_audit WHERE id <= ?1 AND (?2 = 0 OR " SQL_MS_OF("time") " <= ?2) "
    "ORDER BY id DESC LIMIT 1";
/* clang-format on */

struct refresh {
    struct store *store;
    struct engine *engine;
    bool loaded;     /* the engine has been at a position */
    bool is_partial; /* it has taken some of what came after that position, but not all */
    /* The entry at the position was new to the engine, so it has had none that follow that one. */
    bool is_at_tip;
    void *invalid; /* a tsearch tree of struct invalid_subject */
    int64_t invalid_rows;
    bool is_invalid_changed; /* since the report was last brought up to date */
    struct refresh_report report;
};

/* A subject that has rows which cannot be used. */
struct invalid_subject {
    const char *path, *reason; /* both in `strings` */
    int64_t rows;
    char strings[];
};

/* One catch-up. */
struct pass {
    struct refresh *refresh;
    struct db *db;
    int64_t now_ns;
    struct quota_error *err;
};

enum quota_status refresh_create(struct store *writer, struct engine *engine, struct refresh **out,
                                 struct quota_error *err)
{
    *out = calloc(1, sizeof **out);
    if (*out == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to load the quotas");
    (*out)->store = writer;
    (*out)->engine = engine;
    return QUOTA_OK;
}

void refresh_destroy(struct refresh *refresh)
{
    if (refresh == NULL)
        return;
    tdestroy(refresh->invalid, free);
    free(refresh);
}

const struct refresh_report *refresh_report(const struct refresh *refresh)
{
    return &refresh->report;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct invalid_subject *)a)->path,
                  ((const struct invalid_subject *)b)->path);
}

/* Replaces what is known of a subject. With no rows it is forgotten, and the reason is not read. */
static enum quota_status note_invalid(struct refresh *refresh, const char *path, int64_t rows,
                                      const char *reason, struct quota_error *err)
{
    struct invalid_subject **found =
        tfind(&(struct invalid_subject){.path = path}, &refresh->invalid, by_path);
    struct invalid_subject *subject = found == NULL ? NULL : *found;

    refresh->is_invalid_changed |= subject != NULL || rows > 0;
    if (subject != NULL) {
        tdelete(subject, &refresh->invalid, by_path);
        refresh->invalid_rows -= subject->rows;
        free(subject);
    }
    if (rows == 0)
        return QUOTA_OK;

    subject = malloc(sizeof *subject + strlen(path) + strlen(reason) + 2);
    if (subject != NULL) {
        char *rest = stpcpy(subject->strings, path) + 1;
        text_copy(rest, text_of(reason));
        subject->path = subject->strings;
        subject->reason = rest;
        subject->rows = rows;
    }
    if (subject == NULL || tsearch(subject, &refresh->invalid, by_path) == NULL) {
        free(subject);
        return quota_fail(err, QUOTA_NOMEM, "no memory to note an unusable row");
    }
    refresh->invalid_rows += rows;
    return QUOTA_OK;
}

static void show_invalid(const void *node, VISIT visit, void *context)
{
    struct refresh_report *report = context;
    const struct invalid_subject *subject = *(struct invalid_subject *const *)node;

    if ((visit != postorder && visit != leaf) || report->shown_count == REFRESH_MAX_SHOWN)
        return;
    struct skipped *shown = &report->shown[report->shown_count++];
    snprintf(shown->subject, sizeof shown->subject, "%s", subject->path);
    quota_describe(&shown->reason, "%s", subject->reason);
    shown->rows = subject->rows;
}

static enum quota_status take_subject(void *context, struct gathered *gathered)
{
    struct pass *pass = context;
    struct refresh *refresh = pass->refresh;

    TRY(note_invalid(refresh, gathered->path, gathered->skipped_rows, gathered->reason.message,
                     pass->err));
    if (gathered->document.path == NULL)
        return QUOTA_OK;
    return engine_put(refresh->engine, &gathered->document, pass->now_ns, pass->err);
}

static enum quota_status take_settings(struct pass *pass)
{
    struct refresh *refresh = pass->refresh;
    struct quota_error fault;
    struct settings settings;
    TRY(stored_settings_without(refresh->store, 0, 0, &settings, &fault, pass->err));
    engine_put_settings(refresh->engine, &settings);
    return note_invalid(refresh, AUDIT_SETTINGS, fault.message[0] != '\0', fault.message,
                        pass->err);
}

/* `after_id` is the entry that the engine was at, or 0 after a full reload. */
static enum quota_status note_missing_plan(struct pass *pass, int64_t after_id)
{
    struct refresh *refresh = pass->refresh;
    struct quota_error fault = {""};
    if (tfind(&(struct invalid_subject){.path = MISSING_PLANS}, &refresh->invalid, by_path) != NULL)
        after_id = 0;
    TRY(plans_find_missing(refresh->store, after_id, &fault, pass->err));
    return note_invalid(refresh, MISSING_PLANS, fault.message[0] != '\0', fault.message, pass->err);
}

static enum quota_status take_everything(struct pass *pass)
{
    struct refresh *refresh = pass->refresh;

    /* Damage must show before the engine has been given half of a restored backup. */
    if (refresh->loaded)
        TRY(format_check_pages(pass->db, pass->err));

    tdestroy(refresh->invalid, free);
    refresh->invalid = NULL;
    refresh->invalid_rows = 0;
    refresh->is_invalid_changed = true;
    engine_reload_begin(refresh->engine);
    for (size_t i = 0; i < COUNT_OF(everything_sql); i++) {
        struct cursor cursor = cursor_start(pass->db, everything_sql[i], DB_NO_ARGS);
        TRY(gather_all(&cursor, take_subject, pass, pass->err));
    }
    TRY(take_settings(pass));
    engine_reload_end(refresh->engine, pass->now_ns);
    return QUOTA_OK;
}

static enum quota_status take_change(void *context, struct gathered *gathered)
{
    return strcmp(gathered->path, AUDIT_SETTINGS) == 0 ? take_settings(context)
                                                       : take_subject(context, gathered);
}

static struct replay replay_of(const struct pass *pass)
{
    return (struct replay){pass->db, pass->refresh->engine, pass->now_ns, pass->err};
}

/* For an engine that is at this entry. */
static enum quota_status take_changes(struct pass *pass, int64_t after_id)
{
    struct replay replay = replay_of(pass);
    struct engine_metrics metrics;
    int64_t replayed_id = after_id;

    inspect_metrics(replay.engine, pass->now_ns, &metrics);
    if (metrics.buckets > 0) /* or else the way that the quotas went makes no difference */
        TRY(replay_all_but_last(&replay, &replayed_id));
    struct cursor paths = cursor_start(pass->db, changed_sql, DB_ARGS(DB_INT(after_id)));
    engine_change_begin(replay.engine);
    TRY(gather_each(&paths, take_change, pass, pass->err));
    engine_change_end(replay.engine);
    return replay_resets(&replay, replayed_id, TRAIL_END);
}

static bool is_same_cluster(struct trail_reach reach, int64_t identity)
{
    return reach.identity == 0 || reach.identity == (identity & QUOTA_MAX);
}

/* The last entry that buckets must not be taken through. A restore can bring back entries that they
 * have had, or those of another cluster, and neither may reset usage. */
static enum quota_status find_last_taken(const struct pass *pass, struct trail_reach reach,
                                         int64_t identity, int64_t *id)
{
    if (!is_same_cluster(reach, identity))
        return trail_last_id(pass->db, INT64_MAX, id, pass->err);
    TRY(trail_last_id(pass->db, reach.furthest.revision, id, pass->err));
    return db_integer(pass->db, no_later_sql, DB_ARGS(DB_INT(*id), DB_INT(reach.furthest.time_ms)),
                      id, pass->err);
}

static enum quota_status catch_up(struct pass *pass, bool *idle)
{
    struct refresh *refresh = pass->refresh;
    struct refresh_report *report = &refresh->report;
    struct position end;
    bool on_trail = false;
    int64_t identity = 0;
    int64_t end_ms = 0;

    TRY(audit_position(refresh->store, &end, pass->err));
    if (refresh->loaded)
        TRY(audit_passes(refresh->store, report->position, &on_trail, pass->err));

    *idle = on_trail && !refresh->is_partial && end.id == report->position.id;
    if (*idle)
        return QUOTA_OK;
    TRY(audit_identity(refresh->store, &identity, pass->err));
    TRY(history_time_of(refresh->store, end.revision, &end_ms, pass->err));
    int64_t taken_id = end.id;
    if (on_trail && refresh->is_at_tip)
        taken_id = report->position.id;
    else if (refresh->loaded)
        TRY(find_last_taken(pass, lease_furthest(refresh->engine), identity, &taken_id));
    bool goes_on = on_trail && taken_id <= report->position.id;
    bool full = !goes_on || refresh->is_partial;
    int64_t after_id = goes_on ? report->position.id : taken_id;
    refresh->is_partial = true;
    struct replay replay = replay_of(pass);
    TRY(counter_versions_load(&replay, goes_on ? after_id : 0, end.id));
    TRY(full ? take_everything(pass) : take_changes(pass, after_id));
    TRY(note_missing_plan(pass, full ? 0 : after_id));
    if (full)
        TRY(replay_resets(&replay, after_id, TRAIL_END));
    lease_reach(refresh->engine, identity, (struct trail_mark){end.revision, end_ms},
                refresh->loaded && !on_trail);

    refresh->is_partial = false;
    refresh->loaded = true;
    refresh->is_at_tip = taken_id < end.id;
    report->position = end;
    report->identity = identity;
    report->reloaded_at_ms = pass->now_ns / NS_PER_MS;
    report->reloads++;
    report->full_reloads += full;
    report->skipped_rows = refresh->invalid_rows;
    if (refresh->is_invalid_changed) {
        report->shown_count = 0;
        twalk_r(refresh->invalid, show_invalid, report);
    }
    refresh->is_invalid_changed = false;
    return QUOTA_OK;
}

enum quota_status refresh_catch_up(struct refresh *refresh, int64_t now_ns, struct quota_error *err)
{
    struct pass pass = {refresh, &refresh->store->db, now_ns, .err = err};
    bool idle = false;

    enum quota_status status = store_read_begin(refresh->store, err);
    if (status == QUOTA_OK)
        status = catch_up(&pass, &idle);
    store_read_end(refresh->store);

    /* A quiet moment: make the main file whole, so that a copy of it alone misses nothing. */
    if (idle)
        connection_checkpoint(refresh->store);
    refresh->report.failing = status != QUOTA_OK;
    if (status != QUOTA_OK) {
        refresh->report.failures++;
        refresh->report.error = *err;
    }
    return status;
}

void refresh_recall(struct refresh *refresh, struct trail_reach saved)
{
    refresh->is_at_tip = false;
    if (is_same_cluster(saved, refresh->report.identity))
        lease_recall_furthest(refresh->engine, saved.furthest);
}

enum quota_status refresh_as_of(struct refresh *refresh, struct trail_reach saved, int64_t now_ns,
                                void (*visit)(void *context), void *context,
                                struct quota_error *err)
{
    struct pass pass = {refresh, &refresh->store->db, now_ns, .err = err};
    struct replay replay = replay_of(&pass);
    int64_t id = 0;

    enum quota_status status = store_read_begin(refresh->store, err);
    if (status != QUOTA_OK && connection_freeze(refresh->store))
        status = store_read_begin(refresh->store, err);
    if (status == QUOTA_OK)
        status = find_last_taken(&pass, saved, refresh->report.identity, &id);
    if (status == QUOTA_OK)
        status = replay_rewind(&replay, id);
    if (status == QUOTA_OK) {
        visit(context);
        status = take_changes(&pass, id);
    }
    store_read_end(refresh->store);
    return status;
}
