#include "server/jobs/recorder.h"

#include "api/check/service.h"
#include "api/history/nodes.h"
#include "quota/engine/inspect.h"
#include "server/os/folder.h"
#include "storage/history/archive.h"
#include "storage/sqlite/file.h"

static int64_t now_sec(const struct server_context *server_context)
{
    return clock_instant_ms(&server_context->clock, clock_now_ns(&server_context->clock)) / 1000;
}

static bool has_quota(void *engine, const struct text texts[LEVEL_COUNT], enum level level)
{
    return inspect_has_own_quota(engine, texts, level);
}

static void save(struct recorder *recorder, bool is_last)
{
    const struct host *host = &recorder->server_context->host;
    struct archive_report report;
    struct quota_error err;

    check_service_merge(host->checks);
    bool has_failed = archive_save(recorder->archive, now_sec(recorder->server_context), is_last,
                                   &err) != QUOTA_OK;
    archive_read_report(recorder->archive, &report);

    metrics_set(host->metrics, METRIC_history_bytes, report.bytes);
    metrics_set(host->metrics, METRIC_history_failing, has_failed);
    metrics_add(host->metrics, METRIC_storage_errors_total,
                has_failed + report.set_aside - recorder->set_aside);
    if (has_failed && (!recorder->is_failing || is_last))
        log_write(EVENT_history_failed, "%s", err.message);
    if (!has_failed && recorder->is_failing)
        log_write(EVENT_recovered, "history is being written again");
    if (report.set_aside != recorder->set_aside)
        log_write(EVENT_history_lost, "%s", report.damage.message);
    recorder->is_failing = has_failed;
    recorder->set_aside = report.set_aside;
}

static void run(void *context)
{
    struct recorder *recorder = context;
    nodes_note_followers(&recorder->server_context->host, now_sec(recorder->server_context));
    save(recorder, false);
}

enum quota_status recorder_open(struct recorder *recorder, struct server_context *server_context,
                                struct quota_error *err)
{
    const struct options *options = server_context->options;
    struct archive_options archive_options = {
        .totals = {0, options->history_names, has_quota, server_context->host.engine,
                   options->engine.time_zone},
        .max_bytes = options->history_mib << 20,
        .min_free_bytes = ARCHIVE_MIN_FREE_BYTES,
    };
    char path[PATH_MAX];

    /* Every start leaves a usage.db, also under 0.1 or with history off. */
    folder_file(options->data, "usage.db", path);
    archive_options.has_served = file_look(path).st_ino != 0;
    folder_file(options->data, "history.db", path);
    if (!options->history) {
        if (archive_note_off(path, now_sec(server_context), err) != QUOTA_OK)
            log_write(EVENT_history_failed, "%s", err->message);
        return QUOTA_OK;
    }
    *recorder =
        (struct recorder){server_context, .chore = {"history", PRIORITY_BACKGROUND, ARCHIVE_SAVE_MS,
                                                    run, .context = recorder}};
    options->engine.random(&archive_options.totals.seed, sizeof archive_options.totals.seed);
    TRY(archive_create(path, &archive_options, now_sec(server_context), &recorder->archive, err));
    server_context->host.archive = recorder->archive;
    return QUOTA_OK;
}

enum quota_status recorder_start(struct recorder *recorder, struct quota_error *err)
{
    if (recorder->archive == NULL)
        return QUOTA_OK;
    save(recorder, false); /* which loads the members, so that none is noted as new again */
    run(recorder);
    return chore_start(&recorder->chore, err);
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder->chore.thread.is_running)
        return;
    chore_stop(&recorder->chore);
    save(recorder, true);
}

void recorder_close(struct recorder *recorder)
{
    archive_destroy(recorder->archive);
}
