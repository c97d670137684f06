#include "quota/claims/claim.h"

#include <assert.h>

#include "quota/base/bounds.h"

/* How far one newcomer looks for a full bucket to take the place of. */
#define SWEEPS_PER_RECLAIM 32

static bool names_server(const struct names *names)
{
    return names->texts[LEVEL_SERVER].length > 0;
}

/* Whether the bucket is one of several that its holder has, one for each server. */
static bool is_by_server(const struct claim *claim, const struct names *names)
{
    return claim->kind.place == PLACE_SERVER && claim->meter->rule->level != LEVEL_SERVER &&
           names_server(names);
}

static bool may_add(const struct claimer *claimer, const struct resolved_names *resolved,
                    const struct claim *claim, struct overflow *overflow)
{
    const struct ledger *ledger = claimer->ledger;
    bool needs_server = claim->kind.place == PLACE_SERVER && names_server(resolved->names);
    if (needs_server && resolved->holders[LEVEL_SERVER] == NULL &&
        (int64_t)ledger->holders.by_level[LEVEL_SERVER].count >= claimer->max_servers) {
        overflow->of_servers = true;
        return false;
    }
    if (ledger->buckets.capped + overflow->new_buckets >= claimer->max_buckets) {
        overflow->of_buckets = true;
        return false;
    }
    overflow->new_buckets++;
    return true;
}

/* The holder of the subject that has the rule, itself or from a plan. `holder` is its cover's. */
static struct holder *owner_of(const struct rule *rule, const struct holders *holders,
                               const struct resolved_names *resolved, struct holder *holder)
{
    if (!rule->is_lent)
        return rule->holder;
    if (!rule->is_default)
        return holder;
    struct holder *all = holders->defaults[rule->level];
    return rule->within == rule->level
               ? all
               : holder_find_narrow(holders, all, resolved->holders[rule->within]);
}

static void revive(struct ledger *ledger, struct bucket *bucket, const struct meter *meter)
{
    struct use use =
        edit_first_use(&ledger->buckets, bucket_address_of(bucket), meter, &ledger->time.now);
    bucket_put_under(&ledger->buckets, bucket, meter, &use);
}

/* For a claim whose bucket is missing or void. */
__attribute__((noinline)) static void locate_missing(struct claim *claim,
                                                     const struct claimer *claimer,
                                                     const struct resolved_names *resolved,
                                                     struct holder *holder,
                                                     struct overflow *overflow)
{
    struct ledger *ledger = claimer->ledger;
    const struct meter *meter = claim->meter;
    if (claim->bucket == NULL && !may_add(claimer, resolved, claim, overflow)) {
        holder = owner_of(meter->rule, &ledger->holders, resolved, holder);
        claim->is_nameless = true;
        claim->kind = meter->kind;
        claim->kind.place = PLACE_OVERFLOW;
        ledger_catch_up(ledger, holder);
        claim->bucket =
            bucket_find(&ledger->buckets, (struct bucket_address){holder, NULL, claim->kind});
    }
    if (claim->bucket == NULL) {
        struct bucket_address address = {holder, NULL, claim->kind};
        claim->balance =
            edit_first_use(&ledger->buckets, address, meter, &ledger->time.now).balance;
        return;
    }
    if (claim->bucket->state == BUCKET_VOID)
        revive(ledger, claim->bucket, meter);
    claim->balance = bucket_advance(&ledger->buckets, claim->bucket, &ledger->time.now);
}

/* Starts the claim, with its bucket if that is in memory. Returns the bucket's holder, or NULL. */
static struct holder *find_bucket(struct claim *claim, struct ledger *ledger,
                                  const struct resolved_names *resolved, struct holder *holder,
                                  const struct meter *meter)
{
    const struct rule *rule = meter->rule;
    claim->meter = meter;
    claim->bucket = NULL;
    claim->lease = NULL;
    claim->nodes = 1;
    claim->pause_ms = 0;
    claim->is_seated = false;
    claim->is_nameless = rule->level == LEVEL_SERVER && rule->is_default &&
                         (meter->kind.place == PLACE_SHARED || !names_server(resolved->names));
    if (claim->is_nameless)
        holder = ledger->holders.defaults[LEVEL_SERVER];
    claim->kind = supply_kind(holder != NULL ? holder->rule : NULL, meter);

    if (holder != NULL) {
        bool by_server = is_by_server(claim, resolved->names);
        struct holder *server = by_server ? resolved->holders[LEVEL_SERVER] : NULL;
        ledger_catch_up(ledger, holder);
        if (server != NULL || !by_server)
            claim->bucket =
                bucket_find(&ledger->buckets, (struct bucket_address){holder, server, claim->kind});
    }
    return holder;
}

void claim_suppose(struct claim *claim, struct ledger *ledger,
                   const struct resolved_names *resolved, struct holder *holder,
                   const struct meter *meter)
{
    const struct moment *now = &ledger->time.now;
    holder = find_bucket(claim, ledger, resolved, holder, meter);
    struct use use =
        claim->bucket != NULL && claim->bucket->state != BUCKET_VOID
            ? edit_use_under(&ledger->buckets, claim->bucket, meter, now)
            : edit_first_use(&ledger->buckets, (struct bucket_address){holder, NULL, claim->kind},
                             meter, now);
    claim->balance = use.balance;
}

void claim_locate(struct claim *claim, const struct claimer *claimer,
                  const struct resolved_names *resolved, struct holder *holder,
                  const struct meter *meter, struct overflow *overflow)
{
    struct ledger *ledger = claimer->ledger;
    holder = find_bucket(claim, ledger, resolved, holder, meter);
    if (claim->bucket != NULL && claim->bucket->state != BUCKET_VOID)
        claim->balance = bucket_advance(&ledger->buckets, claim->bucket, &ledger->time.now);
    else
        locate_missing(claim, claimer, resolved, holder, overflow);
}

__attribute__((noinline)) static struct bucket *
add_bucket(const struct claim *claim, struct ledger *ledger, const struct names *names)
{
    static const struct shape of_server = {LEVEL_SERVER, LEVEL_SERVER, false};
    struct holders *holders = &ledger->holders;
    struct shape shape = rule_shape(claim->meter->rule);
    shape.is_default = shape.is_default && claim->is_nameless;
    bool by_server = is_by_server(claim, names);
    struct bucket_address address = {holder_acquire(holders, names, shape),
                                     by_server ? holder_acquire(holders, names, of_server) : NULL,
                                     claim->kind};
    struct bucket *bucket = NULL;

    if (address.holder != NULL && (address.server != NULL) == by_server) {
        ledger_catch_up(ledger, address.holder);
        bucket = bucket_obtain(&ledger->buckets, address, meter_supplier(claim->meter));
    }
    if (bucket != NULL) {
        assert(bucket->state == BUCKET_VOID); /* no two claims of a check have the same bucket */
        revive(ledger, bucket, claim->meter);
    }
    holder_release(holders, address.holder);
    holder_release(holders, address.server);
    return bucket;
}

bool claim_obtain_bucket(struct claim *claim, struct ledger *ledger, const struct names *names)
{
    if (claim->bucket == NULL)
        claim->bucket = add_bucket(claim, ledger, names);
    return claim->bucket != NULL;
}

void claim_weigh(struct claim *claim, const struct work *work, const struct timeline *time)
{
    const struct rate *rate = &claim->meter->rate;
    claim->cost = type_cost(claim->kind.type, work);
    if (claim->nodes > 1)
        claim->cost = bounded_product(claim->cost, claim->nodes);

    if (claim_is_blocked(claim))
        claim->wait_ms = QUOTA_MAX + 1;
    else if (claim->is_seated)
        claim->wait_ms = seat_wait_ms(claim, work, time);
    else if (rate_has_room(rate, claim->balance, claim->cost))
        claim->wait_ms = 0;
    else if (claim_is_slot(claim))
        claim->wait_ms = UNKNOWN_WAIT_MS;
    else
        claim->wait_ms =
            greater(timeline_wait_ms(time, rate, claim->balance, claim->cost), claim->pause_ms);
}

__attribute__((noinline)) int64_t claim_full_in_ms(const struct claim *claim,
                                                   const struct timeline *time)
{
    const struct rate *rate = &claim->meter->rate;
    wide balance = claim->is_seated ? rate_scale(rate, seat_remaining(claim)) : claim->balance;
    return claim_is_blocked(claim) ? 0 : timeline_wait_ms(time, rate, balance, rate->burst);
}

bool claims_weigh(struct claims *claims, const struct work *work, const struct timeline *time)
{
    int64_t waits = 0;
    for (size_t i = 0; i < claims->count; i++) {
        claim_weigh(&claims->items[i], work, time);
        waits |= claims->items[i].wait_ms;
    }
    return waits == 0;
}

bool claim_applies(const struct claimer *claimer, const struct coverage *coverage,
                   const struct meter *meter, const struct work *work)
{
    return type_applies(meter->kind.type, work) &&
           coverage_omits(coverage, &claimer->resolved, meter) == OMISSION_NONE &&
           (!meter->kind.is_reduction || signal_reduces(claimer->signals, meter->watch));
}

static void gather_level(struct claimer *claimer, enum level level, const struct work *work,
                         struct overflow *overflow)
{
    struct coverage coverage;
    coverage_init(&coverage, &claimer->ledger->holders, &claimer->resolved, level, 0);
    for (const struct cover *cover = coverage.covers; cover < coverage.covers + coverage.count;
         cover++) {
        const struct rule *rule = cover->rule;
        claimer->meets_override |= rule_has(rule, LAYER_OVERRIDE);
        for (const struct meter *meter = rule->meters; meter < rule->meters + rule->count;
             meter++) {
            if (!claim_applies(claimer, &coverage, meter, work))
                continue;
            claimer->meets_fair |= meter->fair != FAIR_NONE;
            struct claims *claims =
                meter->layer == LAYER_SHADOW ? &claimer->shadowed : &claimer->enforced;
            claim_locate(&claims->items[claims->count++], claimer, &claimer->resolved,
                         cover->holder, meter, overflow);
        }
    }
}

__attribute__((noinline)) static bool reclaim(struct claimer *claimer)
{
    if (claimer->sweeps_left < SWEEPS_PER_RECLAIM)
        return false;
    claimer->sweeps_left -= SWEEPS_PER_RECLAIM;
    ledger_sweep(claimer->ledger, SWEEPS_PER_RECLAIM, false);
    return true;
}

struct overflow claims_gather(struct claimer *claimer, const struct names *names,
                              const struct work *work)
{
    for (int64_t buckets = INT64_MAX;;) {
        /* Each try starts from the names, since a sweep may free holders too. */
        struct overflow overflow = {0};
        claimer->enforced.count = claimer->shadowed.count = 0;
        claimer->meets_override = claimer->meets_fair = false;
        resolved_names_init(&claimer->resolved, &claimer->ledger->holders, names);
        /* Users are the most numerous, so their rule gets the longest to arrive from memory. */
#pragma GCC unroll 8
        for (int level = LEVEL_COUNT - 1; level >= 0; level--)
            gather_level(claimer, level, work, &overflow);

        bool may_help = claimer->ledger->buckets.count < buckets;
        buckets = claimer->ledger->buckets.count;
        if (!(overflow.of_buckets || overflow.of_servers) || !may_help || !reclaim(claimer))
            return overflow;
    }
}
