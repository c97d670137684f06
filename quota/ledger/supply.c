#include "quota/ledger/supply.h"

static const struct rule *if_replacing(const struct rule *rule)
{
    return rule_has(rule, LAYER_OVERRIDE) && rule->override_replaces ? rule : NULL;
}

static const struct rule *supplier(struct supply supply, enum layer layer)
{
    return rule_has(supply.own, layer) ? supply.own : supply.fallback;
}

union bucket_kind supply_kind(const struct rule *own, const struct meter *meter)
{
    union bucket_kind kind = meter->kind;
    /* A default's override cannot replace what the holder's own rule supplies. */
    if (meter->layer == LAYER_OVERRIDE && meter->rule != own &&
        (rule_has(own, LAYER_LIMITS) ||
         rule_find_meter(if_replacing(own), LAYER_OVERRIDE, kind) != NULL))
        kind.role = BUCKET_DEFAULT_OVERRIDE;
    return kind;
}

static const struct meter *override_in_role(struct supply supply, const struct rule *rule,
                                            union bucket_kind kind)
{
    const struct meter *meter = rule_find_meter(rule, LAYER_OVERRIDE, kind);
    return meter != NULL && supply_kind(supply.own, meter).role == kind.role ? meter : NULL;
}

const struct meter *supply_meter(struct supply supply, union bucket_kind kind)
{
    if (kind.role == BUCKET_SHADOW)
        return rule_find_meter(supplier(supply, LAYER_SHADOW), LAYER_SHADOW, kind);
    const struct meter *meter = override_in_role(supply, supply.own, kind);
    if (meter == NULL)
        meter = override_in_role(supply, supply.fallback, kind);
    if (meter == NULL && kind.role == BUCKET_MAIN)
        meter = rule_find_meter(supplier(supply, LAYER_LIMITS), LAYER_LIMITS, kind);
    return meter;
}

const struct meter *supply_override(struct supply supply, union bucket_kind kind)
{
    if (kind.role != BUCKET_OWN_OVERRIDE && kind.role != BUCKET_DEFAULT_OVERRIDE)
        return NULL;
    return rule_find_meter(kind.role == BUCKET_OWN_OVERRIDE ? supply.own : supply.fallback,
                           LAYER_OVERRIDE, kind);
}

bool supply_keeps(struct supply supply, union bucket_kind kind)
{
    enum layer layer = kind.role == BUCKET_SHADOW ? LAYER_SHADOW : LAYER_LIMITS;
    uint32_t types = rule_types(supplier(supply, layer), layer, true);
    if (kind.role != BUCKET_SHADOW)
        types |= rule_types(supply.own, LAYER_OVERRIDE, true) |
                 rule_types(supply.fallback, LAYER_OVERRIDE, true);
    if (kind.role == BUCKET_MAIN)
        types |= rule_types(if_replacing(supply.own), LAYER_OVERRIDE, false);
    if (kind.role == BUCKET_MAIN && !rule_has(supply.own, LAYER_LIMITS))
        types |= rule_types(if_replacing(supply.fallback), LAYER_OVERRIDE, false);
    return (types & 1U << kind.type) != 0;
}
