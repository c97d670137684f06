/* The model's decisions. */
#include "tests/unit/quota/model.h"

#include <stdio.h>

#include "quota/base/status.h"

#define BLOCKED_WAIT INT64_MAX

struct use {
    const char *path; /* where the limit is written */
    struct limit limit;
    struct model_account *account;
    struct model_bucket *bucket;
    struct model_bucket after; /* the charge, which a peek does not keep */
    int64_t rank;              /* the lower wins a tie */
    enum level level;
    int64_t wait_ms;
};

struct uses {
    struct use items[MODEL_USES];
    size_t count;
};

struct ruling {
    enum reason reason;
    struct use *culprit;
    int64_t wait_ms;
    bool borrows;
};

struct subjects {
    char paths[6][64];
    size_t count;
};

static void add_subject(struct subjects *subjects, enum level level, const char *name,
                        enum level within, int number)
{
    char *path = subjects->paths[subjects->count++];
    int length = sprintf(path, "%s/%s", level_table[level].folder, name);
    if (number != 0)
        (void)sprintf(path + length, "/%s/%s", level_table[within].folder,
                      model_name(within, number));
}

static void list_subjects(const struct model *model, const int *names, enum level level,
                          struct subjects *out)
{
    bool bypass = model->bypass[names[LEVEL_USER]];
    out->count = 0;
    for (int is_default = names[level] == 0; is_default < 2; is_default++) {
        const char *name = is_default ? "*" : model_name(level, names[level]);
        if ((bypass && (is_default || level != LEVEL_USER)) ||
            (names[level] == 0 && level != LEVEL_SERVER))
            return;
        for (int within = LEVEL_TABLE; level == LEVEL_USER && within <= LEVEL_NAMESPACE; within++) {
            if (names[within] != 0)
                add_subject(out, level, name, within, names[within]);
        }
        add_subject(out, level, name, level, 0);
    }
}

static int position_of(const struct subjects *subjects, const struct model_rule *rule)
{
    for (size_t i = 0; i < subjects->count; i++) {
        if (strcmp(subjects->paths[i], rule->path) == 0)
            return (int)i;
    }
    return -1;
}

static bool is_in_force(struct model *model, const struct subjects *subjects,
                        const struct model_rule *rule, const struct limit *limit)
{
    int position = position_of(subjects, rule);
    bool blocks_user = limit->amount == 0 && rule->holder.within == LEVEL_USER &&
                       rule->holder.name != MODEL_SHARED;
    bool is_displaced = false;

    if (limit->layer == LAYER_OVERRIDE)
        return true;
    for (const struct model_rule *at = model->rules; at < model->rules + MODEL_RULES; at++) {
        int other_position = position_of(subjects, at);
        for (size_t i = 0; other_position >= 0 && other_position <= position && i < at->count;
             i++) {
            const struct limit *other = &at->limits[i].limit;
            if (other->layer == limit->layer && other_position < position) {
                is_displaced = true;
                if (!blocks_user || other->type == limit->type)
                    return false;
            }
            if (limit->layer == LAYER_LIMITS && other->layer == LAYER_OVERRIDE && at->replaces &&
                other->type == limit->type)
                return false;
        }
    }
    model->sights[MODEL_SAW_NARROW_BLOCK] += is_displaced;
    return true;
}

static void add_use(struct model *model, const struct model_check *check,
                    const struct model_rule *rule, const struct model_limit *written,
                    bool is_reduction, int position, struct uses *uses)
{
    const struct limit *limit = &written->limit;
    const char *path = written->plan != 0 ? model->plans[written->plan].path : rule->path;
    enum level level = rule->holder.level;
    struct model_account *account =
        model_account_for(model, rule, limit, is_reduction, check->names[level]);
    struct model_bucket *bucket = model_bucket_for(model, account, check->names[LEVEL_SERVER]);
    int64_t rank =
        ((int64_t)level * TYPE_COUNT + (int)limit->type) * (PERIOD_MONTH + 1) + (int)limit->period;
    rank = ((rank * LAYER_COUNT + (int)limit->layer) * 6 + position) * 2 + is_reduction;
    uses->items[uses->count++] = (struct use){
        path, is_reduction ? model_reduction(limit) : *limit, account, bucket, *bucket, rank, level,
        0};
}

static void find_uses(struct model *model, const struct model_check *check, struct uses *real,
                      struct uses *shadow)
{
    real->count = shadow->count = 0;
    for (const struct model_rule *rule = model->rules; rule < model->rules + MODEL_RULES; rule++) {
        struct subjects subjects;
        list_subjects(model, check->names, rule->holder.level, &subjects);
        int position = position_of(&subjects, rule);
        for (size_t i = 0; position >= 0 && i < rule->count; i++) {
            const struct limit *limit = &rule->limits[i].limit;
            struct uses *uses = limit->layer == LAYER_SHADOW ? shadow : real;
            if (!model_applies(limit->type, &check->work) ||
                !is_in_force(model, &subjects, rule, limit))
                continue;
            add_use(model, check, rule, &rule->limits[i], false, position, uses);
            struct limit reduction = model_reduction(limit);
            if (rule->limits[i].is_reduced && is_in_force(model, &subjects, rule, &reduction))
                add_use(model, check, rule, &rule->limits[i], true, position, uses);
        }
    }
}

static bool is_slot(const struct use *use)
{
    return use->limit.type == TYPE_CONCURRENCY;
}

static struct use *longest(struct uses *uses, bool of_slots)
{
    struct use *best = NULL;
    for (struct use *use = uses->items; use < uses->items + uses->count; use++) {
        if (use->wait_ms > 0 && of_slots == (is_slot(use) && use->wait_ms != BLOCKED_WAIT) &&
            (best == NULL || use->wait_ms > best->wait_ms ||
             (use->wait_ms == best->wait_ms && use->rank < best->rank)))
            best = use;
    }
    return best;
}

static bool may_borrow(const struct model *model, struct uses *uses, const struct work *work)
{
    int lenders = 0;
    bool may = model->settings.exceed;
    for (struct use *use = uses->items; use < uses->items + uses->count; use++) {
        const struct limit *limit = &use->limit;
        if (is_slot(use))
            continue;
        __int128 left =
            model_balance(limit, use->bucket) - model_cost(limit->type, work) * model_token(limit);
        __int128 reserve =
            model_token(limit) / 100 * limit->burst * model->settings.exceed_reserve_percent;
        lenders += use->level == LEVEL_SERVER;
        may =
            may && limit->layer != LAYER_SHADOW && (use->level != LEVEL_SERVER || left >= reserve);
        if (use->wait_ms > 0)
            may = may && limit->layer == LAYER_LIMITS && !use->account->is_reduction;
    }
    return may && lenders > 0;
}

static struct ruling rule_on(const struct model *model, struct uses *uses,
                             const struct model_check *check)
{
    bool may_queue = true;
    if (check->mode == MODE_FORCE)
        return (struct ruling){.reason = REASON_NONE};
    for (struct use *use = uses->items; use < uses->items + uses->count; use++) {
        const struct limit *limit = &use->limit;
        if (limit->amount == 0) {
            use->wait_ms = BLOCKED_WAIT;
        } else if (is_slot(use)) {
            use->wait_ms = use->bucket->slots_held >= limit->amount ? 100 : 0;
        } else {
            use->wait_ms =
                model_wait_ms(model, limit, use->bucket, model_cost(limit->type, &check->work));
            may_queue = may_queue && use->wait_ms <= limit->queue_ms;
        }
    }

    struct use *rate = longest(uses, false);
    struct use *slot = longest(uses, true);
    bool borrows = rate != NULL && !may_queue && may_borrow(model, uses, &check->work);
    if (rate != NULL && rate->wait_ms == BLOCKED_WAIT)
        return (struct ruling){REASON_BLOCKED, .culprit = rate};
    if (rate != NULL && !may_queue && !borrows)
        return (struct ruling){REASON_QUOTA_EXCEEDED, rate, .wait_ms = rate->wait_ms};
    if (slot != NULL)
        return (struct ruling){REASON_NO_SLOT, slot, .wait_ms = 100};
    return (struct ruling){REASON_NONE, NULL, rate && !borrows ? rate->wait_ms : 0, borrows};
}

/* Tries each count from the top, so partial checks here ask for few. */
static void grant_part(const struct uses *uses, struct work *work)
{
    const struct work whole = *work;
    int64_t asked = model_cost(TYPE_REQUEST_NUMBER, work);
    bool fits = false;
    for (int64_t part = asked; part >= 1 && !fits; part--) {
        for (int field = 0; field < WORK_FIELD_COUNT; field++) {
            __int128 scaled = (__int128)whole.amounts[field] * part;
            work->amounts[field] = (int64_t)(scaled / asked + (scaled % asked != 0));
        }
        fits = true;
        for (const struct use *use = uses->items; use < uses->items + uses->count; use++) {
            const struct limit *limit = &use->limit;
            fits = fits && limit->amount > 0 &&
                   (is_slot(use) || model_balance(limit, use->bucket) >=
                                        model_cost(limit->type, work) * model_token(limit));
        }
    }
}

/* Whether a/b < c/d, for b and d above 0, by continued fractions. */
static bool is_less(__int128 a, __int128 b, __int128 c, __int128 d)
{
    __int128 a_rest = (a % b + b) % b;
    __int128 c_rest = (c % d + d) % d;
    if ((a - a_rest) / b != (c - c_rest) / d)
        return (a - a_rest) / b < (c - c_rest) / d;
    if (a_rest == 0 || c_rest == 0)
        return c_rest != 0;
    return is_less(d, c_rest, b, a_rest);
}

static bool has_less_left(const struct use *use, const struct use *other)
{
    const struct limit *a = &use->limit;
    const struct limit *b = &other->limit;
    if (a->amount == 0 || b->amount == 0)
        return b->amount != 0;
    return is_less(model_balance(a, &use->after), a->burst * model_token(a),
                   model_balance(b, &other->after), b->burst * model_token(b));
}

static const struct use *tightest(const struct uses *uses)
{
    const struct use *best = NULL;
    for (const struct use *use = uses->items; use < uses->items + uses->count; use++) {
        if (!is_slot(use) && (best == NULL || has_less_left(use, best) ||
                              (!has_less_left(best, use) && use->rank < best->rank)))
            best = use;
    }
    return best;
}

static const char *quote(const struct use *use, struct quote *out)
{
    if (use == NULL)
        return NULL;
    const struct limit *limit = &use->limit;
    __int128 token = model_token(limit);
    __int128 balance = model_balance(limit, &use->after);
    __int128 whole = balance / token - (balance % token < 0);
    *out = (struct quote){true, .type = limit->type, .period = limit->period,
                          .amount = limit->amount, .remaining = (int64_t)whole};
    if (is_slot(use))
        out->remaining = limit->amount - use->bucket->slots_held;
    return use->path;
}

static void charge(const struct model *model, struct uses *uses, const struct model_check *check,
                   bool borrows, struct model_ticket *ticket)
{
    for (struct use *use = uses->items; use < uses->items + uses->count; use++) {
        const struct limit *limit = &use->limit;
        int64_t cost = is_slot(use) ? 0 : model_cost(limit->type, &check->work);
        if (borrows && use->wait_ms > 0)
            continue;
        model_spend(limit, &use->after, cost);
        use->after.slots_held += ticket != NULL && is_slot(use);
        if (check->mode != MODE_PEEK)
            *use->bucket = use->after;
        if (ticket != NULL)
            ticket->charges[ticket->charge_count++] = (struct model_charge){
                use->account->id, model_window(limit, model->now_ns), cost, false};
    }
}

/* How long until the check has room if the limits stay as they are, or BLOCKED_WAIT. */
static int64_t wait_as_things_stand(struct model *model, const struct model_check *check)
{
    struct uses real;
    struct uses shadow;
    int64_t longest_ms = 0;
    find_uses(model, check, &real, &shadow);
    for (const struct use *use = real.items; use < real.items + real.count; use++) {
        if (use->limit.amount == 0)
            return BLOCKED_WAIT;
        int64_t cost = model_cost(use->limit.type, &check->work);
        int64_t wait_ms = is_slot(use) ? 0 : model_wait_ms(model, &use->limit, use->bucket, cost);
        longest_ms = wait_ms > longest_ms ? wait_ms : longest_ms;
    }
    return longest_ms;
}

/* Lets a copy of the world run from one override's end to the next, until the check has room. The
 * copy stops only at whole milliseconds from now, as a caller who is told to wait does. */
static int64_t wait_as_overrides_end(const struct model *model, const struct model_check *check)
{
    static struct model future;
    future = *model;
    for (int64_t waited_ms = 0;;) {
        int64_t wait_ms = wait_as_things_stand(&future, check);
        int64_t end_ns = model_next_end_ns(&future);
        if (end_ns == INT64_MAX && wait_ms == BLOCKED_WAIT)
            return BLOCKED_WAIT;
        if (end_ns == INT64_MAX || wait_ms <= (end_ns - future.now_ns - 1) / 1000000)
            return waited_ms + wait_ms < QUOTA_MAX ? waited_ms + wait_ms : QUOTA_MAX;
        waited_ms = (end_ns - model->now_ns + 999999) / 1000000;
        model_run_to(&future, model->now_ns + waited_ms * 1000000);
    }
}

static bool replaces_now(const struct model_rule *rule)
{
    return rule->until_ms != 0 && rule->replaces;
}

/* The engine looks ahead through one edit of one holder's bucket. It does not follow a bucket from
 * one replacing override to another, or from a server to all servers. */
static bool is_hard_to_forecast(const struct model *model)
{
    const struct model_rule *end = model->rules + MODEL_RULES;
    for (const struct model_rule *rule = model->rules; rule < end; rule++) {
        struct model_holder anyone = rule->holder;
        anyone.name = MODEL_SHARED;
        for (const struct model_rule *other = model->rules; replaces_now(rule) && other < end;
             other++) {
            if (!model_same_holder(other->holder, anyone))
                continue;
            if (other != rule && replaces_now(other))
                return true;
            for (size_t i = 0; anyone.level == LEVEL_SERVER && i < other->count; i++) {
                if (other->limits[i].limit.scope == SCOPE_CLUSTER)
                    return true;
            }
        }
    }
    return false;
}

static void look_ahead(struct model *model, const struct model_check *check, struct ruling *ruling)
{
    bool is_blocked = ruling->reason == REASON_BLOCKED;
    if (!is_blocked && ruling->reason != REASON_QUOTA_EXCEEDED)
        return;
    int64_t wait_ms = wait_as_overrides_end(model, check);
    if (wait_ms == BLOCKED_WAIT) /* it never has room, so the wait is that of the limits now */
        wait_ms = ruling->wait_ms;
    model->sights[is_blocked ? MODEL_SAW_BLOCK_END : MODEL_SAW_WAIT_MOVED] +=
        wait_ms != ruling->wait_ms;
    ruling->wait_ms = wait_ms;
}

static void rule_on_region(const struct model *model, const struct model_region *region,
                           struct ruling *ruling)
{
    int64_t wait_ms = model->now_ns < region->trial_until_ns ? 100 : 0;
    if (model->now_ns < region->closed_until_ns)
        wait_ms = (region->closed_until_ns - model->now_ns + 999999) / 1000000;
    if (wait_ms == 0 || ruling->reason == REASON_BLOCKED)
        return;
    if (ruling->reason != REASON_QUOTA_EXCEEDED || ruling->wait_ms < wait_ms)
        ruling->wait_ms = wait_ms;
    ruling->reason = REASON_REGION_UNAVAILABLE;
}

static void enter_region(struct model *model, struct model_region *region, int64_t delay_ms,
                         struct model_ticket *ticket)
{
    bool is_trial = region->is_suspect && model->now_ns >= region->closed_until_ns &&
                    model->now_ns >= region->trial_until_ns;
    if (is_trial) {
        *region = (struct model_region){
            .last_success = region->last_success, .trial = ticket, .is_suspect = ticket != NULL};
        if (ticket != NULL)
            region->trial_until_ns = model->now_ns + (delay_ms + MODEL_QUARANTINE_MS) * 1000000;
    }
    if (ticket != NULL) {
        ticket->region = region;
        ticket->is_trial = is_trial;
        ticket->last_news = ++model->events;
    }
}

static struct model_ticket *free_ticket(struct model *model)
{
    for (size_t i = 0; i < MODEL_TICKETS; i++) {
        if (!model->tickets[i].is_open)
            return &model->tickets[i];
    }
    return NULL;
}

void model_decide(struct model *model, const struct model_check *asked, struct model_answer *out)
{
    struct model_check check = *asked;
    struct decision *decision = &out->decision;
    struct uses real;
    struct uses shadow;
    const int *names = check.names;
    bool observes = model->settings.enforcement == ENFORCEMENT_OBSERVE;
    bool is_limited = model->settings.enforcement != ENFORCEMENT_OFF &&
                      strcmp(model->settings.exempt_namespaces[0],
                             model_name(LEVEL_NAMESPACE, names[LEVEL_NAMESPACE])) != 0;
    struct model_region *region =
        is_limited && check.region != 0
            ? &model->regions[names[LEVEL_TABLE]][check.region][names[LEVEL_SERVER]]
            : NULL;

    *out = (struct model_answer){0};
    real.count = shadow.count = 0;
    model_estimate(model, &check);
    if (is_limited)
        find_uses(model, &check, &real, &shadow);
    for (size_t i = 0; i < real.count; i++)
        decision->reduced |= real.items[i].account->is_reduction;
    decision->signal_value = model_signal(model);
    if (check.mode == MODE_PARTIAL)
        grant_part(&real, &check.work);
    decision->work = check.work;

    struct ruling ruling = rule_on(model, &real, &check);
    look_ahead(model, &check, &ruling);
    out->wait_is_rough = is_hard_to_forecast(model);
    if (region != NULL && check.mode != MODE_FORCE)
        rule_on_region(model, region, &ruling);
    if (check.hold && !free_ticket(model) && is_limited && check.mode != MODE_FORCE &&
        ruling.reason == REASON_NONE)
        ruling = (struct ruling){REASON_NO_SLOT, .wait_ms = 100};
    if (ruling.reason != REASON_NONE && !observes) {
        decision->reason = ruling.reason;
        decision->retry_after_ms = ruling.wait_ms;
        out->limit_path = quote(ruling.culprit, &decision->limit);
        return;
    }

    decision->delay_ms = observes ? 0 : ruling.wait_ms;
    out->ticket = check.hold && check.mode != MODE_PEEK ? free_ticket(model) : NULL;
    decision->has_ticket = out->ticket != NULL;
    if (out->ticket != NULL)
        *out->ticket = (struct model_ticket){
            true, .check = check,
            .ends_ns = model->now_ns + (decision->delay_ms + check.ttl_ms) * 1000000};
    if (ruling.reason == REASON_NONE) {
        decision->exceeded = ruling.borrows;
        charge(model, &real, &check, ruling.borrows, out->ticket);
        if (region != NULL && check.mode != MODE_PEEK)
            enter_region(model, region, decision->delay_ms, out->ticket);
        ruling = rule_on(model, &shadow, &check);
        if (ruling.reason == REASON_NONE)
            charge(model, &shadow, &check, false, out->ticket);
    }
    decision->shadow_reason = ruling.reason;
    out->shadow_path = quote(ruling.culprit, &decision->shadow);
    out->limit_path = quote(tightest(&real), &decision->limit);
    if (check.mode == MODE_PARTIAL)
        decision->granted = model_cost(TYPE_REQUEST_NUMBER, observes ? &asked->work : &check.work);
}
