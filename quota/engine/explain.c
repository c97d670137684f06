/* inspect_explain: the limits that cover a check, by the same steps that decide one. */
#include "quota/engine/inspect.h"

#include <stdlib.h>

#include "quota/base/bounds.h"
#include "quota/claims/forecast.h"
#include "quota/engine/state.h"

struct finding {
    struct explained explained;
    char signal[NAME_MAX_BYTES + 1]; /* a copy, since the visitor runs outside the lock */
};

struct inquiry {
    struct engine *engine;
    struct resolved_names resolved;
    struct work work;
    struct work one_write; /* stands in for the work at limits on writes, with any_work */
    bool any_work;
    enum omission by_settings;
    struct overflow overflow;
    struct finding *findings;
    size_t count, capacity;
};

static void describe_omission(const struct inquiry *inquiry, const struct coverage *coverage,
                              const struct meter *meter, struct explained *out)
{
    out->omission = inquiry->by_settings;
    if (out->omission == OMISSION_NONE)
        out->omission = coverage_omits(coverage, &inquiry->resolved, meter);
    if (out->omission == OMISSION_NONE && !inquiry->any_work &&
        !type_applies(meter->kind.type, &inquiry->work))
        out->omission = OMISSION_NOT_APPLICABLE;

    if (omission_has_cause(out->omission))
        out->omitted_by = rule_shape(coverage_omitted_by(coverage, meter, out->omission));
}

static void describe_bucket(struct inquiry *inquiry, struct holder *holder,
                            const struct meter *meter, struct explained *out)
{
    const struct timeline *time = &inquiry->engine->ledger.time;
    struct claim claim;
    if (out->omission == OMISSION_NONE) {
        claim_locate(&claim, &inquiry->engine->claimer, &inquiry->resolved, holder, meter,
                     &inquiry->overflow);
        (void)sharing_seat(&inquiry->engine->sharing, &claim, &inquiry->resolved, MODE_PEEK);
    } else {
        claim_suppose(&claim, &inquiry->engine->ledger, &inquiry->resolved, holder, meter);
    }
    if (meter->scope == SCOPE_CLUSTER)
        claim.nodes =
            (uint16_t)lesser(lease_shares(&inquiry->engine->leases, claim.bucket), UINT16_MAX);
    bool is_for_write = inquiry->any_work && type_table[meter->kind.type].side == SIDE_WRITE;
    claim_weigh(&claim, is_for_write ? &inquiry->one_write : &inquiry->work, time);
    out->shares = claim.nodes;
    out->remaining = divided_down(claim_remaining(&claim), claim.nodes);
    out->share = claim.is_seated ? seat_share(&claim) : 0;
    out->wait_ms = claim.wait_ms;
    if (claim_is_blocked(&claim))
        out->wait_ms = -1;
    else if (meter->layer == LAYER_OVERRIDE)
        out->wait_ms = lesser(claim.wait_ms, forecast_override_ms(time, meter->rule));
}

static bool add_finding(struct inquiry *inquiry, const struct coverage *coverage,
                        struct holder *holder, const struct meter *meter)
{
    struct signals *signals = &inquiry->engine->signals;
    const struct watch *watch = meter->watch;
    if (meter->kind.is_reduction && !signal_reduces(signals, watch))
        return true;
    if (inquiry->count == inquiry->capacity) {
        size_t capacity = 2 * inquiry->capacity + 16;
        struct finding *findings = realloc(inquiry->findings, capacity * sizeof *findings);
        if (findings == NULL)
            return false;
        inquiry->findings = findings;
        inquiry->capacity = capacity;
    }
    struct finding *finding = &inquiry->findings[inquiry->count++];
    struct explained *out = &finding->explained;
    *out = (struct explained){.plan = rule_plan_path(meter->rule)};
    meter_key(meter, &out->key);
    holder_subject(cover_owner(coverage, meter->rule), false, &out->subject);
    meter_limit(meter, &out->limit);
    describe_omission(inquiry, coverage, meter, out);
    describe_bucket(inquiry, holder, meter, out);
    if (meter->layer == LAYER_OVERRIDE) {
        out->override_until_ms = meter->rule->override_until_ms;
        out->override_replaces = meter->rule->override_replaces;
    }
    if (watch != NULL) {
        out->reduced = signal_reduces(signals, watch);
        out->signal_value = watch->threshold->signal->value;
        text_copy(finding->signal, text_of(watch->threshold->signal->name));
    }
    return true;
}

static bool inquire(struct inquiry *inquiry)
{
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct coverage coverage;
        coverage_init(&coverage, &inquiry->engine->ledger.holders, &inquiry->resolved, level, 0);
        for (size_t i = 0; i < coverage.count; i++) {
            const struct cover *cover = &coverage.covers[i];
            for (size_t j = 0; j < cover->rule->count; j++) {
                if (!add_finding(inquiry, &coverage, cover->holder, &cover->rule->meters[j]))
                    return false;
            }
        }
    }
    return true;
}

enum quota_status inspect_explain(struct engine *engine, const struct check *check, bool any_work,
                                  int64_t now_ns, inspect_explained_fn *visit, void *context)
{
    struct inquiry inquiry = {.engine = engine, .work = check->work, .any_work = any_work};
    inquiry.one_write.amounts[WORK_WRITES] = 1;
    inquiry.one_write.amounts[WORK_WRITE_BYTES] = WORK_UNSTATED;
    struct names names;
    names_init(&names, engine->ledger.holders.seed, check->names);

    state_lock_politely(engine, now_ns);
    inquiry.by_settings = coverage_of_settings(&engine->settings, check);
    estimate_fill(&engine->estimates, estimate_key(&names), false, &inquiry.work);
    estimate_fill(&engine->estimates, estimate_key(&names), false, &inquiry.one_write);
    resolved_names_init(&inquiry.resolved, &engine->ledger.holders, &names);
    enum quota_status status = inquire(&inquiry) ? QUOTA_OK : QUOTA_NOMEM;
    state_unlock(engine);

    for (size_t i = 0; i < inquiry.count && status == QUOTA_OK; i++) {
        struct finding *finding = &inquiry.findings[i];
        if (finding->explained.limit.reduce.signal != NULL)
            finding->explained.limit.reduce.signal = finding->signal;
        status = visit(context, &finding->explained);
    }
    free(inquiry.findings);
    return status;
}
