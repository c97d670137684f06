/* What libquotad's callers report: the real cost of held work, and a backend's strain. */
#include <inttypes.h>

#include "quota/library/boundary.h"

static const struct layout report_layout =
    BOUNDARY_LAYOUT(quotad_report, timed_out, QUOTAD_REPORT_INIT);
static const struct layout receipt_layout =
    BOUNDARY_LAYOUT(quotad_receipt, retry_after_ms, QUOTAD_RECEIPT_INIT);

_Static_assert(sizeof(struct quotad_ticket) == sizeof(struct ticket_id), "tickets are copied");

static enum quota_status check_amount(const char *what, int64_t amount, struct quota_error *err)
{
    if (amount < 0 || amount > QUOTA_MAX)
        return quota_fail(err, QUOTA_INVALID, "%s must be from 0 to %" PRId64, what, QUOTA_MAX);
    return QUOTA_OK;
}

static enum quota_status read_report(const struct quotad_report *theirs, struct settle *out,
                                     struct quota_error *err)
{
#define AS_NAME(id, name) name,
    static const char *const names[WORK_FIELD_COUNT] = {WORK_FIELDS(AS_NAME)};
#undef AS_NAME
    struct quotad_report report;
    TRY(boundary_read(&report_layout, theirs, &report, err));
    *out = (struct settle){.amounts = BOUNDARY_AMOUNTS(report),
                           .final = report.unfinished == 0,
                           .timed_out = report.timed_out != 0};
    memcpy(&out->ticket, &report.ticket, sizeof out->ticket);
    for (int field = 0; field < WORK_FIELD_COUNT; field++) {
        if (out->amounts[field] != WORK_UNSTATED)
            TRY(check_amount(names[field], out->amounts[field], err));
    }
    return QUOTA_OK;
}

static enum quota_status settle_report(struct quotad *quotad, const struct quotad_report *report,
                                       struct quotad_receipt *theirs, struct quota_error *err)
{
    size_t size = 0;
    struct settle settle;
    if (theirs != NULL)
        TRY(boundary_size(&receipt_layout, theirs, &size, err));
    TRY(read_report(report, &settle, err));

    struct settlement settlement;
    engine_settle(quotad->engine, &settle, 1, boundary_now_ns(quotad), &settlement);
    const struct quotad_receipt receipt = {.settled = settlement.settled,
                                           .retry_after_ms = settlement.retry_after_ms};
    if (theirs != NULL)
        boundary_copy_out(&receipt_layout, &receipt, theirs, size);
    return QUOTA_OK;
}

enum quotad_status quotad_settle(struct quotad *quotad, const struct quotad_report *report,
                                 struct quotad_receipt *receipt, struct quotad_error *error)
{
    struct quota_error err;
    return boundary_result(settle_report(quotad, report, receipt, &err), &err, error);
}

static enum quota_status record_reading(struct quotad *quotad, const char *name, const char *source,
                                        int64_t value, struct quota_error *err)
{
    int64_t highest = 0;
    TRY(boundary_require("name", name, err));
    TRY(check_amount("value", value, err));
    return engine_signal(quotad->engine, text_of(name), text_of(source != NULL ? source : ""),
                         value, boundary_now_ns(quotad), &highest, err);
}

enum quotad_status quotad_signal(struct quotad *quotad, const char *name, const char *source,
                                 int64_t value, struct quotad_error *error)
{
    struct quota_error err;
    return boundary_result(record_reading(quotad, name, source, value, &err), &err, error);
}
