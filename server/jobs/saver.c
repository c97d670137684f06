#include "server/jobs/saver.h"

#include "api/core/metrics.h"
#include "server/os/folder.h"
#include "storage/usage/balances.h"

static void save(void *context)
{
    struct saver *saver = context;
    struct quota_error err;
    bool has_failed = balances_save(saver->balances, clock_now_ns(&saver->server_context->clock),
                                    &err) != QUOTA_OK;
    const struct balances_report *report = balances_report(saver->balances);

    metrics_add(saver->server_context->host.metrics, METRIC_storage_errors_total, has_failed);
    if (has_failed && !saver->is_failing)
        log_write(EVENT_save_failed, "%s", err.message);
    if (!has_failed && saver->is_failing)
        log_write(EVENT_recovered, "balances are being saved again");
    if (report->set_aside != saver->set_aside)
        log_write(EVENT_balances_lost, "%s", report->note.message);
    saver->is_failing = has_failed;
    saver->set_aside = report->set_aside;
}

enum quota_status saver_start(struct saver *saver, const struct server_context *server_context,
                              struct reload *reload, struct quota_error *err)
{
    char path[PATH_MAX];
    folder_file(server_context->options->data, "usage.db", path);
    *saver = (struct saver){
        .server_context = server_context,
        .reload = reload,
        .chore = {"saver", PRIORITY_BACKGROUND, BALANCES_SAVE_MS, save, .context = saver},
    };
    TRY(balances_open(path, server_context->host.engine, reload_refresh(reload),
                      clock_now_ns(&server_context->clock), &saver->balances, err));

    const struct balances_report *report = balances_report(saver->balances);
    saver->set_aside = report->set_aside;
    if (report->note.message[0] != '\0') {
        metrics_add(server_context->host.metrics, METRIC_storage_errors_total, 1);
        log_write(EVENT_balances_lost, "%s", report->note.message);
    }
    return chore_start(&saver->chore, err);
}

void saver_note_catch_up(struct saver *saver)
{
    if (saver->balances != NULL)
        balances_resume(saver->balances, reload_refresh(saver->reload),
                        clock_now_ns(&saver->server_context->clock));
}

void saver_stop(struct saver *saver)
{
    if (saver->balances == NULL)
        return;
    chore_stop(&saver->chore);
    saver->is_failing = false; /* so that a failure of the last save is always logged */
    save(saver);
    balances_close(saver->balances);
    saver->balances = NULL;
}
