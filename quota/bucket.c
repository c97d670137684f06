#include "quota/bucket.h"

#include "quota/state.h"

static uint64_t hash_of(const struct engine *engine, const struct meter *meter,
                        const struct name *holder, const struct name *server)
{
    uint64_t hash = table_mix(engine->names.seed, (uintptr_t)meter);
    return table_mix(table_mix(hash, (uintptr_t)holder), (uintptr_t)server);
}

struct bucket *bucket_find(struct engine *engine, const struct meter *meter, struct name *holder,
                           const struct name *server, bool is_overflow)
{
    uint64_t hash = hash_of(engine, meter, holder, server);
    for (struct entry *at = *table_chain(&engine->buckets.all, hash); at; at = at->next) {
        struct bucket *bucket = (struct bucket *)at;
        if (bucket->meter == meter && bucket->holder == holder && bucket->server == server &&
            bucket->is_overflow == is_overflow) {
            if (holder != NULL)
                holder->recent = bucket;
            return bucket;
        }
    }
    return NULL;
}

struct bucket *bucket_obtain(struct engine *engine, struct meter *meter,
                             const struct name_keys *keys, unsigned owner)
{
    bool wants_holder = owner & OWNER_HOLDER;
    bool wants_server = owner & OWNER_SERVER;
    bool is_overflow = owner & OWNER_OVERFLOW;
    struct names *names = &engine->names;
    struct name *holder = wants_holder ? name_acquire(names, keys, meter->shape.level) : NULL;
    struct name *server = wants_server ? name_acquire(names, keys, LEVEL_SERVER) : NULL;
    struct bucket *bucket = NULL;

    if ((holder != NULL) != wants_holder || (server != NULL) != wants_server)
        goto release;
    bucket = bucket_find(engine, meter, holder, server, is_overflow);
    if (bucket != NULL)
        goto release;
    bucket = pool_take(&engine->buckets.cells);
    if (bucket == NULL)
        goto release;

    *bucket = (struct bucket){
        .meter = meter,
        .holder = holder,
        .server = server,
        .balance = rate_full(&meter->rate),
        .at_ns = engine->now_ns,
        .generation = meter->generation,
        .is_overflow = is_overflow,
    };
    meter_add_bucket(meter);
    table_insert(&engine->buckets.all, &bucket->entry, hash_of(engine, meter, holder, server));
    engine->buckets.counted += !is_overflow;
    if (holder != NULL)
        holder->recent = bucket;
    return bucket;
release:
    name_release(names, holder);
    name_release(names, server);
    return bucket;
}

static void replay(struct bucket *bucket)
{
    struct meter *meter = bucket->meter;
    bucket->balance = meter_replay(meter, bucket->generation, bucket->balance, &bucket->at_ns);
    bucket->generation = meter->generation;
    bucket->has_changed = true;
    bucket->saved_too_low = bucket->is_saved;
}

wide bucket_advance(struct engine *engine, struct bucket *bucket)
{
    if (bucket->shortcut != 0)
        shortcut_pull(&engine->shortcuts, bucket);
    if (bucket->generation != bucket->meter->generation)
        replay(bucket);
    wide balance =
        rate_refill(&bucket->meter->rate, bucket->balance, bucket->at_ns, engine->now_ns);
    bucket->balance = balance;
    bucket->at_ns = engine->now_ns;
    return balance;
}

void bucket_set(struct engine *engine, struct bucket *bucket, wide balance)
{
    if (balance > bucket->balance)
        bucket->saved_too_low = bucket->is_saved;
    bucket->balance = balance;
    bucket->has_changed = bucket->recently_used = true;
    if (bucket->shortcut != 0)
        shortcut_push(&engine->shortcuts, bucket);
}

static void drop(struct engine *engine, struct bucket *bucket)
{
    if (bucket->shortcut != 0)
        shortcut_close(&engine->shortcuts, bucket);
    table_remove(&engine->buckets.all, &bucket->entry);
    engine->buckets.counted -= !bucket->is_overflow;
    if (bucket->holder != NULL && bucket->holder->recent == bucket)
        bucket->holder->recent = NULL;
    name_release(&engine->names, bucket->holder);
    name_release(&engine->names, bucket->server);
    meter_remove_bucket(engine, bucket->meter, bucket->generation);
    pool_return(&engine->buckets.cells, bucket);
}

static bool can_go(struct engine *engine, struct bucket *bucket, bool gently)
{
    if (!meter_is_live(bucket->meter, engine->now_ns))
        return bucket->tickets == 0;

    bucket_advance(engine, bucket);
    bool is_spared = gently && bucket->recently_used;
    if (gently && !is_spared && bucket->shortcut != 0)
        shortcut_close(&engine->shortcuts, bucket);
    if (gently)
        bucket->recently_used = false;
    return !is_spared && bucket->tickets == 0 && !bucket->saved_too_low &&
           bucket->balance == rate_full(&bucket->meter->rate);
}

size_t buckets_sweep(struct engine *engine, size_t slots, bool gently)
{
    struct buckets *buckets = &engine->buckets;
    size_t dropped = 0;

    for (size_t i = 0; i < slots && i < buckets->all.slots; i++) {
        buckets->sweep_slot = (buckets->sweep_slot + 1) % buckets->all.slots;
        struct entry *at = *table_slot(&buckets->all, buckets->sweep_slot);
        for (struct entry *next; at != NULL; at = next) {
            next = at->next;
            if (can_go(engine, (struct bucket *)at, gently)) {
                drop(engine, (struct bucket *)at);
                dropped++;
            }
        }
    }
    return dropped;
}

void buckets_destroy(struct engine *engine)
{
    struct table *all = &engine->buckets.all;
    for (size_t i = 0; i < all->slots; i++) {
        for (struct entry *at = *table_slot(all, i), *next; at != NULL; at = next) {
            next = at->next;
            drop(engine, (struct bucket *)at);
        }
    }
    table_destroy(all, NULL);
    pool_destroy(&engine->buckets.cells);
}

int64_t bucket_remaining(const struct meter *meter, const struct bucket *bucket)
{
    if (bucket == NULL)
        return meter->rate.burst;
    if (meter->type == TYPE_CONCURRENCY)
        return meter->rate.amount - bucket->tickets;
    return rate_tokens(&meter->rate, bucket->balance);
}

void bucket_key(const struct bucket *bucket, struct bucket_key *out)
{
    meter_key(bucket->meter, &out->limit);
    text_copy(out->holder, text_of(bucket->holder != NULL ? bucket->holder->text : ""));
    text_copy(out->server, text_of(bucket->server != NULL ? bucket->server->text : ""));
    out->is_overflow = bucket->is_overflow;
}

/* Whether a default's bucket is one that checks of this subject could draw on. */
static bool holds_under_default(const struct subject *subject, const struct bucket *bucket)
{
    const struct rule *rule = bucket->meter->rule;
    if (bucket->holder == NULL || strcmp(bucket->holder->text, subject->name) != 0)
        return false;
    if (rule->within == NULL || subject->shape.within == subject->shape.level)
        return true;

    struct text texts[LEVEL_COUNT] = {0};
    name_place(texts, rule->shape.within, rule->within->text);
    if (rule->shape.within == LEVEL_TABLE && subject->shape.within == LEVEL_TABLE)
        return strcmp(rule->within->text, subject->within) == 0;
    return text_equal(texts[LEVEL_NAMESPACE], subject_name(subject, LEVEL_NAMESPACE));
}

bool bucket_belongs_to(const struct bucket *bucket, const struct subject *subject)
{
    const struct rule *rule = bucket->meter->rule;
    return rule->shape.level == subject->shape.level &&
           (rule_is_for(rule, subject) ||
            (rule->shape.is_default && holds_under_default(subject, bucket)));
}
