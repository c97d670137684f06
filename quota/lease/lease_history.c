#include "quota/lease/lease_history.h"

#include <stdlib.h>

#include "quota/base/bounds.h"
#include "quota/ledger/plan.h"

/* An order is written under the engine's lock, so it looks only this far back for edits. */
#define MAX_STATES 64
/* The latest alone will not do: a default's reset misses a holder who has left it since the last.
 */
#define MAX_RESETS_OF_SUBJECT 16

/* It is known by the hash of its subject's path alone. */
struct past_edit {
    struct entry entry;
    struct list by_age;
    struct past_edit *older, *newer; /* of the same subject */
    struct trail_mark mark;
    struct rule *before;
    const struct plan *plan; /* that the subject held before, or NULL */
};

/* It is filed under the subject's first name, which is the name of the rule or
 * of the holder of each bucket that it covers. */
struct past_reset {
    struct entry entry;
    struct list by_age;
    struct trail_mark mark;
    char path[];
};

bool lease_history_init(struct lease_history *history, struct rules *rules)
{
    history->rules = rules;
    list_init(&history->edits_by_age);
    list_init(&history->resets_by_age);
    return table_init(&history->edits) && table_init(&history->resets);
}

static void drop_oldest_edit(struct lease_history *history)
{
    struct past_edit *edit =
        OWNER_OF(list_pop_first(&history->edits_by_age), struct past_edit, by_age);
    if (edit->newer != NULL)
        edit->newer->older = NULL;
    else
        table_remove(&history->edits, &edit->entry);
    history->lost_revision = edit->mark.revision;
    history->edit_count--;
    free(edit->before);
    free(edit);
}

static void drop_oldest_reset(struct lease_history *history)
{
    struct past_reset *reset =
        OWNER_OF(list_pop_first(&history->resets_by_age), struct past_reset, by_age);
    table_remove(&history->resets, &reset->entry);
    free(reset);
}

void lease_history_forget_edits(struct lease_history *history)
{
    while (history->edit_count > 0)
        drop_oldest_edit(history);
    history->lost_revision = 0;
}

void lease_history_forget_all(struct lease_history *history)
{
    lease_history_forget_edits(history);
    while (history->resets.count > 0)
        drop_oldest_reset(history);
    history->latest_ms = 0;
}

void lease_history_destroy(struct lease_history *history)
{
    lease_history_forget_all(history);
    table_destroy(&history->edits, NULL);
    table_destroy(&history->resets, NULL);
}

static uint64_t hash_of(const struct lease_history *history, const char *text)
{
    return name_hash(history->rules->ledger->holders.seed, text_of(text));
}

bool lease_history_add_edit(struct lease_history *history, const struct document *before,
                            struct trail_mark mark)
{
    uint64_t hash = hash_of(history, before->path);
    struct past_edit *older = (struct past_edit *)table_find(&history->edits, hash);
    if (older != NULL && older->mark.revision >= mark.revision)
        return true;
    struct rules *rules = history->rules;
    const struct plan *plan = NULL;
    if (before->plan != NULL &&
        (plan = plan_obtain(&rules->plans, rules->ledger->holders.seed, before->plan)) == NULL)
        return false;
    struct past_edit *edit = malloc(sizeof *edit);
    struct rule *rule = edit != NULL ? rules_sketch(before) : NULL;
    if (rule == NULL) {
        free(edit);
        return false;
    }

    *edit = (struct past_edit){.older = older, .mark = mark, .before = rule, .plan = plan};
    if (older != NULL) {
        older->newer = edit;
        table_remove(&history->edits, &older->entry);
    }
    table_insert(&history->edits, &edit->entry, hash);
    list_init(&edit->by_age);
    list_move_last(&history->edits_by_age, &edit->by_age);
    if (++history->edit_count > LEASE_HISTORY_MAX)
        drop_oldest_edit(history);
    history->latest_ms = greater(history->latest_ms, mark.time_ms);
    history->has_news |= plan != NULL;
    for (size_t i = 0; i < before->count; i++)
        history->has_news |= before->limits[i].scope == SCOPE_CLUSTER;
    return true;
}

static uint64_t hash_of_name(const struct lease_history *history, enum level level,
                             const char *name)
{
    return table_mix(hash_of(history, name), level);
}

/* The subject's record that a new reset should take the place of, or NULL. */
static struct past_reset *reusable_reset(const struct lease_history *history, uint64_t hash,
                                         const char *path, struct trail_mark mark)
{
    struct past_reset *oldest = NULL;
    int count = 0;
    for (struct entry *at = *table_chain(&history->resets, hash); at != NULL; at = at->next) {
        struct past_reset *reset = (struct past_reset *)at;
        if (strcmp(reset->path, path) != 0)
            continue;
        if (reset->mark.revision == mark.revision)
            return reset;
        if (count++ == 0 || reset->mark.revision < oldest->mark.revision)
            oldest = reset;
    }
    return count >= MAX_RESETS_OF_SUBJECT ? oldest : NULL;
}

bool lease_history_add_reset(struct lease_history *history, const struct subject *subject,
                             struct trail_mark mark)
{
    char path[SUBJECT_PATH_SIZE];
    size_t length = subject_path(subject, path);
    uint64_t hash = hash_of_name(history, subject->shape.level, subject->name);
    struct past_reset *reset = reusable_reset(history, hash, path, mark);
    if (reset == NULL) {
        reset = malloc(sizeof *reset + length + 1);
        if (reset == NULL)
            return false;
        list_init(&reset->by_age);
        text_copy(reset->path, text_of(path));
        table_insert(&history->resets, &reset->entry, hash);
    }
    reset->mark = mark;
    list_move_last(&history->resets_by_age, &reset->by_age);
    if (history->resets.count > LEASE_HISTORY_MAX)
        drop_oldest_reset(history);
    history->latest_ms = greater(history->latest_ms, mark.time_ms);
    history->has_news = true;
    return true;
}

/* One of the rules that have a say in a bucket, on the way back through its edits. */
struct trace {
    const struct rule *rule;
    struct rule *past;            /* the same, once it is no longer the present one */
    const struct past_edit *edit; /* that made it so; NULL if that is not remembered */
};

/* Each plan follows the subject that holds it. */
enum { OWN, OWN_PLAN, FALLBACK, FALLBACK_PLAN, TRACE_COUNT };

struct rewind {
    const struct lease_history *history;
    struct bucket bucket; /* a copy, listed under the rule that supplied it at the time */
    struct trace traces[TRACE_COUNT];
    struct trail_mark end; /* of the state that the traces are in */
    struct lease_order *order;
};

static const struct past_edit *if_whole(const struct lease_history *history,
                                        const struct past_edit *edit)
{
    return edit != NULL && edit->mark.revision > history->lost_revision ? edit : NULL;
}

static struct trace trace_before(const struct rewind *rewind, const struct past_edit *edit)
{
    return (struct trace){edit->before, edit->before, if_whole(rewind->history, edit->older)};
}

/* The subject, whose present rule is given, in the rewind's state. */
static struct trace trace_of(const struct rewind *rewind, const char *path, const struct rule *rule)
{
    const struct lease_history *history = rewind->history;
    const struct entry *newest = table_find(&history->edits, hash_of(history, path));
    struct trace trace = {rule, NULL, if_whole(history, (const struct past_edit *)newest)};
    while (trace.edit != NULL && trace.edit->mark.revision >= rewind->end.revision)
        trace = trace_before(rewind, trace.edit);
    return trace;
}

static struct trace trace_of_plan(const struct rewind *rewind, const struct plan *plan)
{
    return plan != NULL ? trace_of(rewind, plan->path, plan->rule) : (struct trace){0};
}

/* Starts the trace of OWN or FALLBACK, and that of its plan. */
static void start_traces(struct rewind *rewind, int which, struct source source)
{
    struct subject subject;
    char path[SUBJECT_PATH_SIZE];
    holder_subject(rewind->bucket.holder, which == FALLBACK, &subject);
    subject_path(&subject, path);
    rewind->traces[which] = trace_of(rewind, path, source.rule);
    rewind->traces[which + 1] = trace_of_plan(rewind, source.lent ? source.lent->plan : NULL);
}

/* The write that began the present state, or a zeroed mark. */
static struct trail_mark last_write(const struct rewind *rewind)
{
    struct trail_mark mark = {0};
    for (const struct trace *at = rewind->traces; at < rewind->traces + TRACE_COUNT; at++) {
        if (at->edit != NULL && at->edit->mark.revision > mark.revision)
            mark = at->edit->mark;
    }
    return mark;
}

/* Goes back past the write at the end of the rewind's state. */
static void undo_write(struct rewind *rewind)
{
    for (int i = 0; i < TRACE_COUNT; i++) {
        const struct past_edit *edit = rewind->traces[i].edit;
        if (edit == NULL || edit->mark.revision != rewind->end.revision)
            continue;
        rewind->traces[i] = trace_before(rewind, edit);
        if (i == OWN || i == FALLBACK)
            rewind->traces[i + 1] = trace_of_plan(rewind, edit->plan);
    }
}

/* An override ends at its own instant, before the write that clears it away. This switches off
 * those that were over when the state ended, and returns the latest of their ends, or 0. */
static int64_t end_overrides(const struct rewind *rewind)
{
    int64_t ended_ms = 0;
    for (const struct trace *at = rewind->traces; at < rewind->traces + TRACE_COUNT; at++) {
        if (at->past == NULL || at->past->override_until_ms == 0)
            continue;
        at->past->layers |= 1U << LAYER_OVERRIDE;
        if (at->past->override_until_ms <= rewind->end.time_ms) {
            at->past->layers &= ~(1U << LAYER_OVERRIDE);
            ended_ms = greater(ended_ms, at->past->override_until_ms);
        }
    }
    return ended_ms;
}

/* Raises *latest to a reset under this name that covered the bucket, from a revision on. */
static void find_reset(const struct rewind *rewind, const char *name, int64_t from,
                       struct trail_mark *latest)
{
    const struct lease_history *history = rewind->history;
    uint64_t hash = hash_of_name(history, rewind->bucket.holder->level, name);
    for (struct entry *at = *table_chain(&history->resets, hash); at != NULL; at = at->next) {
        const struct past_reset *reset = (struct past_reset *)at;
        int64_t revision = reset->mark.revision;
        struct subject subject;
        if (at->hash == hash && revision >= from && revision > latest->revision &&
            revision < rewind->end.revision && revision <= rewind->order->version.revision &&
            subject_parse(text_of(reset->path), &subject, &(struct quota_error){0}) == QUOTA_OK &&
            bucket_is_reset_by(&rewind->bucket, &subject))
            *latest = reset->mark;
    }
}

/* The last place is kept for a renewal, which matters more than the way that a rate went. */
static void add_step(struct lease_order *order, struct lease_step step)
{
    if (step.mark.revision == 0 || step.mark.revision > order->version.revision)
        return;
    if (!step.is_renewal && order->step_count > 0 &&
        rate_equal(&order->steps[order->step_count - 1].rate, &step.rate))
        order->step_count--;
    if (step.is_renewal || order->step_count < LEASE_MAX_STEPS - 1)
        order->steps[order->step_count++] = step;
}

/* Adds the step that began the present state, and goes back past it. False if nothing before that
 * is known, or matters. */
static bool step_back(struct rewind *rewind, bool is_last)
{
    struct trail_mark write = is_last ? (struct trail_mark){0} : last_write(rewind);
    int64_t ended_ms = end_overrides(rewind);
    bool is_ending = !is_last && ended_ms > write.time_ms;
    struct trail_mark began =
        is_ending ? (struct trail_mark){rewind->end.revision, ended_ms} : write;
    const struct trace *traces = rewind->traces;
    struct supply supply = {{traces[OWN].rule, traces[OWN_PLAN].rule},
                            {traces[FALLBACK].rule, traces[FALLBACK_PLAN].rule}};
    const union bucket_kind kind = rewind->bucket.kind;
    const struct meter *meter = supply_meter(supply, kind);

    if (meter == NULL && !supply_keeps(supply, kind)) {
        add_step(rewind->order,
                 (struct lease_step){began.revision > 0 ? began : rewind->end, .is_renewal = true});
        return false;
    }
    if (meter != NULL)
        rewind->bucket.by_default =
            meter->rule != supply.own.rule && meter->rule != supply.own.lent;
    struct trail_mark reset = {0};
    if (!is_ending && rewind->history->resets.count > 0) {
        find_reset(rewind, "*", write.revision, &reset);
        find_reset(rewind, rewind->bucket.holder->name, write.revision, &reset);
    }
    if (reset.revision > 0) {
        add_step(rewind->order, (struct lease_step){reset, .is_renewal = true});
        return false;
    }
    struct rate none = {.period = kind.period};
    add_step(rewind->order, (struct lease_step){began, .rate = meter != NULL ? meter->rate : none});
    rewind->end = began;
    if (is_ending)
        rewind->end.time_ms--;
    else
        undo_write(rewind);
    return began.revision > 0;
}

void lease_history_read(const struct lease_history *history, const struct bucket *bucket,
                        struct lease_order *order)
{
    struct supply supply = ledger_supply(history->rules->ledger, bucket->holder);
    struct rewind rewind = {history, *bucket, .end = {INT64_MAX, INT64_MAX}, .order = order};
    if (!bucket->holder->is_default)
        start_traces(&rewind, OWN, supply.own);
    start_traces(&rewind, FALLBACK, supply.fallback);
    order->step_count = 0;
    for (int states = 1; step_back(&rewind, states == MAX_STATES);)
        states++;
}
