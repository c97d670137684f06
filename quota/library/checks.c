/* libquotad's requests and answers. */
#include <stdio.h>

#include "quota/library/boundary.h"

/* Checks go to the engine in batches, which share the cost of its lock and still fit a small stack.
 */
#define BATCH 32

static const struct layout request_layout =
    BOUNDARY_LAYOUT(quotad_request, hold, QUOTAD_REQUEST_INIT);
static const struct layout answer_layout =
    BOUNDARY_LAYOUT(quotad_answer, overflow, QUOTAD_ANSWER_INIT);

_Static_assert(QUOTAD_UNSTATED == WORK_UNSTATED && (int)QUOTAD_CHARGE == MODE_CHARGE &&
                   (int)QUOTAD_PEEK == MODE_PEEK && (int)QUOTAD_FORCE == MODE_FORCE &&
                   (int)QUOTAD_PARTIAL == MODE_PARTIAL,
               "public numbers are passed on as they are");

static enum quota_status read_request(const void *theirs, size_t size, struct check *check,
                                      struct quota_error *err)
{
    const struct quotad_request *request = theirs;
    struct quotad_request converted;
    if (size != sizeof converted) {
        TRY(boundary_copy_in(&request_layout, theirs, size, &converted, err));
        request = &converted;
    }
    if (request->mode < QUOTAD_CHARGE || request->mode > QUOTAD_PARTIAL)
        return quota_fail(err, QUOTA_INVALID, "mode %d is not an enum quotad_mode", request->mode);

    check_init(check);
    check->names[LEVEL_USER] = boundary_text(request->user);
    check->names[LEVEL_GROUP] = boundary_text(request->group);
    check->names[LEVEL_TABLE] = boundary_text(request->table);
    check->names[LEVEL_NAMESPACE] = boundary_text(request->name_space);
    check->names[LEVEL_SERVER] = boundary_text(request->server);
    check->region = boundary_text(request->region);
    check->work = (struct work){.amounts = BOUNDARY_AMOUNTS(*request),
                                .atomic = request->is_atomic != 0,
                                .background = request->is_background != 0};
    check->mode = (enum mode)request->mode;
    check->hold = request->hold != 0;
    if (request->ttl_ms != 0)
        check->ttl_ms = request->ttl_ms;
    return check_prepare(check, err);
}

/* A rule is its shape, as the digits of one number. The request has the names. For a plan it is
 * the address of the plan's path, which is above all of those numbers. */
#define SHAPE_COUNT (2 * (uint64_t)LEVEL_COUNT * LEVEL_COUNT)

static uint64_t rule_of(const struct quote *quote)
{
    struct shape shape = quote->shape;
    if (quote->plan != NULL)
        return (uintptr_t)quote->plan;
    return ((uint64_t)shape.is_default * LEVEL_COUNT + shape.within) * LEVEL_COUNT + shape.level;
}

static struct shape shape_of(uint64_t rule)
{
    return (struct shape){.level = rule % LEVEL_COUNT,
                          .within = rule / LEVEL_COUNT % LEVEL_COUNT,
                          .is_default = rule / LEVEL_COUNT / LEVEL_COUNT != 0};
}

static struct quotad_quote quote_of(const struct quotad *quotad, const struct quote *quote)
{
    if (!quote->present)
        return (struct quotad_quote){0};
    return (struct quotad_quote){
        .type = type_table[quote->type].name,
        .per = quote->period != PERIOD_NONE ? boundary_period_name(quotad, quote->period) : NULL,
        .amount = quote->amount,
        .remaining = quote->remaining,
        .rule = rule_of(quote),
    };
}

static const char *name_of(enum reason reason)
{
    return reason != REASON_NONE ? check_reason_names[reason] : NULL;
}

/* Field by field, since clearing the whole and then copying it costs a sixth of a check. */
static void fill_answer(const struct quotad *quotad, const struct decision *decision,
                        struct quotad_answer *answer)
{
    answer->allowed = decision->reason == REASON_NONE;
    answer->has_ticket = decision->has_ticket;
    answer->reason = name_of(decision->reason);
    answer->retry_after_ms = decision->retry_after_ms;
    answer->delay_ms = decision->delay_ms;
    answer->granted = decision->granted;
    answer->limit = quote_of(quotad, &decision->limit);
    answer->shadow_reason = name_of(decision->shadow_reason);
    answer->shadow = decision->shadow_reason != REASON_NONE ? quote_of(quotad, &decision->shadow)
                                                            : (struct quotad_quote){0};
    answer->ticket = (struct quotad_ticket){0};
    if (decision->has_ticket)
        memcpy(&answer->ticket, &decision->ticket, sizeof answer->ticket);
    answer->read_bytes = decision->work.amounts[WORK_READ_BYTES];
    answer->write_bytes = decision->work.amounts[WORK_WRITE_BYTES];
    answer->reduced = decision->reduced ? decision->signal_value : 0;
    answer->exceeded = decision->exceeded;
    answer->overflow = decision->overflow;
    answer->share = decision->limit.present ? decision->limit.share : 0;
    answer->shadow_share = answer->shadow.type != NULL ? decision->shadow.share : 0;
}

static void write_answer(const struct quotad *quotad, const struct decision *decision, void *theirs,
                         size_t size)
{
    struct quotad_answer ours;
    bool is_same_layout = size == sizeof ours;
    fill_answer(quotad, decision, is_same_layout ? theirs : &ours);
    if (is_same_layout)
        ((struct quotad_answer *)theirs)->size = size;
    else
        boundary_copy_out(&answer_layout, &ours, theirs, size);
}

/* Valid checks that await the engine, and where each one's answer goes. */
struct pending {
    struct check checks[BATCH];
    void *answers[BATCH];
    size_t count;
};

static void decide_pending(struct quotad *quotad, struct pending *pending, size_t answer_size)
{
    struct decision decisions[BATCH];
    engine_check(quotad->engine, pending->checks, pending->count, boundary_now_ns(quotad),
                 decisions);
    for (size_t i = 0; i < pending->count; i++)
        write_answer(quotad, &decisions[i], pending->answers[i], answer_size);
    pending->count = 0;
}

static enum quota_status check_many(struct quotad *quotad, const void *requests, void *answers,
                                    size_t count, struct quota_error *err)
{
    size_t request_size = 0;
    size_t answer_size = 0;
    TRY(boundary_size(&answer_layout, answers, &answer_size, err));
    const bool is_readable =
        boundary_size(&request_layout, requests, &request_size, err) == QUOTA_OK;

    enum quota_status status = is_readable ? QUOTA_OK : QUOTA_INVALID;
    struct pending pending;
    pending.count = 0;
    for (size_t i = 0; i < count; i++) {
        void *answer = (char *)answers + i * answer_size;
        struct quota_error why;
        if (is_readable && read_request((const char *)requests + i * request_size, request_size,
                                        &pending.checks[pending.count], &why) == QUOTA_OK) {
            pending.answers[pending.count++] = answer;
        } else {
            boundary_copy_out(&answer_layout, &(struct quotad_answer){.reason = "invalid"}, answer,
                              answer_size);
            if (status == QUOTA_OK)
                status = count == 1
                             ? quota_fail(err, QUOTA_INVALID, "%s", why.message)
                             : quota_fail(err, QUOTA_INVALID, "requests[%zu]: %s", i, why.message);
        }
        if (pending.count == BATCH || (pending.count > 0 && i + 1 == count))
            decide_pending(quotad, &pending, answer_size);
    }
    return status;
}

enum quotad_status quotad_check_many(struct quotad *quotad, const struct quotad_request *requests,
                                     struct quotad_answer *answers, size_t count,
                                     struct quotad_error *error)
{
    struct quota_error err;
    if (count == 0)
        return QUOTAD_OK;
    return boundary_result(check_many(quotad, requests, answers, count, &err), &err, error);
}

__attribute__((flatten)) enum quotad_status quotad_check(struct quotad *quotad,
                                                         const struct quotad_request *request,
                                                         struct quotad_answer *answer,
                                                         struct quotad_error *error)
{
    struct quota_error err;
    return boundary_result(check_many(quotad, request, answer, 1, &err), &err, error);
}

static bool has_names(const struct check *check, struct shape shape)
{
    return shape.is_default
               ? shape.within == shape.level || check->names[shape.within].length > 0
               : check->names[shape.level].length > 0 && check->names[shape.within].length > 0;
}

size_t quotad_subject(const struct quotad_request *request, const struct quotad_quote *quote,
                      char *out, size_t size)
{
    char path[SUBJECT_PATH_SIZE];
    struct quota_error ignored;
    struct check check;
    size_t request_size = 0;
    size_t length = 0;

    if (quote != NULL && quote->type != NULL && quote->rule >= SHAPE_COUNT) {
        const char *plan =
            (const char *)(uintptr_t)quote->rule; // NOLINT(performance-no-int-to-ptr)
        return (size_t)snprintf(out, size, "%s", plan);
    }
    if (quote != NULL && quote->type != NULL &&
        boundary_size(&request_layout, request, &request_size, &ignored) == QUOTA_OK &&
        read_request(request, request_size, &check, &ignored) == QUOTA_OK &&
        has_names(&check, shape_of(quote->rule)))
        length = subject_path_for(shape_of(quote->rule), check.names, path);
    path[length] = '\0';
    (void)snprintf(out, size, "%s", path);
    return length;
}
