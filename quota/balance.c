#include "quota/balance.h"

#include <stdlib.h>

#include "quota/state.h"
#include "quota/walk.h"

/* A limit's key with its names packed, since a prune may remove a million. */
struct removal {
    struct removal *next;
    struct shape shape;
    uint8_t layer, type, period, scope;
    bool is_reduction;
    char names[]; /* the subject's name and its `within`, each ending in a NUL */
};

/* Without memory the balances stay, which matters only if the limit returns before they are full.
 */
void saving_note_removal(struct saving *saving, const struct meter *meter)
{
    struct subject subject;
    rule_subject(meter->rule, &subject);
    struct text name = text_of(subject.name);
    struct text within = text_of(subject.within);
    struct removal *removal = malloc(sizeof *removal + name.length + within.length + 2);
    if (removal == NULL)
        return;

    *removal = (struct removal){
        .next = saving->removals,
        .shape = subject.shape,
        .layer = meter->layer,
        .type = meter->type,
        .period = (uint8_t)meter->rate.period,
        .scope = meter->scope,
        .is_reduction = meter->is_reduction,
    };
    text_copy(removal->names, name);
    text_copy(removal->names + name.length + 1, within);
    saving->removals = removal;
}

/* Frees them all, telling the sink of each until it fails. */
static enum quota_status forget(struct removal *removal, const struct balance_sink *sink)
{
    enum quota_status status = QUOTA_OK;
    for (struct removal *next; removal != NULL; removal = next) {
        if (sink != NULL && status == QUOTA_OK) {
            struct limit_key key = {
                .subject.shape = removal->shape,
                .layer = removal->layer,
                .type = removal->type,
                .period = removal->period,
                .scope = removal->scope,
                .is_reduction = removal->is_reduction,
            };
            struct text name = text_of(removal->names);
            text_copy(key.subject.name, name);
            text_copy(key.subject.within, text_of(removal->names + name.length + 1));
            status = sink->forget(sink->context, &key);
        }
        next = removal->next;
        free(removal);
    }
    return status;
}

void saving_destroy(struct saving *saving)
{
    (void)forget(saving->removals, NULL);
}

struct collection {
    const struct balance_sink *sink;
    bool everything;
};

static bool pick_balance(struct engine *engine, struct bucket *bucket, void *item,
                         const void *context)
{
    const struct collection *collection = context;
    struct meter *meter = bucket->meter;
    const struct rate *rate = &meter->rate;
    if (meter->type == TYPE_CONCURRENCY || meter->born_in_round == engine->saving.round ||
        !(bucket->has_changed || collection->everything))
        return false;

    int64_t refill_ms = rate_wait_ms(rate, bucket->balance, rate->burst, engine->now_ns);
    bool is_slow = refill_ms > BALANCE_SLOW_MS;
    bool must_correct = bucket->saved_too_low && !collection->everything;
    /* A daily window that ends in a moment is still spent until then. */
    bool must_keep = bucket->is_saved && collection->everything && refill_ms > 0;
    bucket->has_changed = bucket->saved_too_low = false;
    if (!is_slow && !must_correct && !must_keep)
        return false;
    bucket->is_saved = meter->has_saved_balances = true;

    struct balance *balance = item;
    bucket_key(bucket, &balance->key);
    balance->amount = rate->amount;
    balance->burst = rate->burst;
    balance->window = rate->window;
    balance->tokens = rate_tokens(rate, bucket->balance);
    balance->fraction = (int64_t)(bucket->balance - rate_scale(rate, balance->tokens));
    balance->at_ns = engine->now_ns;
    balance->full_at_ms = (engine->now_ns + NS_PER_MS - 1) / NS_PER_MS + refill_ms;
    balance->is_correction = must_correct;
    return true;
}

static enum quota_status deliver_balance(const void *item, const void *context)
{
    const struct balance_sink *sink = ((const struct collection *)context)->sink;
    return sink->save(sink->context, item);
}

enum quota_status balance_collect(struct engine *engine, int64_t now_ns, bool everything,
                                  const struct balance_sink *sink)
{
    state_lock_politely(engine, now_ns);
    struct removal *removals = engine->saving.removals;
    engine->saving = (struct saving){.round = engine->saving.round + 1};
    state_unlock(engine);

    enum quota_status status = forget(removals, sink);
    if (status != QUOTA_OK)
        return status;
    struct collection collection = {sink, everything};
    struct walk walk = {sizeof(struct balance), pick_balance, deliver_balance, &collection};
    return walk_buckets(engine, now_ns, &walk);
}

static struct meter *find_meter(struct engine *engine, const struct limit_key *key)
{
    struct rule *rule = rule_find(engine, &key->subject);
    for (struct meter *meter = rule != NULL ? rule->meters : NULL; meter; meter = meter->next) {
        if (meter->layer != key->layer || meter->type != key->type ||
            meter->rate.period != key->period || meter->scope != key->scope ||
            !meter_is_live(meter, engine->now_ns))
            continue;
        if (!key->is_reduction)
            return meter;
        return meter->reduction != NULL ? &meter->reduction->meter : NULL;
    }
    return NULL;
}

static bool is_within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

static bool makes_sense(const struct balance *balance)
{
    const struct limit_key *limit = &balance->key.limit;
    return limit->type != TYPE_CONCURRENCY && limit->period < PERIOD_NONE &&
           is_within(balance->amount, 0, QUOTA_MAX) && is_within(balance->burst, 0, QUOTA_MAX) &&
           is_within(balance->tokens, -QUOTA_MAX, balance->burst) &&
           is_within(balance->fraction, 0, limit_period_ns[limit->period] - 1) &&
           balance->at_ns >= 0;
}

static void take_back(struct engine *engine, struct bucket *bucket, const struct balance *balance)
{
    const struct rate *rate = &bucket->meter->rate;
    struct rate then = {balance->amount, balance->burst, rate->period, balance->window};
    /* If the wall clock went back while we were away, no time has passed. */
    int64_t from_ns = balance->at_ns < engine->now_ns ? balance->at_ns : engine->now_ns;
    wide saved = rate_scale(&then, balance->tokens) + balance->fraction;
    bucket_advance(engine, bucket);
    saved = rate_convert(&then, rate, rate_refill(&then, saved, from_ns, engine->now_ns));
    if (saved < bucket->balance) /* else it has been used more since the start */
        bucket_set(engine, bucket, saved);
    bucket->is_saved = bucket->meter->has_saved_balances = true;
    bucket->has_changed = bucket->saved_too_low =
        !rate_equal(&then, rate) || from_ns != balance->at_ns;
}

static enum quota_status restore(struct engine *engine, const struct balance *balance)
{
    const struct bucket_key *key = &balance->key;
    struct meter *meter = find_meter(engine, &key->limit);
    if (meter == NULL || meter->refuses_saved_balances)
        return QUOTA_NOT_FOUND;

    struct text texts[LEVEL_COUNT] = {0};
    struct name_keys keys;
    texts[LEVEL_SERVER] = text_of(key->server);
    name_place(texts, key->limit.subject.shape.level, key->holder);
    name_keys_init(&keys, &engine->names, texts);
    unsigned owner =
        (key->holder[0] != '\0' ? OWNER_HOLDER : 0) | (key->server[0] != '\0' ? OWNER_SERVER : 0);
    if ((owner != 0 && key->is_overflow) ||
        (owner & OWNER_SERVER && key->limit.subject.shape.level == LEVEL_SERVER))
        return QUOTA_INVALID;
    struct bucket *bucket =
        bucket_obtain(engine, meter, &keys, key->is_overflow ? OWNER_OVERFLOW : owner);
    if (bucket == NULL)
        return QUOTA_NOMEM;

    if (!bucket->is_saved)
        take_back(engine, bucket, balance);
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
    state_lock(engine, now_ns);
    enum quota_status status = restore(engine, balance);
    state_unlock(engine);
    return status;
}

void balance_restore_removal(struct engine *engine, const struct limit_key *limit, int64_t now_ns)
{
    state_lock(engine, now_ns);
    struct meter *meter = find_meter(engine, limit);
    if (meter != NULL)
        meter->refuses_saved_balances = true;
    state_unlock(engine);
}
