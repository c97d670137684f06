/* An edit is a series of steps, listed in edit_apply. Each step visits every bucket before the next
 * begins, so the result does not depend on the order of the buckets. If there is no memory for a
 * bucket that use must move to, that use is lost. */
#include "quota/ledger/edit.h"

typedef void step_fn(const struct edit *edit, struct bucket *bucket);

static bool is_missing(const struct bucket *bucket)
{
    return bucket == NULL || bucket->state == BUCKET_VOID;
}

static void forget(struct buckets *buckets, struct bucket *bucket)
{
    bucket_clear(buckets, bucket);
    bucket->is_void_orphan = false;
    bucket->life++;
}

void edit_forget_orphan(struct buckets *buckets, struct bucket *bucket, uint16_t change)
{
    if ((bucket->state == BUCKET_ORPHANED || bucket->is_void_orphan) &&
        bucket->orphaned_in != change)
        forget(buckets, bucket);
}

struct use edit_use_under(const struct buckets *buckets, const struct bucket *bucket,
                          const struct meter *meter, const struct moment *now)
{
    if (is_missing(bucket))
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

/* The bucket's limit, or NULL. When an override starts to replace, the buckets of its old role stay
 * under it until the last step, so that their use has its rate and scope before it moves. */
static const struct meter *meter_of(const struct edit *edit, const struct bucket *bucket)
{
    const struct meter *meter = supply_override(edit->supply, bucket->kind);
    return meter != NULL ? meter : supply_meter(edit->supply, bucket->kind);
}

/* Whether this is the bucket of an override that now draws on the main bucket instead. */
static bool is_superseded(const struct edit *edit, const struct bucket *bucket)
{
    return meter_of(edit, bucket) != supply_meter(edit->supply, bucket->kind);
}

/* Whether this is a main bucket that an override draws on. If so, *out is where the override's
 * bucket would be if it did not replace. Slots never move, since their tickets point to them. */
static bool is_replaced(const struct bucket *bucket, struct bucket_address *out)
{
    *out = bucket_address_of(bucket);
    out->kind.role = bucket->by_default ? BUCKET_DEFAULT_OVERRIDE : BUCKET_OWN_OVERRIDE;
    return bucket->state == BUCKET_LIVE && bucket->by_override &&
           bucket->kind.role == BUCKET_MAIN && bucket->kind.type != TYPE_CONCURRENCY;
}

/* Gives the bucket at this address the use, unless it has used as much. */
static void raise_use(const struct edit *edit, struct bucket_address address,
                      const struct meter *meter, struct use use)
{
    struct bucket *bucket = bucket_obtain(edit->buckets, address, meter_supplier(meter));
    struct use own = edit_use_under(edit->buckets, bucket, meter, edit->at);
    if (bucket != NULL && (is_missing(bucket) || use_total(&use) > use_total(&own))) {
        bucket_put_under(edit->buckets, bucket, meter, &use);
        bucket->counter = 0;
        if (bucket->kind.place == PLACE_SHARED && use_total(&use) > 0 &&
            edit->buckets->on_merge != NULL)
            edit->buckets->on_merge(edit->buckets->context, bucket, 0);
    }
}

static void forget_orphan(const struct edit *edit, struct bucket *bucket)
{
    edit_forget_orphan(edit->buckets, bucket, edit->change);
}

/* An override that stops replacing gets a bucket of its own, with a copy of the main one's use. */
static void leave_main(const struct edit *edit, struct bucket *bucket)
{
    struct bucket_address own;
    const struct meter *meter =
        is_replaced(bucket, &own) ? supply_meter(edit->supply, own.kind) : NULL;
    if (meter != NULL)
        raise_use(edit, own, meter, edit_use_under(edit->buckets, bucket, meter, edit->at));
}

/* A bucket with no limit holds its use as if under a limit of 0. */
static void lose_limit(const struct edit *edit, struct bucket *bucket)
{
    bool is_kept = supply_keeps(edit->supply, bucket->kind);
    if (!is_kept)
        bucket->orphaned_in = edit->change;
    else if (bucket->state == BUCKET_ORPHANED)
        bucket->counter = 0;
    if (bucket->state == BUCKET_LIVE) {
        struct use use = bucket_use(edit->buckets, bucket, edit->at);
        use_convert(&use, &(struct rate){.period = use.rate.period}, edit->at);
        bucket_put_use(edit->buckets, bucket, &use);
    }
    if (bucket->state == BUCKET_VOID)
        bucket->is_void_orphan = !is_kept;
    else
        bucket->state = is_kept ? BUCKET_KEPT : BUCKET_ORPHANED;
}

static bool is_under(const struct bucket *bucket, const struct meter *meter)
{
    struct rate rate = bucket_rate(bucket);
    return bucket->state == BUCKET_LIVE && rate_equal(&rate, &meter->rate) &&
           bucket->by_default == meter->rule->is_default &&
           bucket->by_override == (meter->layer == LAYER_OVERRIDE) &&
           bucket->is_cluster == (meter->scope == SCOPE_CLUSTER);
}

static void follow_limit(const struct edit *edit, struct bucket *bucket)
{
    const struct meter *meter = meter_of(edit, bucket);
    bucket->is_void_orphan = false;
    if (meter == NULL) {
        lose_limit(edit, bucket);
    } else if (bucket->state == BUCKET_VOID) {
        bucket_note_limit(edit->buckets, bucket, meter);
    } else if (!is_under(bucket, meter)) {
        bool rejoins = bucket->holder->level == LEVEL_SERVER && !bucket->by_default;
        struct bucket_address address = bucket_address_of(bucket);
        struct use use = edit_use_under(edit->buckets, bucket, meter, edit->at);
        bucket_put_under(edit->buckets, bucket, meter, &use);
        /* A server that comes back under the default has used no less than a new one would. */
        if (rejoins)
            raise_use(edit, address, meter,
                      edit_first_use(edit->buckets, address, meter, edit->at));
    }
}

/* The limit of a live bucket in the place `from`, if that limit wants the place `to`. */
static const struct meter *meter_if_moving(const struct edit *edit, const struct bucket *bucket,
                                           enum bucket_place from, enum bucket_place to)
{
    const struct meter *meter = meter_of(edit, bucket);
    bool is_there = bucket->state == BUCKET_LIVE && bucket->kind.place == from;
    return is_there && meter->kind.place == to ? meter : NULL;
}

/* Adds to the shared bucket what this one has used beyond the seed. The seed itself counts once,
 * when the sum begins. */
static void merge(const struct edit *edit, struct bucket *bucket, enum bucket_place from)
{
    const struct meter *meter = meter_if_moving(edit, bucket, from, PLACE_SHARED);
    if (meter == NULL)
        return;
    struct buckets *buckets = edit->buckets;
    struct bucket_address address = bucket_address_of(bucket);
    struct use part = bucket_use(buckets, bucket, edit->at);
    struct use seed = from == PLACE_SEED ? part : edit_first_use(buckets, address, meter, edit->at);
    address = bucket_sibling(buckets, address, meter, PLACE_SHARED);
    struct bucket *shared = bucket_obtain(buckets, address, meter_supplier(meter));

    if (edit->is_of_one_server) {
        /* A server that rejoins the others began with a copy of their use, so a sum is too much. */
        raise_use(edit, address, meter, part);
    } else if (shared != NULL) {
        struct use sum = edit_use_under(buckets, shared, meter, edit->at);
        if (is_missing(shared))
            use_merge(&sum, &seed, NULL, edit->at);
        use_merge(&sum, &part, &seed, edit->at);
        bucket_put_under(buckets, shared, meter, &sum);
        int64_t added = rate_tokens(&sum.rate, use_total(&part) - use_total(&seed));
        if (added > 0 && buckets->on_merge != NULL)
            buckets->on_merge(buckets->context, shared, added);
    }
    bucket_clear(buckets, bucket);
}

static void merge_server(const struct edit *edit, struct bucket *bucket)
{
    merge(edit, bucket, PLACE_SERVER);
}

/* In cluster scope the seed is merged last, since the servers were measured against it. In machine
 * scope the shared bucket becomes the seed, which each server starts from. */
static void move_seed(const struct edit *edit, struct bucket *bucket)
{
    merge(edit, bucket, PLACE_SEED);
    const struct meter *meter = meter_if_moving(edit, bucket, PLACE_SHARED, PLACE_SERVER);
    if (meter == NULL)
        return;
    raise_use(edit, bucket_sibling(edit->buckets, bucket_address_of(bucket), meter, PLACE_SEED),
              meter, bucket_use(edit->buckets, bucket, edit->at));
    bucket_clear(edit->buckets, bucket);
}

/* Makes sure that a superseded bucket has a main one to hand its use to. */
static void open_main(const struct edit *edit, struct bucket *bucket)
{
    struct bucket_address address = bucket_address_of(bucket);
    address.kind.role = BUCKET_MAIN;
    if (is_missing(bucket) || !is_superseded(edit, bucket) ||
        !is_missing(bucket_find(edit->buckets, address)))
        return;
    const struct meter *meter = meter_of(edit, bucket);
    raise_use(edit, address, meter, edit_first_use(edit->buckets, address, meter, edit->at));
}

/* An override that starts to replace brings its use to the main bucket, if that has used less. */
static void enter_main(const struct edit *edit, struct bucket *bucket)
{
    struct bucket_address address;
    if (!is_replaced(bucket, &address))
        return;
    const struct meter *meter = meter_of(edit, bucket);
    const struct bucket *old = bucket_find(edit->buckets, address);
    raise_use(edit, bucket_address_of(bucket), meter,
              is_missing(old) ? edit_first_use(edit->buckets, address, meter, edit->at)
                              : bucket_use(edit->buckets, old, edit->at));
}

/* Its use is in the main bucket now, and must not count twice. */
static void forget_superseded(const struct edit *edit, struct bucket *bucket)
{
    if (is_superseded(edit, bucket))
        forget(edit->buckets, bucket);
}

static void visit(struct edit *edit, struct holder *holder, step_fn *step)
{
    if (holder->level == LEVEL_SERVER) /* whose edits are never replayed */
        edit->supply.own = supply_of(holder->is_default ? NULL : holder->rule, NULL).own;
    holder->was_restored = false;
    for (struct bucket *bucket = NULL; (bucket = bucket_next_of(holder, bucket)) != NULL;)
        step(edit, bucket);
}

void edit_apply(struct edit edit, struct holder *holder)
{
    static step_fn *const steps[] = {forget_orphan, leave_main, follow_limit, merge_server,
                                     move_seed,     open_main,  enter_main,   forget_superseded};
    const struct table *servers = &edit.buckets->holders->by_level[LEVEL_SERVER];
    struct holder *all = edit.buckets->holders->defaults[LEVEL_SERVER];
    edit.is_of_one_server = holder->level == LEVEL_SERVER && holder != all;

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        for (size_t slot = 0; holder == all && slot < servers->slots; slot++) {
            for (struct entry *at = *table_slot(servers, slot); at != NULL; at = at->next)
                visit(&edit, OWNER_OF(at, struct holder, entry), steps[i]);
        }
        visit(&edit, holder, steps[i]);
        if (edit.is_of_one_server)
            visit(&edit, all, steps[i]);
    }
}

void edit_leave_shared(struct edit edit, struct holder *server)
{
    struct buckets *buckets = edit.buckets;
    struct holder *all = buckets->holders->defaults[LEVEL_SERVER];
    for (struct bucket *at = NULL; (at = bucket_next_of(all, at)) != NULL;) {
        struct bucket_address address = {server, NULL, at->kind};
        address.kind.place = PLACE_SERVER;
        const struct meter *meter = supply_meter(supply_of(NULL, all->rule), at->kind);
        edit_forget_orphan(buckets, at, edit.change);
        if ((at->kind.place != PLACE_SHARED && at->kind.place != PLACE_SEED) || is_missing(at) ||
            meter != supply_meter(edit.supply, at->kind))
            continue;
        struct bucket *copy =
            bucket_obtain(buckets, address, (struct supplier){true, at->by_override});
        if (copy != NULL)
            edit_forget_orphan(buckets, copy, edit.change);
        if (copy != NULL && copy->state == BUCKET_VOID) {
            struct use use = bucket_use(buckets, at, edit.at);
            bucket_put_use(buckets, copy, &use);
            if (meter != NULL)
                bucket_note_limit(buckets, copy, meter);
            copy->state = at->state;
            copy->orphaned_in = at->state == BUCKET_ORPHANED ? at->orphaned_in : 0;
        }
    }
}
