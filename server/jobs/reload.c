#include "server/jobs/reload.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/core/metrics.h"
#include "server/jobs/audit_watch.h"
#include "storage/quotas/expiry.h"

struct reload {
    const struct server_context *server_context;
    struct store *writer;
    struct refresh *refresh;
    struct audit_watch *audit_watch;
    int64_t reloads; /* as of the last catch-up */
    bool is_expiry_failing;

    pthread_mutex_t mutex; /* for changing the state, and for reading it from another thread */
    struct reload_state state;
};

static void log_skipped(const struct refresh_report *report)
{
    for (size_t i = 0; i < report->shown_count; i++)
        log_write(EVENT_rows_skipped,
                  "quota.db has rows that cannot be used (%" PRId64 " in all): %.300s: %s",
                  report->skipped_rows, report->shown[i].subject, report->shown[i].reason.message);
}

/* Logs only what differs from the last state, so that a lasting fault is one line. The state comes
 * first, for whoever reads the line and then asks for the status. */
static void publish(struct reload *reload, const struct refresh_report *report)
{
    const struct reload_state last = reload->state;
    struct reload_state next = {.revision = report->position.revision,
                                .at_ms = clock_instant_ms(&reload->server_context->clock,
                                                          report->reloaded_at_ms * NS_PER_MS),
                                .skipped_rows = report->skipped_rows};
    text_copy(next.seal, text_of(audit_watch_seal_at(reload->audit_watch, report->position)));
    if (report->shown_count > 0)
        quota_describe(&next.first_skipped, "%.300s: %s", report->shown[0].subject,
                       report->shown[0].reason.message);
    if (report->failing)
        next.failure = report->error;

    pthread_mutex_lock(&reload->mutex);
    reload->state = next;
    pthread_mutex_unlock(&reload->mutex);

    if (report->failing && strcmp(next.failure.message, last.failure.message) != 0)
        log_write(EVENT_reload_failed, "%s", next.failure.message);
    if (!report->failing && last.failure.message[0] != '\0')
        log_write(EVENT_recovered, "quota.db can be read again");
    if (next.skipped_rows != last.skipped_rows ||
        strcmp(next.first_skipped.message, last.first_skipped.message) != 0)
        log_skipped(report);
}

/* Another program can commit between the two steps. The engine is then past the head that was seen,
 * and both are taken once more. */
static enum quota_status seal_and_refresh(struct reload *reload, struct quota_error *err)
{
    const struct refresh_report *report = refresh_report(reload->refresh);

    for (int round = 0; round < 2; round++) {
        bool was_sealed = audit_watch_seal(reload->audit_watch);
        TRY(refresh_catch_up(reload->refresh, clock_now_ns(&reload->server_context->clock), err));
        if (!was_sealed || *audit_watch_seal_at(reload->audit_watch, report->position) != '\0')
            break;
    }
    return QUOTA_OK;
}

enum quota_status reload_catch_up(struct reload *reload, struct quota_error *err)
{
    struct metrics *metrics = reload->server_context->host.metrics;
    enum quota_status status = seal_and_refresh(reload, err);
    const struct refresh_report *report = refresh_report(reload->refresh);

    metrics_add(metrics, METRIC_reloads_total, report->reloads - reload->reloads);
    metrics_add(metrics, METRIC_reload_failures_total, status != QUOTA_OK);
    metrics_set(metrics, METRIC_revision, report->position.revision);
    metrics_set(metrics, METRIC_skipped_rows, report->skipped_rows);
    reload->reloads = report->reloads;
    publish(reload, report);
    audit_watch_repair(reload->audit_watch);
    return status;
}

struct refresh *reload_refresh(const struct reload *reload)
{
    return reload->refresh;
}

/* Returns whether the database could be read. */
static bool catch_up_and_tell(struct reload *reload, const char *cause)
{
    struct quota_error err;
    int64_t reloads = reload->reloads;
    enum quota_status status = reload_catch_up(reload, &err);

    metrics_add(reload->server_context->host.metrics, METRIC_storage_errors_total,
                status == QUOTA_STORAGE);
    if (reload->reloads != reloads)
        log_write(EVENT_reloaded, "%s: revision %" PRId64 " is in force", cause,
                  reload->state.revision);
    return status == QUOTA_OK;
}

void reload_run_chore(struct reload *reload)
{
    if (!catch_up_and_tell(reload, "quota.db was edited"))
        return;

    struct quota_error err;
    int64_t deleted = 0;
    int64_t now_ms = clock_instant_ms(&reload->server_context->clock,
                                      clock_now_ns(&reload->server_context->clock));
    bool has_failed = expiry_sweep(reload->writer, now_ms, &deleted, &err) != QUOTA_OK;

    metrics_add(reload->server_context->host.metrics, METRIC_storage_errors_total, has_failed);
    if (has_failed && !reload->is_expiry_failing)
        log_write(EVENT_expiry_failed, "overrides that ended stay in quota.db for now: %s",
                  err.message);
    reload->is_expiry_failing = has_failed;
    if (!has_failed && deleted > 0)
        (void)catch_up_and_tell(reload, "an override ended");
}

const struct refresh_report *reload_report(const struct reload *reload)
{
    return refresh_report(reload->refresh);
}

void reload_read_state(struct reload *reload, struct reload_state *out)
{
    pthread_mutex_lock(&reload->mutex);
    *out = reload->state;
    pthread_mutex_unlock(&reload->mutex);
    audit_watch_read_state(reload->audit_watch, &out->audit);
}

enum quota_status reload_start(struct reload *reload, struct quota_error *err)
{
    return audit_watch_start(reload->audit_watch, err);
}

enum quota_status reload_open(const struct server_context *server_context, struct store *writer,
                              struct reload **out, struct quota_error *err)
{
    *out = NULL;
    struct reload *reload = malloc(sizeof *reload);
    if (reload == NULL)
        return quota_fail(err, QUOTA_NOMEM, "no memory to start");
    *reload = (struct reload){
        .server_context = server_context, .writer = writer, .mutex = PTHREAD_MUTEX_INITIALIZER};

    enum quota_status status =
        refresh_create(writer, server_context->host.engine, &reload->refresh, err);
    if (status == QUOTA_OK)
        status = audit_watch_open(server_context, writer, &reload->audit_watch, err);
    if (status == QUOTA_OK)
        status = reload_catch_up(reload, err);
    if (status == QUOTA_OK)
        *out = reload;
    else
        reload_close(reload);
    return status;
}

void reload_close(struct reload *reload)
{
    if (reload == NULL)
        return;
    audit_watch_close(reload->audit_watch);
    refresh_destroy(reload->refresh);
    free(reload);
}
