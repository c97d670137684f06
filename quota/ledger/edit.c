#include "quota/ledger/edit.h"

void edit_forget_orphan(struct buckets *buckets, struct bucket *bucket, uint16_t change)
{
    if ((bucket->state == BUCKET_ORPHANED || bucket->is_void_orphan) &&
        bucket->orphaned_in != change) {
        bucket_clear(buckets, bucket);
        bucket->is_void_orphan = false;
        bucket->life++;
    }
}

struct use edit_use_under(const struct buckets *buckets, const struct bucket *bucket,
                          const struct meter *meter, const struct moment *now)
{
    if (bucket == NULL || bucket->state == BUCKET_VOID)
        return use_none(&meter->rate, now);
    struct use use = bucket_use(buckets, bucket, now);
    use_convert(&use, &meter->rate, now);
    return use;
}

struct use edit_first_use(const struct buckets *buckets, struct bucket_address address,
                          const struct meter *meter, const struct moment *now)
{
    if (address.kind.place != PLACE_SERVER)
        return use_none(&meter->rate, now);
    address = bucket_sibling(buckets, address, meter, PLACE_SEED);
    const struct bucket *seed = address.holder != NULL ? bucket_find(buckets, address) : NULL;
    return edit_use_under(buckets, seed, meter, now);
}

/* The bucket that another's use is about to go to. NULL without memory, and then the use is lost.
 */
static struct bucket *obtain_heir(struct buckets *buckets, struct bucket_address address,
                                  const struct meter *meter, const struct edit *edit)
{
    struct bucket *heir = bucket_obtain(buckets, address, meter_supplier(meter));
    if (heir != NULL)
        edit_forget_orphan(buckets, heir, edit->change);
    return heir;
}

/* The bucket's limit. An override that starts to replace is still its old bucket's until the last
 * pass, so that its use is in the right scope by then. */
static const struct meter *meter_of(const struct bucket *bucket, const struct edit *edit)
{
    const struct meter *meter = supply_meter(edit->supply, bucket->kind);
    return meter == NULL && bucket->state == BUCKET_LIVE
               ? supply_override(edit->supply, bucket->kind)
               : meter;
}

/* Gives the bucket at this address the use, unless it has used as much. */
static void raise_use(struct buckets *buckets, struct bucket_address address,
                      const struct meter *meter, const struct use *use, const struct edit *edit)
{
    struct bucket *heir = obtain_heir(buckets, address, meter, edit);
    if (heir == NULL)
        return;
    struct use own = heir->state != BUCKET_VOID ? edit_use_under(buckets, heir, meter, edit->at)
                                                : edit_first_use(buckets, address, meter, edit->at);
    bucket_put_under(buckets, heir, meter, use_total(use) > use_total(&own) ? use : &own);
}

/* An override that stops replacing moves to a bucket of its own, and takes its use along. */
static void leave_main(struct buckets *buckets, struct bucket *bucket, const struct edit *edit)
{
    if (bucket->state != BUCKET_LIVE || !bucket->by_override || bucket->kind.role != BUCKET_MAIN ||
        bucket->kind.type == TYPE_CONCURRENCY)
        return;
    struct bucket_address address = bucket_address_of(bucket);
    address.kind.role = bucket->by_default ? BUCKET_DEFAULT_OVERRIDE : BUCKET_OWN_OVERRIDE;
    const struct meter *meter = supply_meter(edit->supply, address.kind);
    if (meter != NULL) {
        struct use use = edit_use_under(buckets, bucket, meter, edit->at);
        raise_use(buckets, address, meter, &use, edit);
    }
}

static void lose_limit(struct buckets *buckets, struct bucket *bucket, const struct edit *edit)
{
    bool is_kept = supply_keeps(edit->supply, bucket->kind);
    if (bucket->state == BUCKET_VOID) {
        bucket->is_void_orphan = !is_kept;
        bucket->orphaned_in = edit->change;
        return;
    }
    if (bucket->state == BUCKET_LIVE) {
        struct use use = bucket_use(buckets, bucket, edit->at);
        use_convert(&use, &(struct rate){.period = use.rate.period}, edit->at);
        bucket_put_use(buckets, bucket, &use);
    }
    bucket->state = is_kept ? BUCKET_KEPT : BUCKET_ORPHANED;
    bucket->orphaned_in = edit->change;
}

/* An override's seed stands for each server that has only a main bucket. */
static void raise_to_seed(struct buckets *buckets, const struct bucket *seed, const struct use *use,
                          const struct edit *edit)
{
    union bucket_kind kind = seed->kind;
    kind.place = PLACE_SERVER;
    for (struct bucket *at = NULL; (at = bucket_next_of(seed->holder, at)) != NULL;) {
        struct bucket_address address = bucket_address_of(at);
        address.kind.role = kind.role;
        if (at->kind.role != BUCKET_MAIN || address.kind.bits != kind.bits)
            continue;
        const struct bucket *twin = bucket_find(buckets, address);
        if (twin == NULL || twin->state == BUCKET_VOID)
            raise_use(buckets, bucket_address_of(at), meter_of(seed, edit), use, edit);
    }
}

/* One that starts to replace brings its use to the main bucket. Its old one is then forgotten as if
 * an earlier change had orphaned it, so that the use cannot count twice. */
static void enter_main(struct buckets *buckets, struct bucket *bucket, const struct edit *edit)
{
    if (bucket->state != BUCKET_LIVE || supply_meter(edit->supply, bucket->kind) != NULL)
        return;
    if (bucket->kind.type != TYPE_CONCURRENCY) {
        struct bucket_address address = bucket_address_of(bucket);
        struct use use = bucket_use(buckets, bucket, edit->at);
        address.kind.role = BUCKET_MAIN;
        raise_use(buckets, address, meter_of(bucket, edit), &use, edit);
        if (bucket->kind.place == PLACE_SEED)
            raise_to_seed(buckets, bucket, &use, edit);
    }
    bucket->state = BUCKET_ORPHANED;
    bucket->orphaned_in = edit->change - 1;
    bucket->has_changed = true;
}

static bool is_under(const struct bucket *bucket, const struct meter *meter)
{
    struct rate rate = bucket_rate(bucket);
    return bucket->state == BUCKET_LIVE && rate_equal(&rate, &meter->rate) &&
           bucket->by_default == meter->rule->is_default &&
           bucket->by_override == (meter->layer == LAYER_OVERRIDE) &&
           bucket->is_cluster == (meter->scope == SCOPE_CLUSTER);
}

static void forget_orphan(struct buckets *buckets, struct bucket *bucket, const struct edit *edit)
{
    edit_forget_orphan(buckets, bucket, edit->change);
}

static void follow_rate(struct buckets *buckets, struct bucket *bucket, const struct edit *edit)
{
    const struct meter *meter = meter_of(bucket, edit);
    bucket->is_void_orphan = false;
    if (meter == NULL) {
        lose_limit(buckets, bucket, edit);
    } else if (bucket->state != BUCKET_VOID && !is_under(bucket, meter)) {
        struct use use = edit_use_under(buckets, bucket, meter, edit->at);
        bucket_put_under(buckets, bucket, meter, &use);
    }
}

/* Empties a live bucket of the place `from` into that of `to`, if its limit has the place `when`.
 */
static void move(struct buckets *buckets, struct bucket *bucket, const struct edit *edit,
                 enum bucket_place when, enum bucket_place to)
{
    const struct meter *meter = bucket->state == BUCKET_LIVE ? meter_of(bucket, edit) : NULL;
    if (meter == NULL || meter->kind.place != when)
        return;
    struct bucket_address address = bucket_address_of(bucket);
    struct use part = bucket_use(buckets, bucket, edit->at);
    struct use base = edit_first_use(buckets, address, meter, edit->at);
    struct bucket_address heirs_address = bucket_sibling(buckets, address, meter, to);
    struct bucket *heir = obtain_heir(buckets, heirs_address, meter, edit);
    if (to == PLACE_SEED || edit->is_of_one_server) {
        /* A server that rejoins the others began with a copy of their use. */
        raise_use(buckets, heirs_address, meter, &part, edit);
    } else if (heir != NULL) {
        /* The seed counts once: the sum starts from it, and each server adds what it used since. */
        struct use sum = edit_use_under(buckets, heir, meter, edit->at);
        sum.rate.window = part.rate.window; /* which a limit of 0 leaves as it was */
        use_set_date(&sum, edit->at);
        if (address.kind.place == PLACE_SEED)
            base = part;
        if (heir->state == BUCKET_VOID)
            use_merge(&sum, &base, NULL, edit->at);
        use_merge(&sum, &part, &base, edit->at);
        bucket_put_under(buckets, heir, meter, &sum);
    }
    bucket_clear(buckets, bucket);
}

static void merge_server(struct buckets *buckets, struct bucket *bucket, const struct edit *edit)
{
    if (bucket->kind.place == PLACE_SERVER)
        move(buckets, bucket, edit, PLACE_SHARED, PLACE_SHARED);
}

static void move_seed(struct buckets *buckets, struct bucket *bucket, const struct edit *edit)
{
    if (bucket->kind.place == PLACE_SEED)
        move(buckets, bucket, edit, PLACE_SHARED, PLACE_SHARED);
    else if (bucket->kind.place == PLACE_SHARED)
        move(buckets, bucket, edit, PLACE_SERVER, PLACE_SEED);
}

void edit_leave_shared(struct buckets *buckets, struct holder *server, const struct edit *edit)
{
    struct holder *all = buckets->holders->defaults[LEVEL_SERVER];
    for (struct bucket *at = NULL; all != NULL && (at = bucket_next_of(all, at)) != NULL;) {
        struct bucket_address address = {server, NULL, at->kind};
        address.kind.place = PLACE_SERVER;
        const struct meter *meter = supply_meter((struct supply){NULL, all->rule}, at->kind);
        edit_forget_orphan(buckets, at, edit->change);
        if ((at->kind.place != PLACE_SHARED && at->kind.place != PLACE_SEED) ||
            at->state == BUCKET_VOID || meter != supply_meter(edit->supply, at->kind))
            continue;
        struct bucket *copy =
            bucket_obtain(buckets, address, (struct supplier){true, at->by_override});
        if (copy != NULL && copy->state == BUCKET_VOID) {
            struct use use = bucket_use(buckets, at, edit->at);
            if (meter != NULL)
                bucket_put_under(buckets, copy, meter, &use);
            else
                bucket_put_use(buckets, copy, &use);
            copy->state = at->state;
            copy->orphaned_in = at->orphaned_in;
        }
    }
}

void edit_apply(struct buckets *buckets, struct holder *holder, const struct edit *edit)
{
    static void (*const passes[])(struct buckets *, struct bucket *, const struct edit *) = {
        forget_orphan, leave_main, follow_rate, merge_server, move_seed, enter_main, forget_orphan};

    for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
        for (struct bucket *bucket = NULL; (bucket = bucket_next_of(holder, bucket)) != NULL;)
            passes[pass](buckets, bucket, edit);
    }
    holder->was_restored = false;
}
