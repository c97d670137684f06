#include "quota/claim.h"

#include "quota/state.h"

/* How far one newcomer looks for a full bucket to take the place of. */
#define SLOTS_PER_RECLAIM 64

static unsigned owner_for(const struct party *party, const struct meter *meter)
{
    struct shape shape = meter->shape;
    bool by_server = meter->scope == SCOPE_MACHINE && party->keys->texts[LEVEL_SERVER].length > 0;
    if (shape.level == LEVEL_SERVER)
        return by_server || !shape.is_default ? OWNER_HOLDER : 0;
    return by_server ? OWNER_HOLDER | OWNER_SERVER : OWNER_HOLDER;
}

static struct bucket *find_own(struct engine *engine, const struct party *party,
                               const struct meter *meter, unsigned owner)
{
    struct name *holder = owner & OWNER_HOLDER ? party->names[meter->shape.level] : NULL;
    struct name *server = owner & OWNER_SERVER ? party->names[LEVEL_SERVER] : NULL;
    if ((owner & OWNER_HOLDER && holder == NULL) || (owner & OWNER_SERVER && server == NULL))
        return NULL;
    if (holder != NULL && holder->recent != NULL && holder->recent->meter == meter &&
        holder->recent->server == server)
        return holder->recent;
    return bucket_find(engine, meter, holder, server, false);
}

static bool may_add(const struct engine *engine, const struct party *party,
                    const struct claim *claim, struct overflow *overflow)
{
    bool is_server_level = claim->meter->shape.level == LEVEL_SERVER;
    if (claim->owner & (is_server_level ? OWNER_HOLDER : OWNER_SERVER) &&
        party->names[LEVEL_SERVER] == NULL &&
        (int64_t)engine->names.by_level[LEVEL_SERVER].count >= engine->options.max_servers) {
        overflow->of_servers = true;
        return false;
    }
    if (engine->buckets.counted + overflow->new_buckets >= engine->options.max_buckets) {
        overflow->of_buckets = true;
        return false;
    }
    overflow->new_buckets++;
    return true;
}

void claim_locate(struct claim *claim, struct engine *engine, const struct party *party,
                  struct meter *meter, struct overflow *overflow)
{
    claim->meter = meter;
    claim->owner = owner_for(party, meter);
    struct bucket *bucket = find_own(engine, party, meter, claim->owner);
    if (bucket == NULL && !may_add(engine, party, claim, overflow)) {
        claim->owner = OWNER_OVERFLOW;
        bucket = bucket_find(engine, meter, NULL, NULL, true);
    }
    claim->bucket = bucket;
    claim->balance = bucket != NULL ? bucket_advance(engine, bucket) : rate_full(&meter->rate);
}

void claim_weigh(struct claim *claim, const struct work *work, int64_t now_ns)
{
    const struct meter *meter = claim->meter;
    claim->cost = type_cost(meter->type, work);
    if (claim_is_blocked(claim))
        claim->wait_ms = QUOTA_MAX + 1;
    else if (claim_is_slot(claim))
        claim->wait_ms = bucket_remaining(meter, claim->bucket) > 0 ? 0 : UNKNOWN_WAIT_MS;
    else if (rate_has_room(&meter->rate, claim->balance, claim->cost))
        claim->wait_ms = 0;
    else
        claim->wait_ms = rate_wait_ms(&meter->rate, claim->balance, claim->cost, now_ns);
}

bool claims_weigh(struct claims *claims, const struct work *work, int64_t now_ns)
{
    int64_t waits = 0;
    for (size_t i = 0; i < claims->count; i++) {
        claim_weigh(&claims->items[i], work, now_ns);
        waits |= claims->items[i].wait_ms;
    }
    return waits == 0;
}

static void add_meter(struct engine *engine, struct meter *meter)
{
    struct claims *claims = meter->layer == LAYER_SHADOW ? &engine->shadowed : &engine->enforced;
    claims->items[claims->count++].meter = meter;
    if (meter->reduction != NULL && signal_reduces(engine, &meter->reduction->watch))
        claims->items[claims->count++].meter = &meter->reduction->meter;
}

static void choose_by_precedence(struct engine *engine, const struct party *party, enum level level,
                                 const struct work *work)
{
    struct coverage coverage;
    coverage_init(&coverage, engine, party, level);
    for (size_t i = 0; i < coverage.count; i++) {
        const struct rule *rule = coverage.rules[i];
        for (struct meter *meter = rule->meters; meter != NULL; meter = meter->next) {
            if (type_applies(meter->type, work) && rule_has(rule, meter->layer, engine->now_ns) &&
                coverage_omits(&coverage, party, meter) == OMISSION_NONE)
                add_meter(engine, meter);
        }
    }
}

static void choose_meters(struct engine *engine, const struct party *party, const struct work *work)
{
    bool is_special = party_is_special(party);
    engine->enforced.count = engine->shadowed.count = 0;
    engine->enforced.are_plain = true;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct meter *meter;
        if (!rules_may_cover(&engine->rules, party->keys, level))
            continue;
        if ((is_special && (level == LEVEL_USER || party->has_bypass)) ||
            !rules_plainly_supply(&engine->rules, party->names[level], level, &meter)) {
            choose_by_precedence(engine, party, level, work);
            engine->enforced.are_plain = false;
            continue;
        }
        for (; meter != NULL; meter = meter->next) {
            if (type_applies(meter->type, work))
                add_meter(engine, meter);
        }
    }
}

static void locate_all(struct engine *engine, const struct party *party, struct claims *claims,
                       struct overflow *overflow)
{
    for (size_t i = 0; i < claims->count; i++)
        claim_locate(&claims->items[i], engine, party, claims->items[i].meter, overflow);
}

static bool reclaim(struct engine *engine)
{
    if (engine->steps_left < SLOTS_PER_RECLAIM)
        return false;
    engine->steps_left -= SLOTS_PER_RECLAIM;
    return buckets_sweep(engine, SLOTS_PER_RECLAIM, false) > 0;
}

struct overflow claims_gather(struct engine *engine, const struct name_keys *keys,
                              const struct work *work)
{
    struct overflow overflow;
    do {
        /* From the names on, since a sweep may free those too. */
        struct party party;
        party_init(&party, engine, keys);
        choose_meters(engine, &party, work);
        overflow = (struct overflow){0};
        locate_all(engine, &party, &engine->enforced, &overflow);
        locate_all(engine, &party, &engine->shadowed, &overflow);
    } while ((overflow.of_buckets || overflow.of_servers) && reclaim(engine));
    return overflow;
}
