/* The ends of the overrides that cover a check cut the future into spans, each with its own limits.
 * The wait ends in the first span that has room before it is over. */
#include "quota/claims/forecast.h"

#include "quota/base/bounds.h"

#define NEVER INT64_MAX

struct span {
    const struct claimer *claimer;
    const struct work *work;
    int64_t nodes;
    int64_t starts_ms, ends_ms; /* from now */
    int64_t wait_ms;            /* from now, until every limit of the span has room */
};

int64_t forecast_override_ms(const struct timeline *time, const struct rule *rule)
{
    return rule->override_until_ms - timeline_wall_ns(time) / NS_PER_MS;
}

/* What the holder's servers will have used together when their limit becomes a cluster one. */
static struct use merged_use(const struct ledger *ledger, struct holder *holder,
                             union bucket_kind kind, const struct meter *meter,
                             const struct moment *then)
{
    const struct buckets *buckets = &ledger->buckets;
    struct use seed =
        edit_first_use(buckets, (struct bucket_address){holder, NULL, kind}, meter, then);
    struct use sum = use_none(&meter->rate, then);
    use_merge(&sum, &seed, NULL, then);
    for (const struct bucket *at = NULL;
         holder != NULL && (at = bucket_next_of(holder, at)) != NULL;) {
        if (at->kind.bits == kind.bits) {
            struct use part = edit_use_under(buckets, at, meter, then);
            use_merge(&sum, &part, &seed, then);
        }
    }
    return sum;
}

/* The check's claim on the meter, if that is a fair limit in force today. Otherwise NULL. */
static const struct claim *seated_claim(const struct claims *claims, const struct meter *meter)
{
    for (size_t i = 0; i < claims->count; i++) {
        if (claims->items[i].meter == meter && claims->items[i].is_seated)
            return &claims->items[i];
    }
    return NULL;
}

/* The wait from now until one of the span's limits has room. It follows the holder's bucket through
 * one edit at most: the end of the override that replaces this limit today. */
static int64_t wait_under(const struct span *span, const struct coverage *coverage,
                          struct holder *holder, const struct meter *meter)
{
    if (meter->rate.amount == 0)
        return NEVER;
    if (meter->kind.type == TYPE_CONCURRENCY)
        return 0;
    const struct claim *seated = seated_claim(&span->claimer->enforced, meter);
    if (seated != NULL)
        return seated->wait_ms;
    const struct ledger *ledger = span->claimer->ledger;
    struct timeline time = ledger->time;
    const struct rule *own = holder != NULL ? holder->rule : NULL;
    struct supply supply = supply_of(own, cover_owner(coverage, meter->rule)->rule);
    const struct meter *present = supply_meter(
        holder != NULL ? ledger_supply(ledger, holder) : supply, supply_kind(own, meter));
    if (present != meter)
        timeline_advance(&time,
                         rate_after_ms(0, present->rule->override_until_ms) - time.wall_offset_ns);

    struct claim claim;
    claim_locate(&claim, span->claimer, &span->claimer->resolved, holder, present,
                 &(struct overflow){0});
    struct bucket_address address = {holder, NULL, claim.kind};
    struct use use = claim.bucket != NULL
                         ? bucket_use(&ledger->buckets, claim.bucket, &time.now)
                         : edit_first_use(&ledger->buckets, address, present, &time.now);
    use_convert(&use, &meter->rate, &time.now);
    if (claim.kind.place == PLACE_SERVER && meter->kind.place == PLACE_SHARED)
        use = merged_use(ledger, holder, claim.kind, meter, &time.now);
    timeline_advance(&time, rate_after_ms(ledger->time.now.ns, span->starts_ms));
    use_advance(&use, &time.now);
    int64_t cost = type_cost(meter->kind.type, span->work);
    if (meter->scope == SCOPE_CLUSTER)
        cost = bounded_product(cost, span->nodes);
    return span->starts_ms + timeline_wait_ms(&time, &meter->rate, use.balance, cost);
}

/* Ends the span no later than the rule's override, and waits for each of its limits in force. */
static void look_at_rule(struct span *span, const struct coverage *coverage,
                         const struct cover *cover)
{
    const struct rule *rule = cover->rule;
    bool has_override =
        rule_has(rule, LAYER_OVERRIDE) && rule->override_until_ms > coverage->ended_ms;
    if (has_override)
        span->ends_ms =
            lesser(span->ends_ms, forecast_override_ms(&span->claimer->ledger->time, rule));
    for (const struct meter *meter = rule->meters; meter < rule->meters + rule->count; meter++) {
        bool counts = meter->layer == LAYER_OVERRIDE ? has_override : meter->layer == LAYER_LIMITS;
        if (counts && claim_applies(span->claimer, coverage, meter, span->work))
            span->wait_ms =
                greater(span->wait_ms, wait_under(span, coverage, cover->holder, meter));
    }
}

__attribute__((noinline)) int64_t forecast_wait_ms(const struct claimer *claimer,
                                                   const struct work *work, int64_t wait_ms,
                                                   int64_t nodes)
{
    int64_t now_ms = timeline_wall_ns(&claimer->ledger->time) / NS_PER_MS;
    for (int64_t starts_ms = 0;;) {
        struct span span = {claimer, work, nodes, starts_ms, NEVER, starts_ms};
        for (int level = 0; level < LEVEL_COUNT; level++) {
            struct coverage coverage;
            coverage_init(&coverage, &claimer->ledger->holders, &claimer->resolved, level,
                          now_ms + starts_ms);
            for (size_t i = 0; i < coverage.count; i++)
                look_at_rule(&span, &coverage, &coverage.covers[i]);
        }
        /* Under today's limits the caller's wait is better, as it knows what a lease lacks. */
        if (starts_ms == 0)
            span.wait_ms = wait_ms > 0 ? wait_ms : NEVER;
        if (span.wait_ms < span.ends_ms)
            return lesser(span.wait_ms, QUOTA_MAX);
        /* The engine's time cannot reach an end that is centuries away. */
        if (span.ends_ms >= (NEVER / 2 - claimer->ledger->time.now.ns / 2) / NS_PER_MS)
            return span.ends_ms == NEVER ? wait_ms : span.ends_ms;
        starts_ms = span.ends_ms;
    }
}
