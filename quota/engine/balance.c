#include "quota/engine/balance.h"

#include "quota/engine/walk.h"
#include "quota/lease/lease_debt.h"

/* The start of 2200. A later date is damage, and the timeline could not count up to it. */
#define LATEST_NS (INT64_C(7258118400) * NS_PER_SEC)

struct collection {
    balance_save_fn *save;
    void *context;
    bool everything;
};

static struct balance_tokens tokens_of(const struct rate *rate, wide amount)
{
    int64_t whole = rate_tokens(rate, amount);
    return (struct balance_tokens){whole, (int64_t)(amount - rate_scale(rate, whole))};
}

static wide amount_of(const struct rate *rate, struct balance_tokens tokens)
{
    return rate_scale(rate, tokens.whole) + tokens.fraction;
}

static enum balance_kind kind_of(const struct bucket *bucket)
{
    if (bucket->kind.place == PLACE_SEED)
        return bucket->state == BUCKET_VOID ? BALANCE_VOID_SEED : BALANCE_SEED;
    return bucket->state == BUCKET_VOID ? BALANCE_VOID : BALANCE_PLAIN;
}

static void describe(const struct bucket *bucket, const struct use *use, struct balance *out)
{
    struct limit_key *limit = &out->key.limit;
    bucket_key(bucket, &out->key);
    if (bucket->kind.role == BUCKET_MAIN)
        limit->layer = LAYER_LIMITS;
    limit->scope = bucket->kind.place == PLACE_SHARED ? SCOPE_CLUSTER : SCOPE_MACHINE;
    out->kind = kind_of(bucket);
    out->amount = use->rate.amount;
    out->burst = use->rate.burst;
    out->window = use->rate.window;
    out->tokens = tokens_of(&use->rate, use->balance);
    out->excess = tokens_of(&use->rate, use->has_excess ? use->excess.amount : 0);
    out->fade_amount = use->has_excess ? use->excess.fade.amount : 0;
    out->fade_window = use->has_excess ? use->excess.fade.window : WINDOW_SMOOTH;
}

static bool pick_balance(struct engine *engine, struct bucket *bucket, void *item,
                         const void *context)
{
    const struct collection *collection = context;
    const struct timeline *time = &engine->ledger.time;
    if (bucket->kind.type == TYPE_CONCURRENCY || !(bucket->has_changed || collection->everything))
        return false;

    struct use use = bucket_use(&engine->ledger.buckets, bucket, &time->now);
    int64_t refill_ms = use_fades_in_ms(&use, time);
    bool is_slow = refill_ms > BALANCE_SLOW_MS;
    bool must_correct = bucket->saved_too_low && !collection->everything;
    /* A daily window that ends in a moment is still spent until then. */
    bool must_keep = bucket->is_saved && collection->everything && refill_ms > 0;
    bucket->has_changed = bucket->saved_too_low = false;
    if (!is_slow && !must_correct && !must_keep)
        return false;
    bucket->is_saved = true;

    struct balance *balance = item;
    describe(bucket, &use, balance);
    balance->at_ns = timeline_saving_ns(time);
    balance->full_at_ms = (balance->at_ns + NS_PER_MS - 1) / NS_PER_MS + refill_ms;
    balance->is_correction = must_correct;
    struct lease_debt debt = lease_debt_of(&engine->leases, bucket);
    bool has_counter = bucket->state == BUCKET_LIVE || bucket->state == BUCKET_KEPT;
    balance->counter = has_counter ? bucket->counter : 0;
    balance->owed = debt.tokens;
    balance->owed_nodes = debt.nodes;
    return true;
}

static enum quota_status deliver_balance(const void *item, const void *context)
{
    const struct collection *collection = context;
    return collection->save(collection->context, item);
}

bool balance_records_are_outdated(struct engine *engine)
{
    state_lock(engine, 0);
    bool are_outdated = engine->ledger.time.has_stepped || engine->has_partial_balances;
    state_unlock(engine);
    return are_outdated;
}

enum quota_status balance_collect(struct engine *engine, int64_t now_ns, bool everything,
                                  balance_save_fn *save, void *context)
{
    walk_catch_up(engine, now_ns);
    if (everything) {
        state_lock_politely(engine, now_ns);
        engine->ledger.time.has_stepped = engine->has_partial_balances = false;
        state_unlock(engine);
    }
    struct collection collection = {save, context, everything};
    struct walk walk = {"",         NULL, sizeof(struct balance), pick_balance, deliver_balance,
                        &collection};
    return walk_buckets(engine, now_ns, &walk);
}

static bool is_within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

static bool makes_sense(const struct balance *balance)
{
    const struct bucket_key *key = &balance->key;
    const struct limit_key *limit = &key->limit;
    bool of_servers = limit->subject.shape.level == LEVEL_SERVER;
    bool has_holder = key->holder[0] != '\0';
    bool has_server = key->server[0] != '\0';
    if (limit->type == TYPE_CONCURRENCY || limit->period == PERIOD_NONE ||
        (key->is_overflow ? has_holder || has_server : !has_holder && !of_servers) ||
        (has_server && (of_servers || limit->scope == SCOPE_CLUSTER)))
        return false;
    int64_t most_fraction = period_ns(limit->period) - 1;
    return is_within(balance->amount, 0, QUOTA_MAX) && is_within(balance->burst, 0, QUOTA_MAX) &&
           is_within(balance->tokens.whole, -QUOTA_MAX, balance->burst) &&
           is_within(balance->tokens.fraction, 0, most_fraction) &&
           is_within(balance->excess.whole, -USE_MAX_TOTAL, USE_MAX_TOTAL) &&
           is_within(balance->excess.fraction, 0, most_fraction) &&
           is_within(balance->counter, 0, UINT16_MAX) && is_within(balance->owed, 0, QUOTA_MAX) &&
           is_within(balance->owed_nodes, balance->owed > 0, INT32_MAX) &&
           is_within(balance->fade_amount, 0, QUOTA_MAX) && is_within(balance->at_ns, 0, LATEST_NS);
}

/* The saved use, after the time away. */
static struct use use_of(const struct balance *balance, const struct timeline *time)
{
    struct rate rate = {balance->amount, balance->burst, balance->key.limit.period,
                        balance->window};
    struct use use = {
        .rate = rate,
        .balance = amount_of(&rate, balance->tokens),
        .has_excess = balance->fade_amount > 0,
        .excess = {amount_of(&rate, balance->excess),
                   .fade = {balance->fade_amount, 0, rate.period, balance->fade_window}},
    };
    struct moment then = moment_at(rate.period, time->zone, balance->at_ns);
    struct moment now = moment_at(rate.period, time->zone, timeline_saving_ns(time));
    use_set_date(&use, &then);
    use_advance(&use, &now);
    use_set_date(&use, &time->now);
    return use;
}

static union bucket_kind kind_for(const struct balance *balance, const struct holder *holder,
                                  struct supply supply)
{
    const struct limit_key *limit = &balance->key.limit;
    union bucket_kind kind = {
        .type = limit->type, .period = limit->period, .is_reduction = limit->is_reduction};

    if (limit->layer == LAYER_SHADOW)
        kind.role = BUCKET_SHADOW;
    if (limit->layer == LAYER_OVERRIDE) {
        bool by_default = limit->subject.shape.is_default;
        kind.role = by_default ? BUCKET_DEFAULT_OVERRIDE : BUCKET_OWN_OVERRIDE;
        const struct meter *meter = supply_override(supply, kind);
        if (meter != NULL && balance->kind == BALANCE_PARTIAL)
            kind.role = supply_kind(supply.own.rule, meter).role;
    }
    if (balance->key.is_overflow)
        kind.place = PLACE_OVERFLOW;
    else if (balance->kind == BALANCE_SEED || balance->kind == BALANCE_VOID_SEED)
        kind.place = PLACE_SEED;
    else if (limit->scope == SCOPE_CLUSTER && (holder->level != LEVEL_SERVER || holder->is_default))
        kind.place = PLACE_SHARED;
    return kind;
}

/* Whether a partial record is of the very limit that the bucket is under. */
static bool is_in_force(const struct balance *balance, const struct meter *meter)
{
    const struct limit_key *limit = &balance->key.limit;
    return limit->layer == meter->layer &&
           limit->subject.shape.is_default == meter->rule->is_default;
}

/* The limit in force keeps the balance that it had, and what was used under others is remembered.
 */
static struct use add_partial(const struct balance *balance, const struct meter *meter,
                              struct use saved, struct use present, const struct moment *now)
{
    bool keeps_balance = meter != NULL && is_in_force(balance, meter);
    use_remember(keeps_balance ? &saved : &present, keeps_balance ? &present : &saved, now);
    return keeps_balance ? saved : present;
}

/* `meter` is NULL for a bucket that is kept while it has no limit. */
static void take_back(struct ledger *ledger, struct bucket *bucket, const struct meter *meter,
                      const struct balance *balance)
{
    const struct moment *now = &ledger->time.now;
    struct use use = use_of(balance, &ledger->time);
    const struct rate then = use.rate;
    const struct rate rate = meter != NULL ? meter->rate : (struct rate){.period = then.period};
    bool was_used =
        bucket->state != BUCKET_VOID; /* since the start, if the file was late to open */
    struct use present =
        was_used ? bucket_use(&ledger->buckets, bucket, now) : use_none(&rate, now);

    use_convert(&use, &rate, now);
    if (balance->kind == BALANCE_PARTIAL)
        use = add_partial(balance, meter, use, present, now);
    else if (use_total(&present) > use_total(&use))
        use = present;
    if (meter != NULL) {
        bucket_put_under(&ledger->buckets, bucket, meter, &use);
    } else {
        bucket_put_use(&ledger->buckets, bucket, &use);
        bucket->state = BUCKET_KEPT;
    }
    bucket->has_changed = bucket->saved_too_low = was_used || !rate_equal(&then, &use.rate);
}

static enum quota_status restore_at(struct engine *engine, struct bucket_address address,
                                    const struct balance *balance)
{
    struct ledger *ledger = &engine->ledger;
    struct supply supply = ledger_supply(ledger, address.holder);
    address.kind = kind_for(balance, address.holder, supply);
    /* An override that began to replace after the save still has to bring its use along. */
    const struct meter *meter = supply_override(supply, address.kind);
    if (meter == NULL)
        meter = supply_meter(supply, address.kind);
    if (meter == NULL && !supply_keeps(supply, address.kind))
        return QUOTA_NOT_FOUND;

    ledger_replay(ledger, address.holder);
    const struct limit_key *saved = &balance->key.limit;
    struct supplier supplier = {saved->subject.shape.is_default, saved->layer == LAYER_OVERRIDE};
    struct bucket *bucket =
        bucket_obtain(&ledger->buckets, address, meter != NULL ? meter_supplier(meter) : supplier);
    if (bucket == NULL)
        return QUOTA_NOMEM;

    timeline_recall(&ledger->time, balance->at_ns);
    /* A record that is full by now only hides older ones. Its bucket may have been swept since, and
     * must not come back full in front of a seed that was made later. */
    struct use saved_use = use_of(balance, &ledger->time);
    if (balance->kind == BALANCE_PARTIAL ||
        (!bucket->is_saved && (use_total(&saved_use) > 0 || saved_use.has_excess))) {
        take_back(ledger, bucket, meter, balance);
        /* What a node without a store goes on to use, no counter will have heard of. */
        bucket->counter = engine->leases.wake != NULL ? (uint16_t)balance->counter : 0;
        bucket->has_changed |= bucket->counter != balance->counter;
        struct lease_debt debt = {balance->owed, balance->owed_nodes};
        if (!lease_debt_restore(&engine->leases, bucket, debt))
            return QUOTA_NOMEM;
    }
    bucket->is_saved = address.holder->was_restored = ledger->has_stragglers = true;
    engine->has_partial_balances |= balance->kind == BALANCE_PARTIAL;
    /* If it were swept now, an older record would be taken for the newest. */
    if (balance->is_correction)
        bucket->has_changed = bucket->saved_too_low = true;
    return QUOTA_OK;
}

enum quota_status balance_restore(struct engine *engine, const struct balance *balance,
                                  int64_t now_ns)
{
    if (!makes_sense(balance))
        return QUOTA_INVALID;
    const struct bucket_key *key = &balance->key;
    struct subject holder = key->limit.subject;
    struct subject server = {.shape = {LEVEL_SERVER, LEVEL_SERVER, false}};
    bool has_server = key->server[0] != '\0';
    if (key->holder[0] != '\0') {
        holder.shape.is_default = false;
        text_copy(holder.name, text_of(key->holder));
    }
    text_copy(server.name, text_of(key->server));

    state_lock(engine, now_ns);
    struct holders *holders = &engine->ledger.holders;
    struct bucket_address address = {.holder = holder_acquire_subject(holders, &holder),
                                     .server = has_server ? holder_acquire_subject(holders, &server)
                                                          : NULL};
    enum quota_status status = address.holder != NULL && (address.server != NULL) == has_server
                                   ? restore_at(engine, address, balance)
                                   : QUOTA_NOMEM;
    holder_release(holders, address.holder);
    holder_release(holders, address.server);
    state_unlock(engine);
    return status;
}

/* Other holders follow the edits made since the save when they are next used, each for itself. */
void balance_restore_end(struct engine *engine)
{
    state_lock(engine, 0);
    ledger_edit(&engine->ledger, engine->ledger.holders.defaults[LEVEL_SERVER]);
    state_unlock(engine);
}
