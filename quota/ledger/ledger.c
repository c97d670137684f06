#include "quota/ledger/ledger.h"

#include <assert.h>
#include <stdlib.h>

#define NEARLY_SPENT_PERCENT 80

bool ledger_init(struct ledger *ledger, uint64_t seed, time_zone_fn *zone)
{
    timeline_init(&ledger->time, zone);
    tree_cursor_open(&ledger->buckets.by_sort_key, &ledger->sweep, NULL);
    return holders_init(&ledger->holders, seed) && buckets_init(&ledger->buckets, &ledger->holders);
}

/* Editions wrap around, but none that is still compared is 2^31 edits old. */
static bool is_later(uint32_t edition, uint32_t other)
{
    return (int32_t)(edition - other) > 0;
}

static void drop_versions_up_to(struct ledger *ledger, uint32_t edition)
{
    struct version *version;
    while ((version = ledger->oldest_version) != NULL && !is_later(version->edition, edition)) {
        ledger->oldest_version = version->next;
        if (version->newer != NULL)
            version->newer->older = NULL;
        else
            *version->latest = NULL;
        holder_release(&ledger->holders, version->of);
        free(version);
    }
}

void ledger_drop_versions(struct ledger *ledger)
{
    assert(ledger->buckets.count == 0);
    drop_versions_up_to(ledger, ledger->edition);
}

void ledger_destroy(struct ledger *ledger)
{
    buckets_destroy(&ledger->buckets);
    holders_destroy(&ledger->holders);
}

struct version *ledger_new_version(const struct rule *rule)
{
    return malloc(sizeof(struct version) + (rule != NULL ? rule_size(rule->count) : 0));
}

/* Servers are few, and share buckets, so they follow every edit at once. */
static bool edits_wait(const struct ledger *ledger, enum level level)
{
    return ledger->buckets.count > 0 && level != LEVEL_SERVER;
}

/* Adds to a chain what its rule was until now. */
static void add_version(struct ledger *ledger, struct version **latest, const struct rule *rule,
                        struct version *version)
{
    assert(version != NULL);
    *version = (struct version){.older = *latest,
                                .latest = latest,
                                .edition = ++ledger->edition,
                                .change = ledger->change,
                                .at = ledger->time.now,
                                .rule = rule != NULL ? rule_copy(rule, version + 1) : NULL};
    if (version->older != NULL)
        version->older->newer = version;
    if (ledger->oldest_version == NULL)
        ledger->oldest_version = version;
    else
        ledger->newest_version->next = version;
    ledger->newest_version = *latest = version;
    ledger->has_stragglers = true;
}

struct supply ledger_supply(const struct ledger *ledger, const struct holder *holder)
{
    const struct holder *fallback = holder_default(&ledger->holders, holder);
    return supply_of(holder->is_default ? NULL : holder->rule,
                     fallback != NULL ? fallback->rule : NULL);
}

/* A place in the past of a default or a loan. */
struct past {
    const struct version *next_edit; /* NULL if it has not been edited since */
    const struct rule *present;
};

static struct past past_at(const struct version *latest, const struct rule *present,
                           uint32_t edition)
{
    struct past past = {NULL, present};
    for (; latest != NULL && is_later(latest->edition, edition); latest = latest->older)
        past.next_edit = latest;
    return past;
}

static struct past past_of_plan(const struct rule *rule, uint32_t edition)
{
    if (rule == NULL || !rule->has_plan)
        return (struct past){0};
    return past_at(rule->loan->latest_version, rule->loan->rule, edition);
}

static const struct rule *rule_then(struct past past)
{
    return past.next_edit != NULL ? past.next_edit->rule : past.present;
}

static struct past *next_edited(struct past *a, struct past *b)
{
    bool is_b = a->next_edit == NULL ||
                (b->next_edit != NULL && is_later(a->next_edit->edition, b->next_edit->edition));
    return is_b ? b : a;
}

/* The holder's own rule has not changed meanwhile. Its plan, its default and the default's plan may
 * have, and their edits are replayed in the order that they were made. */
static void replay_edits(struct ledger *ledger, struct holder *holder)
{
    const struct holder *all = holder_default(&ledger->holders, holder);
    const struct rule *own = holder->is_default ? NULL : holder->rule;
    struct past own_plan = past_of_plan(own, holder->edition);
    struct past fallback =
        all != NULL ? past_at(all->latest_version, all->rule, holder->edition) : (struct past){0};
    struct past fallback_plan = past_of_plan(rule_then(fallback), holder->edition);

    for (;;) {
        struct past *edited = next_edited(&own_plan, next_edited(&fallback, &fallback_plan));
        const struct version *edit = edited->next_edit;
        if (edit == NULL)
            return;
        edited->next_edit = edit->newer;
        if (edited == &fallback)
            fallback_plan = past_of_plan(rule_then(fallback), edit->edition);
        struct supply supply = {{own, rule_then(own_plan)},
                                {rule_then(fallback), rule_then(fallback_plan)}};
        edit_apply((struct edit){&ledger->buckets, supply, &edit->at, .change = edit->change},
                   holder);
    }
}

void ledger_replay(struct ledger *ledger, struct holder *holder)
{
    if (bucket_next_of(holder, NULL) != NULL)
        replay_edits(ledger, holder);
    holder->edition = ledger->edition;
}

static struct edit present_edit(struct ledger *ledger, const struct holder *holder)
{
    return (struct edit){&ledger->buckets, ledger_supply(ledger, holder), &ledger->time.now,
                         .change = ledger->change};
}

void ledger_edit(struct ledger *ledger, struct holder *holder)
{
    edit_apply(present_edit(ledger, holder), holder);
}

__attribute__((noinline)) static void catch_up(struct ledger *ledger, struct holder *holder)
{
    ledger_replay(ledger, holder);
    if (holder->was_restored)
        ledger_edit(ledger, holder->level == LEVEL_SERVER ? ledger->holders.defaults[LEVEL_SERVER]
                                                          : holder);
}

void ledger_catch_up(struct ledger *ledger, struct holder *holder)
{
    if (ledger_is_behind(ledger, holder))
        catch_up(ledger, holder);
}

void ledger_catch_up_bucket(struct ledger *ledger, struct bucket *bucket)
{
    ledger_catch_up(ledger, bucket->holder);
    edit_forget_orphan(&ledger->buckets, bucket, ledger->change);
}

void ledger_prepare_edit(struct ledger *ledger, struct holder *holder, struct version *version)
{
    struct holder *all = ledger->holders.defaults[LEVEL_SERVER];
    ledger_catch_up(ledger, holder);
    if (holder->is_default && edits_wait(ledger, holder->level)) {
        add_version(ledger, &holder->latest_version, holder->rule, version);
        version->of = holder;
        holder->references++;
        return;
    }
    free(version);
    if (holder->level == LEVEL_SERVER && holder != all) {
        ledger_catch_up(ledger, all);
        edit_leave_shared(present_edit(ledger, holder), holder);
    }
}

void ledger_note_edit(struct ledger *ledger, struct holder *holder)
{
    if (holder->is_default && edits_wait(ledger, holder->level))
        return;
    assert(holder->edition == ledger->edition);
    ledger_edit(ledger, holder);
}

static bool holds(const struct holder *holder, const struct loan *loan)
{
    return holder->rule != NULL && holder->rule->has_plan && holder->rule->loan == loan;
}

/* Takes one step of an edit for each server, or their default, that holds the loan. */
static void edit_servers(struct ledger *ledger, const struct loan *loan,
                         void (*step)(struct ledger *, struct holder *))
{
    const struct table *servers = &ledger->holders.by_level[LEVEL_SERVER];
    struct holder *all = ledger->holders.defaults[LEVEL_SERVER];
    for (size_t slot = 0; slot < servers->slots; slot++) {
        for (struct entry *at = *table_slot(servers, slot); at != NULL; at = at->next) {
            struct holder *server = OWNER_OF(at, struct holder, entry);
            if (holds(server, loan))
                step(ledger, server);
        }
    }
    if (holds(all, loan))
        step(ledger, all);
}

static void prepare_server(struct ledger *ledger, struct holder *holder)
{
    ledger_prepare_edit(ledger, holder, NULL);
}

struct rule *ledger_renew_loan(struct ledger *ledger, struct loan *loan, struct shape shape,
                               struct rule *rule, struct version *version)
{
    struct rule *old = loan->rule;
    if (edits_wait(ledger, shape.level))
        add_version(ledger, &loan->latest_version, old, version);
    else
        free(version);

    if (shape.level == LEVEL_SERVER)
        edit_servers(ledger, loan, prepare_server);
    loan->rule = rule;
    if (shape.level == LEVEL_SERVER)
        edit_servers(ledger, loan, ledger_note_edit);
    return old;
}

/* Whether a check would find the same if the bucket were missing. */
static bool says_nothing(struct ledger *ledger, struct bucket *bucket)
{
    const struct moment *now = &ledger->time.now;
    if (bucket->state == BUCKET_VOID)
        return true;
    struct rate rate = bucket_rate(bucket);
    if (bucket_advance(&ledger->buckets, bucket, now) < rate_full(&rate) || bucket->has_excess)
        return false;
    const struct meter *meter = supply_meter(ledger_supply(ledger, bucket->holder), bucket->kind);
    if (meter == NULL)
        return true;
    struct use first = edit_first_use(&ledger->buckets, bucket_address_of(bucket), meter, now);
    return use_total(&first) == 0;
}

static bool can_go(struct ledger *ledger, struct bucket *bucket, bool gently)
{
    ledger_catch_up_bucket(ledger, bucket);
    bool is_spared = gently && bucket->recently_used && bucket->state != BUCKET_VOID;
    if (gently)
        bucket->recently_used = false;
    return !is_spared && bucket->pins == 0 && !bucket->saved_too_low &&
           says_nothing(ledger, bucket);
}

/* An allowance is a limit in force of an hour or more, whose end its holder cannot just wait out.
 */
static bool is_nearly_spent(struct ledger *ledger, struct bucket *bucket)
{
    struct rate rate = bucket_rate(bucket);
    return rate.period >= PERIOD_HOUR && rate.amount > 0 && bucket->state == BUCKET_LIVE &&
           bucket->kind.role == BUCKET_MAIN && !bucket->kind.is_reduction &&
           bucket->kind.place != PLACE_SEED &&
           limit_is_spent_to(
               rate_tokens(&rate, bucket_advance(&ledger->buckets, bucket, &ledger->time.now)),
               rate.burst, NEARLY_SPENT_PERCENT);
}

void ledger_sweep(struct ledger *ledger, size_t count, bool gently)
{
    for (; count > 0; count--) {
        if (ledger->sweep.node == NULL) {
            drop_versions_up_to(ledger, ledger->swept_edition);
            ledger->swept_edition = ledger->edition;
            ledger->swept_count = ledger->buckets.count;
            ledger->nearly_spent = ledger->nearly_spent_so_far;
            ledger->nearly_spent_so_far = 0;
            ledger->sweep.node = buckets_seek(&ledger->buckets, "");
        }
        struct bucket *bucket = bucket_of_node(tree_cursor_take(&ledger->sweep));
        if (bucket == NULL)
            break;
        if (can_go(ledger, bucket, gently))
            bucket_drop(&ledger->buckets, bucket);
        else
            ledger->nearly_spent_so_far += is_nearly_spent(ledger, bucket);
        if (ledger->sweep.node == NULL)
            ledger->nearly_spent = ledger->nearly_spent_so_far;
    }
    if (ledger->buckets.count == 0)
        ledger_drop_versions(ledger);
}

void ledger_refill(struct ledger *ledger, struct bucket *bucket)
{
    bucket->resets++;
    /* Slots come back only when their tickets end. */
    if (bucket->state == BUCKET_VOID || bucket->kind.type == TYPE_CONCURRENCY)
        return;
    struct rate rate = bucket_rate(bucket);
    struct use none = use_none(&rate, &ledger->time.now);
    bucket_put_use(&ledger->buckets, bucket, &none);
}
