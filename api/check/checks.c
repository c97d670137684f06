/* POST /v1/check and POST /v1/settle. */
#include <inttypes.h>

#include "api/check/answer.h"
#include "api/check/batch.h"
#include "api/core/continuation.h"
#include "api/core/handlers.h"
#include "api/core/metrics.h"
#include "quota/counting/top.h"

#define TOO_MANY_REQUESTS 429
/* More than a usual answer takes. */
#define ANSWER_BYTES 256
/* Fewer than of checks, since a settlement carries its names and is large. */
#define SETTLE_CHUNK 32

/* Handles and answers so many valid items, starting at `first`. Returns how many it could. */
typedef size_t chunk_fn(const struct request *request, struct batch *batch, size_t first,
                        size_t count, struct reply *reply);

static size_t decide_chunk(const struct request *request, struct batch *batch, size_t first,
                           size_t count, struct reply *reply)
{
    const struct host *host = request->host;
    const struct check *checks = (const struct check *)batch->items + first;
    struct decision decisions[BATCH_CHUNK];

    count = lease_check(host->engine, checks, count, request->now_ns, decisions,
                        &request->continuation->checks.wait);
    metrics_count_checks(host->metrics, checks, decisions, count);
    if (host->top != NULL)
        top_count_checks(host->top, checks, decisions, count, request->now_ns);

    for (size_t i = 0; i < count; i++) {
        batch_open_answer(batch, &reply->body);
        answer_check(&checks[i], &decisions[i], &reply->body);
        batch_close_answer(batch, &reply->body);
    }
    if (!batch->is_array && count > 0 && decisions->reason != REASON_NONE) {
        reply->status = TOO_MANY_REQUESTS;
        if (decisions->retry_after_ms > 0)
            reply_header(reply, "Retry-After", "%" PRId64,
                         (decisions->retry_after_ms + 999) / 1000);
    }
    return count;
}

static size_t settle_chunk(const struct request *request, struct batch *batch, size_t first,
                           size_t count, struct reply *reply)
{
    const struct host *host = request->host;
    const struct settle *settles = (const struct settle *)batch->items + first;
    struct settlement settlements[SETTLE_CHUNK];
    int64_t settled = 0;

    engine_settle(host->engine, settles, count, request->now_ns, settlements);
    if (host->top != NULL)
        top_count_settlements(host->top, settlements, count, request->now_ns);

    for (size_t i = 0; i < count; i++) {
        batch_open_answer(batch, &reply->body);
        answer_settle(&settlements[i], &reply->body);
        batch_close_answer(batch, &reply->body);
        settled += settlements[i].settled;
    }
    metrics_add(host->metrics, METRIC_settles_total, settled);
    metrics_add(host->metrics, METRIC_missed_settles_total, (int64_t)count - settled);
    return count;
}

static void pause_for_lease(const struct request *request, const struct batch *batch,
                            size_t decided)
{
    struct progress *progress = &request->continuation->checks;

    *progress =
        (struct progress){true, decided, batch->answered, batch->notes_answered, progress->wait};
    lease_foresee(request->host->engine, (const struct check *)batch->items + decided + 1,
                  batch->count - decided - 1, request->now_ns);
}

/* The body is read anew after each wait, so a request that waits owns nothing but its reply. */
static void handle_items(const struct request *request, struct batch *batch, chunk_fn *handle_chunk,
                         size_t chunk, struct reply *reply)
{
    const struct progress *progress = &request->continuation->checks;

    batch->answered = progress->answered;
    batch->notes_answered = progress->notes_answered;
    for (size_t first = progress->decided; first < batch->count; first += chunk) {
        size_t count = batch->count - first < chunk ? batch->count - first : chunk;
        size_t handled = handle_chunk(request, batch, first, count, reply);

        if (handled < count) {
            if (!reply->body.failed)
                pause_for_lease(request, batch, first + handled);
            return;
        }
    }
    batch_finish(batch, &reply->body);
    metrics_add(request->host->metrics, METRIC_invalid_checks_total,
                (int64_t)(batch->positions - batch->count));
}

static enum quota_status handle_batch(const struct request *request, const struct form *form,
                                      chunk_fn *handle_chunk, size_t chunk, struct reply *reply,
                                      struct quota_error *err)
{
    struct batch batch;
    enum quota_status status = batch_read(&batch, form, request->body, err);

    request->continuation->checks.lacks_lease = false;
    /* Asked for now, while a failure has charged nothing. */
    if (status == QUOTA_OK && !buffer_reserve(&reply->body, batch.positions * ANSWER_BYTES))
        status = quota_fail(err, QUOTA_NOMEM, "no memory for the reply");
    if (status == QUOTA_OK)
        handle_items(request, &batch, handle_chunk, chunk, reply);
    else if (status == QUOTA_INVALID)
        metrics_add(request->host->metrics, METRIC_invalid_checks_total, 1);
    batch_clear(&batch);
    return status;
}

enum quota_status handle_check(const struct request *request, struct reply *reply,
                               struct quota_error *err)
{
    return handle_batch(request, &form_check, decide_chunk, BATCH_CHUNK, reply, err);
}

enum quota_status handle_settle(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    return handle_batch(request, &form_settle, settle_chunk, SETTLE_CHUNK, reply, err);
}
