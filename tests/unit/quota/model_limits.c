/* The model's rules: names, costs, time and the signal. */
#include "tests/unit/quota/model.h"

#include <stdio.h>

#include "tests/support/test.h"

const char *model_name(enum level level, int number)
{
    static const char *const names[LEVEL_COUNT][MODEL_NAMES + 1] = {
        {"", "a", "b"}, {"", "a", "g"}, {"", "n:a", "n:t"}, {"", "n", "a"}, {"", "a", "s"}};
    return names[level][number];
}

static int number_of(enum level level, const char *name)
{
    for (int number = 1; number <= MODEL_NAMES; number++) {
        if (strcmp(name, model_name(level, number)) == 0)
            return number;
    }
    assert_string_equal(name, "*");
    return MODEL_SHARED;
}

struct model_holder model_holder_of(const char *path)
{
    struct subject subject;
    struct quota_error err;
    assert_int_equal(subject_parse(text_of(path), &subject, &err), QUOTA_OK);
    struct shape shape = subject.shape;
    return (struct model_holder){
        shape.level, shape.within, number_of(shape.level, subject.name),
        shape.within == shape.level ? 0 : number_of(shape.within, subject.within)};
}

struct limit model_reduction(const struct limit *limit)
{
    struct limit reduction = *limit;
    reduction.amount = reduction.burst = limit->reduce.to;
    reduction.window = WINDOW_SMOOTH;
    return reduction;
}

static bool is_named(enum type type, const char *part)
{
    return strstr(type_table[type].name, part) != NULL;
}

bool model_applies(enum type type, const struct work *work)
{
    const int64_t *has = work->amounts;
    bool reads = has[WORK_READS] > 0 || has[WORK_SCANS] > 0 || has[WORK_READ_BYTES] > 0;
    bool writes = has[WORK_WRITES] > 0 || has[WORK_WRITE_BYTES] > 0;
    return (work->atomic || !is_named(type, "atomic")) &&
           (work->background || !is_named(type, "background")) &&
           (reads || !is_named(type, "read")) && (writes || !is_named(type, "write"));
}

static int64_t measure(enum type type, int64_t operations, int64_t bytes)
{
    if (is_named(type, "number"))
        return operations;
    return is_named(type, "size") ? bytes : bytes / 1024 + (bytes % 1024 != 0);
}

int64_t model_cost(enum type type, const struct work *work)
{
    const int64_t *has = work->amounts;
    int64_t cost = 0;
    if (is_named(type, "handler"))
        return has[WORK_HANDLER_MS];
    if (!is_named(type, "write"))
        cost += measure(type, has[WORK_READS] + has[WORK_SCANS], has[WORK_READ_BYTES]);
    if (!is_named(type, "read"))
        cost += measure(type, has[WORK_WRITES], has[WORK_WRITE_BYTES]);
    return cost < QUOTA_MAX ? cost : QUOTA_MAX;
}

int64_t model_signal(const struct model *model)
{
    int64_t value = 0;
    for (size_t i = 0; i < COUNT_OF(model->readings); i++) {
        if (model->now_ns < model->readings[i].stale_ns && model->readings[i].value > value)
            value = model->readings[i].value;
    }
    return value;
}

static void follow_value(struct model_rule *rule, int64_t value)
{
    for (struct model_limit *at = rule->limits; at < rule->limits + rule->count; at++) {
        const struct reduce *reduce = &at->limit.reduce;
        at->is_reduced = reduce->at > 0 && value >= (at->is_reduced ? reduce->clear : reduce->at);
    }
}

static void follow_signal(struct model *model)
{
    for (size_t i = 0; i < MODEL_RULES; i++)
        follow_value(&model->rules[i], model_signal(model));
    for (size_t i = 0; i <= MODEL_PLANS; i++)
        follow_value(&model->plans[i], model_signal(model));
}

void model_read(struct model *model, int source, int64_t value)
{
    model->readings[source].value = value;
    model->readings[source].stale_ns = model->now_ns + MODEL_SIGNAL_TTL_MS * INT64_C(1000000);
    follow_signal(model);
}

int64_t model_next_end_ns(const struct model *model)
{
    int64_t next_ns = INT64_MAX;
    for (const struct model_rule *rule = model->rules; rule < model->rules + MODEL_RULES; rule++) {
        if (rule->until_ms != 0 && rule->until_ms * 1000000 < next_ns)
            next_ns = rule->until_ms * 1000000;
    }
    return next_ns;
}

static void refill_all(struct model *model, int64_t to_ns)
{
    for (size_t i = 0; i < model->account_count; i++) {
        struct model_account *account = &model->accounts[i];
        for (int server = 0; server <= MODEL_SHARED; server++)
            model_refill(&account->limit, &account->buckets[server], model->now_ns, to_ns);
    }
    model->now_ns = to_ns;
}

static void drop_ended_overrides(struct model *model)
{
    for (struct model_rule *rule = model->rules; rule < model->rules + MODEL_RULES; rule++) {
        if (rule->until_ms > model->now_ns / 1000000)
            continue;
        while (rule->count > 0 && rule->limits[rule->count - 1].limit.layer == LAYER_OVERRIDE)
            rule->count--;
        rule->until_ms = 0;
    }
}

void model_run_to(struct model *model, int64_t to_ns)
{
    while (model_next_end_ns(model) <= to_ns) {
        refill_all(model, model_next_end_ns(model));
        drop_ended_overrides(model);
        model_follow_rules(model);
    }
    refill_all(model, to_ns);
}

void model_advance(struct model *model, int64_t to_ns)
{
    model_lapse(model, to_ns);
    model_run_to(model, to_ns);
    follow_signal(model);
}

static bool stays_reduced(const struct model_rule *before, const struct limit *limit)
{
    for (const struct model_limit *at = before->limits; at < before->limits + before->count; at++) {
        const struct limit *old = &at->limit;
        if (at->plan == 0 && old->layer == limit->layer && old->type == limit->type &&
            old->period == limit->period)
            return at->is_reduced && old->reduce.at == limit->reduce.at &&
                   old->reduce.clear == limit->reduce.clear;
    }
    return false;
}

static void take_limits(struct model_rule *rule, const struct document *document)
{
    const struct model_rule before = *rule;
    assert_true(document->count <= MODEL_DOCUMENT_LIMITS);
    (void)snprintf(rule->path, sizeof rule->path, "%s", document->path);
    rule->count = document->count;
    for (size_t i = 0; i < document->count; i++) {
        struct limit limit = document->limits[i];
        limit.reduce.signal = limit.reduce.signal != NULL ? MODEL_SIGNAL : NULL;
        rule->limits[i] = (struct model_limit){limit, stays_reduced(&before, &limit), 0};
    }
}

static bool sets_type(const struct model_rule *rule, const struct limit *limit)
{
    for (const struct model_limit *at = rule->limits; at < rule->limits + rule->count; at++) {
        if (at->plan == 0 && at->limit.layer == limit->layer && at->limit.type == limit->type)
            return true;
    }
    return false;
}

/* A holder simply has copies of its plan's limits. They go first, since overrides must be last. */
static void copy_plan(struct model *model, struct model_rule *rule)
{
    const struct model_rule before = *rule;
    const struct model_rule *plan = &model->plans[rule->plan];
    rule->count = 0;
    for (const struct model_limit *at = plan->limits; at < plan->limits + plan->count; at++) {
        if (sets_type(&before, &at->limit))
            model->sights[MODEL_SAW_PLAN_OUTRANKED]++;
        else
            rule->limits[rule->count++] =
                (struct model_limit){at->limit, at->is_reduced, rule->plan};
    }
    for (size_t i = 0; i < before.count; i++) {
        if (before.limits[i].plan == 0)
            rule->limits[rule->count++] = before.limits[i];
    }
}

static int plan_number(const char *name)
{
    return name != NULL ? name[0] - '0' : 0;
}

/* It is one change that edits each holder, the defaults last. */
static void put_plan(struct model *model, const struct document *document)
{
    int number = plan_number(document->path + strlen("plans/"));
    bool was_changing = model->is_changing;
    take_limits(&model->plans[number], document);
    model->is_changing = true;
    for (size_t turn = 0; turn < 2 * (size_t)MODEL_RULES; turn++) {
        struct model_rule *rule = &model->rules[turn % MODEL_RULES];
        if (rule->plan == number && (rule->holder.name == MODEL_SHARED) == (turn >= MODEL_RULES)) {
            model->sights[MODEL_SAW_PLAN_EDIT]++;
            copy_plan(model, rule);
            model_follow_rules(model);
        }
    }
    model->is_changing = was_changing;
}

static void put_rule(struct model *model, const struct document *document)
{
    struct model_rule *rule = model->rules;
    while (rule->path[0] != '\0' && strcmp(rule->path, document->path) != 0)
        rule++;
    take_limits(rule, document);
    rule->holder = model_holder_of(document->path);
    rule->until_ms = document->override_until_ms;
    rule->replaces = document->override_replaces;
    rule->plan = plan_number(document->plan);
    copy_plan(model, rule);
    if (rule->holder.within == LEVEL_USER && rule->holder.name != MODEL_SHARED)
        model->bypass[rule->holder.name] = document->bypass;
    drop_ended_overrides(model);
}

void model_put(struct model *model, const struct document *document)
{
    (text_starts_with(text_of(document->path), "plans/") ? put_plan : put_rule)(model, document);
    model_follow_rules(model);
    follow_signal(model);
}
