#include "quota/ledger/buckets.h"

#include <assert.h>
#include <stdlib.h>

struct later_bucket {
    struct later_bucket *next, **link; /* among its holder's */
    struct bucket bucket;
    struct entry entry;
};

struct stored_excess {
    struct entry entry;
    const struct bucket *bucket;
    struct excess excess;
};

bool buckets_init(struct buckets *buckets, struct holders *holders)
{
    buckets->holders = holders;
    buckets->later_cells.cell_size = sizeof(struct later_bucket);
    return table_init(&buckets->later) && table_init(&buckets->excesses);
}

void buckets_drop_all(struct buckets *buckets)
{
    while (buckets->by_sort_key.root != NULL) {
        struct bucket *bucket = bucket_of_node(buckets->by_sort_key.root);
        bucket->pins = 0;
        bucket_drop(buckets, bucket);
    }
}

void buckets_destroy(struct buckets *buckets)
{
    buckets_drop_all(buckets);
    table_destroy(&buckets->later, NULL);
    table_destroy(&buckets->excesses, NULL);
    pool_destroy(&buckets->later_cells);
}

static enum layer layer_of(const struct bucket *bucket)
{
    if (bucket->by_override)
        return LAYER_OVERRIDE;
    return bucket->kind.role == BUCKET_SHADOW ? LAYER_SHADOW : LAYER_LIMITS;
}

void bucket_sort_key(const struct bucket *bucket, char out[SORT_KEY_SIZE])
{
    const struct holder *holder = bucket->holder;
    const union bucket_kind kind = bucket->kind;
    const bool has_name = !holder->is_default && kind.place != PLACE_OVERFLOW;
    struct subject subject;

    holder_subject(holder, bucket->by_default, &subject);
    char *at = out + subject_path(&subject, out);
    *at++ = SORT_KEY_SEPARATOR;
    at = stpcpy(at, has_name ? holder->name : "");
    *at++ = SORT_KEY_SEPARATOR;
    at = stpcpy(at, bucket->server != NULL ? bucket->server->name : "");
    *at++ = SORT_KEY_SEPARATOR;
    *at++ = (char)('a' + layer_of(bucket));
    *at++ = (char)('a' + kind.type);
    for (int letter = SORT_KEY_PERIOD_LETTERS; letter-- > 0;)
        *at++ = (char)('a' + (kind.period >> 4 * letter & 15));
    *at++ = (char)('a' + kind.place);
    *at++ = (char)('a' + kind.is_reduction);
    *at = '\0';
}

static bool sorts_before(const struct tree_node *node, const void *text)
{
    char key[SORT_KEY_SIZE];
    bucket_sort_key(OWNER_OF(node, struct bucket, by_sort_key), key);
    return strncmp(key, text, strlen(key)) < 0;
}

struct tree_node *buckets_seek(const struct buckets *buckets, const char *from)
{
    return tree_seek(&buckets->by_sort_key, sorts_before, from);
}

static void list(struct buckets *buckets, struct bucket *bucket, struct supplier supplier)
{
    char key[SORT_KEY_SIZE];
    bucket->by_default = supplier.is_default;
    bucket->by_override = supplier.is_override;
    bucket_sort_key(bucket, key);
    tree_insert(&buckets->by_sort_key, &bucket->by_sort_key, sorts_before, key);
    buckets->listings++;
}

static uint64_t hash_of(struct bucket_address address)
{
    uint64_t hash = table_mix(address.kind.bits, (uintptr_t)address.holder);
    return table_mix(hash, (uintptr_t)address.server);
}

static bool is_at(const struct bucket *bucket, struct bucket_address address)
{
    return bucket->kind.bits == address.kind.bits && bucket->server == address.server;
}

static struct bucket *find_later(const struct buckets *buckets, struct bucket_address address)
{
    for (struct entry *at = *table_chain(&buckets->later, hash_of(address)); at; at = at->next) {
        struct bucket *bucket = &OWNER_OF(at, struct later_bucket, entry)->bucket;
        if (bucket->holder == address.holder && is_at(bucket, address))
            return bucket;
    }
    return NULL;
}

struct bucket *bucket_find(const struct buckets *buckets, struct bucket_address address)
{
    struct bucket *first = &address.holder->first_bucket;
    /* Testing the state first spares a live bucket the read of another cache line. */
    if (is_at(first, address) && (first->state != BUCKET_VOID || first->holder != NULL))
        return first;
    return address.holder->later_buckets != NULL ? find_later(buckets, address) : NULL;
}

static struct bucket *add_later(struct buckets *buckets, struct bucket_address address)
{
    struct holder *holder = address.holder;
    struct later_bucket *later = pool_take(&buckets->later_cells, sizeof *later);
    if (later == NULL)
        return NULL;
    later->next = holder->later_buckets;
    later->link = &holder->later_buckets;
    if (later->next != NULL)
        later->next->link = &later->next;
    holder->later_buckets = later;
    table_insert(&buckets->later, &later->entry, hash_of(address));
    return &later->bucket;
}

struct bucket *bucket_obtain(struct buckets *buckets, struct bucket_address address,
                             struct supplier supplier)
{
    struct holder *holder = address.holder;
    struct bucket *bucket = bucket_find(buckets, address);
    if (bucket != NULL)
        return bucket;
    bucket =
        holder->first_bucket.holder == NULL ? &holder->first_bucket : add_later(buckets, address);
    if (bucket == NULL)
        return NULL;

    *bucket = (struct bucket){.holder = holder, .server = address.server, .kind = address.kind};
    holder->references++;
    if (address.server != NULL)
        address.server->references++;
    list(buckets, bucket, supplier);
    buckets->count++;
    buckets->capped += address.kind.place != PLACE_OVERFLOW;
    return bucket;
}

static uint64_t excess_hash(const struct bucket *bucket)
{
    return table_mix(0, (uintptr_t)bucket);
}

static struct stored_excess *find_excess(const struct buckets *buckets, const struct bucket *bucket)
{
    assert(bucket->has_excess);
    struct entry *at = *table_chain(&buckets->excesses, excess_hash(bucket));
    while (((struct stored_excess *)at)->bucket != bucket)
        at = at->next;
    return (struct stored_excess *)at;
}

static void drop_excess(struct buckets *buckets, struct bucket *bucket)
{
    if (!bucket->has_excess)
        return;
    struct stored_excess *stored = find_excess(buckets, bucket);
    table_remove(&buckets->excesses, &stored->entry);
    free(stored);
    bucket->has_excess = false;
}

void bucket_drop(struct buckets *buckets, struct bucket *bucket)
{
    assert(bucket->pins == 0);
    struct holder *holder = bucket->holder;
    holder_release(buckets->holders, bucket->server);
    drop_excess(buckets, bucket);
    tree_remove(&buckets->by_sort_key, &bucket->by_sort_key);
    buckets->count--;
    buckets->capped -= bucket->kind.place != PLACE_OVERFLOW;

    if (bucket == &holder->first_bucket) {
        *bucket = (struct bucket){0};
    } else {
        struct later_bucket *later = OWNER_OF(bucket, struct later_bucket, bucket);
        *later->link = later->next;
        if (later->next != NULL)
            later->next->link = later->link;
        table_remove(&buckets->later, &later->entry);
        pool_return(&buckets->later_cells, later, sizeof *later);
    }
    holder_release(buckets->holders, holder);
}

struct bucket *bucket_next_of(struct holder *holder, const struct bucket *bucket)
{
    if (bucket == NULL && holder->first_bucket.holder != NULL)
        return &holder->first_bucket;
    struct later_bucket *next = bucket == NULL || bucket == &holder->first_bucket
                                    ? holder->later_buckets
                                    : OWNER_OF(bucket, struct later_bucket, bucket)->next;
    return next != NULL ? &next->bucket : NULL;
}

struct bucket_address bucket_sibling(const struct buckets *buckets, struct bucket_address address,
                                     const struct meter *meter, enum bucket_place place)
{
    address.kind.place = place;
    address.server = NULL;
    /* What all servers share under their default belongs to none of them. */
    if (meter->rule->level == LEVEL_SERVER && meter->rule->is_default)
        address.holder = buckets->holders->defaults[LEVEL_SERVER];
    return address;
}

struct use bucket_use(const struct buckets *buckets, const struct bucket *bucket,
                      const struct moment *now)
{
    struct use use = {bucket_rate(bucket), bucket->balance, bucket->ticks,
                      .has_excess = bucket->has_excess};
    if (bucket->state == BUCKET_VOID)
        return use_none(&use.rate, now);
    if (use.has_excess)
        use.excess = find_excess(buckets, bucket)->excess;
    use_advance(&use, now);
    return use;
}

static void store_excess(struct buckets *buckets, struct bucket *bucket,
                         const struct excess *excess)
{
    struct stored_excess *stored =
        bucket->has_excess ? find_excess(buckets, bucket) : malloc(sizeof *stored);
    if (stored == NULL)
        return;
    if (!bucket->has_excess)
        table_insert(&buckets->excesses, &stored->entry, excess_hash(bucket));
    stored->bucket = bucket;
    stored->excess = *excess;
    bucket->has_excess = true;
}

static void store(struct buckets *buckets, struct bucket *bucket, const struct use *use)
{
    assert(use->rate.period == bucket->kind.period);
    bucket->amount = use->rate.amount;
    bucket->burst = use->rate.burst;
    bucket->window = use->rate.window;
    bucket->balance = use->balance;
    bucket->ticks = use->ticks;
    if (use->has_excess)
        store_excess(buckets, bucket, &use->excess);
    else
        drop_excess(buckets, bucket);
}

void bucket_put_use(struct buckets *buckets, struct bucket *bucket, const struct use *use)
{
    store(buckets, bucket, use);
    bucket->has_changed = true;
    bucket->saved_too_low = bucket->is_saved;
}

void bucket_note_limit(struct buckets *buckets, struct bucket *bucket, const struct meter *meter)
{
    struct supplier supplier = meter_supplier(meter);
    if (bucket->by_default != supplier.is_default || bucket->by_override != supplier.is_override) {
        tree_remove(&buckets->by_sort_key, &bucket->by_sort_key);
        list(buckets, bucket, supplier);
    }
    bucket->is_cluster = meter->scope == SCOPE_CLUSTER;
}

void bucket_put_under(struct buckets *buckets, struct bucket *bucket, const struct meter *meter,
                      const struct use *use)
{
    if (!bucket->is_cluster || bucket->state == BUCKET_VOID || bucket->state == BUCKET_ORPHANED)
        bucket->counter = 0;
    bucket_note_limit(buckets, bucket, meter);
    bucket->state = BUCKET_LIVE;
    bucket_put_use(buckets, bucket, use);
}

void bucket_clear(struct buckets *buckets, struct bucket *bucket)
{
    struct use none = {.rate = bucket_rate(bucket)};
    none.balance = rate_full(&none.rate);
    bucket_put_use(buckets, bucket, &none);
    bucket->state = BUCKET_VOID;
    bucket->refusals = 0;
}

__attribute__((noinline)) static void
advance_with_excess(struct buckets *buckets, struct bucket *bucket, const struct moment *now)
{
    struct use use = bucket_use(buckets, bucket, now);
    store(buckets, bucket, &use);
}

wide bucket_advance(struct buckets *buckets, struct bucket *bucket, const struct moment *now)
{
    if (bucket->has_excess) {
        advance_with_excess(buckets, bucket, now);
        return bucket->balance;
    }
    struct rate rate = bucket_rate(bucket);
    int64_t ticks = moment_ticks(now, &rate);
    bucket->balance = rate_refill(&rate, bucket->balance, ticks - bucket->ticks);
    bucket->ticks = ticks;
    return bucket->balance;
}

void bucket_spend(struct buckets *buckets, struct bucket *bucket, int64_t tokens,
                  const struct moment *now)
{
    struct use use = bucket_use(buckets, bucket, now);
    use_spend(&use, tokens);
    store(buckets, bucket, &use);
    bucket->has_changed = bucket->recently_used = true;
    bucket->saved_too_low |= tokens < 0 && bucket->is_saved;
}

void bucket_key(const struct bucket *bucket, struct bucket_key *out)
{
    const struct holder *holder = bucket->holder;
    struct limit_key *limit = &out->limit;
    holder_subject(holder, bucket->by_default, &limit->subject);
    limit->layer = layer_of(bucket);
    limit->type = bucket->kind.type;
    limit->period = bucket->kind.period;
    limit->scope = bucket->is_cluster ? SCOPE_CLUSTER : SCOPE_MACHINE;
    limit->is_reduction = bucket->kind.is_reduction;
    out->is_overflow = bucket->kind.place == PLACE_OVERFLOW;
    text_copy(out->holder, text_of(holder->is_default || out->is_overflow ? "" : holder->name));
    text_copy(out->server, text_of(bucket->server != NULL ? bucket->server->name : ""));
}

bool bucket_is_reset_by(const struct bucket *bucket, const struct subject *subject)
{
    struct subject held;
    holder_subject(bucket->holder, subject->shape.is_default && bucket->by_default, &held);
    if (held.shape.level != subject->shape.level || strcmp(held.name, subject->name) != 0)
        return false;
    if (held.shape.within == subject->shape.within && strcmp(held.within, subject->within) == 0)
        return true;
    if (subject->shape.is_default)
        return false;
    if (subject->shape.within == subject->shape.level)
        return true;

    /* A narrow subject also covers the defaults' buckets that its checks could draw on. */
    if (!bucket->by_default || held.shape.within == subject->shape.within)
        return false;
    return held.shape.within == held.shape.level ||
           text_equal(subject_name(&held, LEVEL_NAMESPACE), subject_name(subject, LEVEL_NAMESPACE));
}
