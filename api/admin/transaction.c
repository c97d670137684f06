#include "api/admin/transaction.h"

#include <inttypes.h>

#include "api/admin/ceiling.h"
#include "api/core/continuation.h"
#include "api/core/query.h"
#include "api/history/impact.h"
#include "api/json/input.h"
#include "storage/quotas/change.h"
#include "storage/quotas/stored_settings.h"

enum quota_status transaction_read(const struct request *request, struct reply *reply,
                                   handler_fn *work, struct quota_error *err)
{
    TRY(store_read_begin(request->store, err));
    enum quota_status status = work(request, reply, err);
    store_read_end(request->store);
    return status;
}

static enum quota_status check_comment(struct text comment, struct quota_error *err)
{
    if (comment.length > TRANSACTION_MAX_COMMENT_BYTES)
        return quota_fail(err, QUOTA_INVALID, "X-Comment has %zu bytes; it may have %d",
                          comment.length, TRANSACTION_MAX_COMMENT_BYTES);
    while (comment.length > 0) {
        uint32_t point = 0;
        size_t size = text_decode(comment, &point);
        if (size == 0 || (text_is_control(point) && point != '\t'))
            return quota_fail(err, QUOTA_INVALID,
                              "X-Comment must be UTF-8 with no control characters");
        comment = text_after(comment, size);
    }
    return QUOTA_OK;
}

static enum quota_status begin(const struct request *request, struct quota_error *err)
{
    struct author author = {.actor = request->actor, .now_ms = request->instant_ms};
    const char *comment = request->headers[HEADER_COMMENT];
    if (comment != NULL && *comment != '\0') {
        TRY(check_comment(text_of(comment), err));
        author.comment = comment;
    }
    return change_begin(request->store, &author, err);
}

static enum quota_status commit(const struct request *request, struct quota_error *err)
{
    int64_t revision = 0;
    TRY(change_commit(request->store, &revision, err));
    enum quota_status status = request->host->catch_up(request->host->context, err);
    if (status != QUOTA_OK)
        quota_describe(err,
                       "revision %" PRId64 " is stored, and will be in force after the next "
                       "reload; this one failed: %s",
                       revision, err->message);
    return status;
}

static enum quota_status run(const struct request *request, json_t *body, struct reply *reply,
                             transaction_fn *work, struct quota_error *err)
{
    bool dry_run = false;
    TRY(query_bool(request->query, "dry_run", &dry_run, err));
    TRY(continuation_read_wait(request, dry_run, err));
    int64_t impact_sec = 0;
    TRY(impact_read_window(request, dry_run, &impact_sec, err));
    TRY(begin(request, err));

    struct warnings warnings = {0};
    struct settings settings;
    enum quota_status status = stored_settings_get(request->store, &settings, err);
    if (status == QUOTA_OK)
        status =
            work(&(struct transaction){request, body, dry_run, &warnings, &settings}, reply, err);
    warnings_clear(&warnings);
    if (status == QUOTA_OK)
        status = ceiling_check_change(request, err);
    if (status == QUOTA_OK && impact_sec > 0)
        status = impact_add(request, impact_sec, reply, err);
    /* The spare byte is for the line break that ends a reply. */
    if (status == QUOTA_OK && (!buffer_reserve(&reply->body, 1) || reply->body.failed))
        status = quota_fail(err, QUOTA_NOMEM, "no memory for the reply");
    if (status == QUOTA_OK && !dry_run)
        return commit(request, err);
    change_rollback(request->store);
    return status;
}

enum quota_status transaction_write(const struct request *request, struct reply *reply,
                                    transaction_fn *work, struct quota_error *err)
{
    return run(request, NULL, reply, work, err);
}

enum quota_status transaction_write_json(const struct request *request, struct reply *reply,
                                         transaction_fn *work, struct quota_error *err)
{
    json_t *body = NULL;
    TRY(input_parse(request->body, &body, err));
    enum quota_status status = run(request, body, reply, work, err);
    json_decref(body);
    return status;
}
