/* POST /v1/check and POST /v1/settle: JSON in front of the check service. */
#include <inttypes.h>

#include "api/check/answer.h"
#include "api/check/batch.h"
#include "api/core/continuation.h"
#include "api/core/handlers.h"

#define TOO_MANY_REQUESTS 429
/* More than a usual answer takes. */
#define ANSWER_BYTES 256

struct answers {
    struct batch batch;
    struct reply *reply;
    bool is_forbidden; /* the one check of the body is outside the scope */
};

static void write_decisions(void *context, const struct check *checks,
                            const struct decision *decisions, size_t count)
{
    struct answers *answers = context;
    struct reply *reply = answers->reply;

    for (size_t i = 0; i < count; i++) {
        batch_open_answer(&answers->batch, &reply->body);
        answer_check(&checks[i], &decisions[i], &reply->body);
        batch_close_answer(&answers->batch, &reply->body);
    }
    if (!answers->batch.is_array && count > 0 && decisions->reason != REASON_NONE) {
        answers->is_forbidden = decisions->is_outside_scope;
        reply->status = TOO_MANY_REQUESTS;
        if (decisions->retry_after_ms > 0)
            reply_header(reply, "Retry-After", "%" PRId64,
                         (decisions->retry_after_ms + 999) / 1000);
    }
}

static void write_settlements(void *context, const struct settlement *settlements, size_t count)
{
    struct answers *answers = context;
    struct buffer *out = &answers->reply->body;

    for (size_t i = 0; i < count; i++) {
        batch_open_answer(&answers->batch, out);
        answer_settle(&settlements[i], out);
        batch_close_answer(&answers->batch, out);
    }
}

/* The body is read anew after each wait, so a request that waits owns nothing but its reply. */
static void answer_items(const struct request *request, struct answers *answers)
{
    const struct host *host = request->host;
    struct continuation *continuation = request->continuation;
    struct batch *batch = &answers->batch;

    batch->answered = continuation->answered;
    batch->notes_answered = continuation->notes_answered;
    if (batch->form == &form_check)
        check_service_decide(host->checks, request->scope, batch->items, batch->count,
                             request->now_ns, &continuation->checks, write_decisions, answers);
    else
        check_service_settle(host->checks, request->scope, batch->items, batch->count,
                             request->now_ns, write_settlements, answers);
    continuation->answered = batch->answered;
    continuation->notes_answered = batch->notes_answered;
    if (continuation->checks.lacks_lease)
        return;
    batch_finish(batch, &answers->reply->body);
    metrics_add(host->metrics, METRIC_invalid_checks_total,
                (int64_t)(batch->positions - batch->count));
}

static enum quota_status handle_batch(const struct request *request, const struct form *form,
                                      struct reply *reply, struct quota_error *err)
{
    struct answers answers;
    enum quota_status status = batch_read(&answers.batch, form, request->body, err);

    answers.reply = reply;
    answers.is_forbidden = false;
    /* The reply's memory is asked for now, while a failure has charged nothing. */
    if (status == QUOTA_OK && !buffer_reserve(&reply->body, answers.batch.positions * ANSWER_BYTES))
        status = quota_fail(err, QUOTA_NOMEM, "no memory for the reply");
    if (status == QUOTA_OK)
        answer_items(request, &answers);
    else if (status == QUOTA_INVALID)
        metrics_add(request->host->metrics, METRIC_invalid_checks_total, 1);
    batch_clear(&answers.batch);
    return answers.is_forbidden ? token_scope_refuse(request->scope, "the check", err) : status;
}

enum quota_status handle_check(const struct request *request, struct reply *reply,
                               struct quota_error *err)
{
    return handle_batch(request, &form_check, reply, err);
}

enum quota_status handle_settle(const struct request *request, struct reply *reply,
                                struct quota_error *err)
{
    return handle_batch(request, &form_settle, reply, err);
}
