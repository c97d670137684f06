/* The model's tickets: settling, lapsing, estimates and quarantines. */
#include "tests/unit/quota/model.h"

#define HOUR_NS (INT64_C(3600) * 1000000000)

static __int128 guess(struct model *model, const struct model_check *check, int kind)
{
    int user = check->names[LEVEL_USER];
    int table = check->names[LEVEL_TABLE];
    int64_t stale_ns = model->learned[user][table][kind].stale_ns;
    int64_t size = kind == WORK_SCANS ? 1000 : 100;
    if (model->now_ns < stale_ns)
        size = model->learned[user][table][kind].size;
    else
        model->sights[MODEL_SAW_OLD_SIZE] += stale_ns != 0;
    return (__int128)check->work.amounts[kind] * size;
}

void model_estimate(struct model *model, struct model_check *check)
{
    __int128 read = guess(model, check, WORK_READS) + guess(model, check, WORK_SCANS);
    __int128 written = guess(model, check, WORK_WRITES);
    int64_t *amounts = check->work.amounts;
    if (amounts[WORK_READ_BYTES] < 0)
        amounts[WORK_READ_BYTES] = read > QUOTA_MAX ? QUOTA_MAX : (int64_t)read;
    if (amounts[WORK_WRITE_BYTES] < 0)
        amounts[WORK_WRITE_BYTES] = written > QUOTA_MAX ? QUOTA_MAX : (int64_t)written;
}

static void learn(struct model *model, const struct model_check *check, const struct settle *settle)
{
    const int64_t *done = check->work.amounts;
    for (int kind = 0; kind < WORK_KINDS; kind++) {
        int64_t bytes = settle->amounts[kind == WORK_WRITES ? WORK_WRITE_BYTES : WORK_READ_BYTES];
        if (bytes < 0 || done[kind] == 0 ||
            (kind != WORK_WRITES && done[WORK_READS] > 0 && done[WORK_SCANS] > 0))
            continue;
        int user = check->names[LEVEL_USER];
        int table = check->names[LEVEL_TABLE];
        int64_t *size = &model->learned[user][table][kind].size;
        int64_t *stale_ns = &model->learned[user][table][kind].stale_ns;
        int64_t seen = bytes / done[kind];
        *size = model->now_ns < *stale_ns ? *size + (seen - *size) / 4 : seen;
        *stale_ns = model->now_ns + HOUR_NS;
    }
}

enum news { WENT_WELL, TIMED_OUT, LAPSED_EARLY };

static void hear_from(struct model *model, struct model_ticket *ticket, enum news news,
                      int64_t at_ns)
{
    bool is_well = news == WENT_WELL;
    struct model_region *region = ticket->region;
    if (region == NULL)
        return;
    model->sights[MODEL_SAW_SHORT_LAPSE] += news == LAPSED_EARLY;
    if (news == TIMED_OUT && region->last_success <= ticket->last_news) {
        *region = (struct model_region){at_ns + MODEL_QUARANTINE_MS * INT64_C(1000000),
                                        .last_success = region->last_success, .is_suspect = true};
    } else if (region->trial_until_ns != 0 &&
               (is_well ? ticket->is_trial : region->trial == ticket)) {
        *region = (struct model_region){.last_success = region->last_success};
    }
    ticket->is_trial = false;
    ticket->last_news = ++model->events;
    if (is_well)
        region->last_success = model->events;
}

static void end(struct model *model, struct model_ticket *ticket)
{
    ticket->is_open = false;
    for (size_t i = 0; i < ticket->charge_count; i++) {
        struct model_account *account = model_account_by_id(model, ticket->charges[i].account_id);
        if (account != NULL && account->limit.type == TYPE_CONCURRENCY)
            model_bucket_for(model, account, ticket->check.names[LEVEL_SERVER])->slots_held--;
    }
}

void model_lapse(struct model *model, int64_t to_ns)
{
    for (;;) {
        struct model_ticket *first = NULL;
        for (struct model_ticket *at = model->tickets; at < model->tickets + MODEL_TICKETS; at++) {
            if (at->is_open && at->ends_ns <= to_ns && (!first || at->ends_ns < first->ends_ns))
                first = at;
        }
        if (first == NULL)
            return;
        hear_from(model, first, first->check.ttl_ms < 100 ? LAPSED_EARLY : TIMED_OUT,
                  first->ends_ns);
        end(model, first);
    }
}

static void pay(struct model *model, struct model_charge *charge, const struct limit *limit,
                struct model_bucket *bucket, int64_t difference)
{
    int64_t window = model_window(limit, model->now_ns);
    if (window != charge->window)
        charge->paid_in_window = 0;
    charge->window = window;
    charge->paid_in_window += difference;
    if (charge->paid_in_window < 0) {
        if (charge->was_reset || limit->window == WINDOW_FIXED || limit->amount == 0)
            difference -= charge->paid_in_window;
        charge->paid_in_window = 0;
    }
    model_spend(limit, bucket, difference);
}

struct settlement model_settle(struct model *model, struct model_ticket *ticket,
                               const struct settle *settle)
{
    struct settlement settlement = {.settled = ticket->is_open};
    if (!ticket->is_open)
        return settlement;

    struct work before = ticket->check.work;
    for (int field = 0; field < WORK_FIELD_COUNT; field++) {
        if (settle->amounts[field] >= 0)
            ticket->check.work.amounts[field] = settle->amounts[field];
    }
    for (size_t i = 0; i < ticket->charge_count; i++) {
        struct model_charge *charge = &ticket->charges[i];
        struct model_account *account = model_account_by_id(model, charge->account_id);
        if (account == NULL || account->limit.type == TYPE_CONCURRENCY)
            continue;
        const struct limit *limit = &account->limit;
        struct model_bucket *bucket =
            model_bucket_for(model, account, ticket->check.names[LEVEL_SERVER]);
        pay(model, charge, limit, bucket,
            model_cost(limit->type, &ticket->check.work) - model_cost(limit->type, &before));
        int64_t wait_ms = model_wait_ms(model, limit, bucket, 0);
        if (wait_ms > 0 && limit->amount == 0)
            wait_ms = account->rule != NULL ? QUOTA_MAX : 0;
        if (!settle->final && account->role != MODEL_SHADOW &&
            wait_ms > settlement.retry_after_ms && model->settings.enforcement == ENFORCEMENT_ON)
            settlement.retry_after_ms = wait_ms;
    }
    hear_from(model, ticket, settle->timed_out ? TIMED_OUT : WENT_WELL, model->now_ns);
    ticket->ends_ns = model->now_ns + ticket->check.ttl_ms * 1000000;
    if (settle->final) {
        learn(model, &ticket->check, settle);
        end(model, ticket);
    }
    return settlement;
}
