#include "quota/ledger/ledger.h"

#include <assert.h>
#include <stdlib.h>

bool ledger_init(struct ledger *ledger, uint64_t seed)
{
    timeline_init(&ledger->time);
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
            version->of->latest_version = NULL;
        holder_release(&ledger->holders, version->of);
        free(version);
    }
}

void ledger_destroy(struct ledger *ledger)
{
    drop_versions_up_to(ledger, ledger->edition);
    buckets_destroy(&ledger->buckets);
    holders_destroy(&ledger->holders);
}

struct version *ledger_new_version(size_t meters)
{
    return malloc(sizeof(struct version) + rule_size(meters));
}

static void add_version(struct ledger *ledger, struct holder *holder, struct version *version)
{
    *version = (struct version){.older = holder->latest_version,
                                .of = holder,
                                .edition = ++ledger->edition,
                                .change = ledger->change,
                                .at = ledger->time.now};
    if (holder->rule != NULL) {
        version->rule = memcpy(version + 1, holder->rule, rule_size(holder->rule->count));
        for (size_t i = 0; i < version->rule->count; i++) {
            version->rule->meters[i].rule = version->rule;
            version->rule->meters[i].watch = NULL;
        }
    }
    if (version->older != NULL)
        version->older->newer = version;
    if (ledger->oldest_version == NULL)
        ledger->oldest_version = version;
    else
        ledger->newest_version->next = version;
    ledger->newest_version = holder->latest_version = version;
    holder->references++;
    ledger->has_stragglers = true;
}

struct supply ledger_supply(const struct ledger *ledger, const struct holder *holder)
{
    const struct holder *fallback = holder_default(&ledger->holders, holder);
    return (struct supply){holder->is_default ? NULL : holder->rule,
                           fallback != NULL ? fallback->rule : NULL};
}

void ledger_replay(struct ledger *ledger, struct holder *holder)
{
    const struct holder *fallback = holder_default(&ledger->holders, holder);
    const struct version *missed = NULL;
    if (fallback != NULL && bucket_next_of(holder, NULL) != NULL) {
        for (const struct version *version = fallback->latest_version;
             version != NULL && is_later(version->edition, holder->edition);
             version = version->older)
            missed = version;
    }
    for (; missed != NULL; missed = missed->newer)
        edit_apply((struct edit){&ledger->buckets,
                                 {.fallback = missed->rule},
                                 &missed->at,
                                 .change = missed->change},
                   holder);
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

void ledger_prepare_edit(struct ledger *ledger, struct holder *holder)
{
    struct holder *all = ledger->holders.defaults[LEVEL_SERVER];
    ledger_catch_up(ledger, holder);
    if (holder->level == LEVEL_SERVER && holder != all) {
        ledger_catch_up(ledger, all);
        edit_leave_shared(present_edit(ledger, holder), holder);
    }
}

void ledger_note_edit(struct ledger *ledger, struct holder *holder, struct version *version)
{
    assert(holder->edition == ledger->edition);
    /* Servers are few, and share buckets, so they follow an edit of their default at once. */
    if (ledger->buckets.count > 0 && holder->is_default && holder->level != LEVEL_SERVER) {
        add_version(ledger, holder, version);
        return;
    }
    ledger_edit(ledger, holder);
    free(version);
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

void ledger_sweep(struct ledger *ledger, size_t count, bool gently)
{
    for (; count > 0; count--) {
        if (ledger->sweep.node == NULL) {
            drop_versions_up_to(ledger, ledger->swept_edition);
            ledger->swept_edition = ledger->edition;
            ledger->swept_count = ledger->buckets.count;
            ledger->sweep.node = buckets_seek(&ledger->buckets, "");
        }
        struct bucket *bucket = bucket_of_node(tree_cursor_take(&ledger->sweep));
        if (bucket == NULL)
            break;
        if (can_go(ledger, bucket, gently))
            bucket_drop(&ledger->buckets, bucket);
    }
    if (ledger->buckets.count == 0)
        drop_versions_up_to(ledger, ledger->edition);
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
