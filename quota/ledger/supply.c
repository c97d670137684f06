#include "quota/ledger/supply.h"

static const struct rule *if_replacing(const struct rule *rule)
{
    return rule_has(rule, LAYER_OVERRIDE) && rule->override_replaces ? rule : NULL;
}

static bool source_has(struct source source, enum layer layer)
{
    return rule_has(source.rule, layer) || rule_has(source.lent, layer);
}

/* The rule that supplies the layer's limits on a type, if there are any. */
static const struct rule *supplier(struct supply supply, enum layer layer, enum type type)
{
    struct source source = source_has(supply.own, layer) ? supply.own : supply.fallback;
    bool is_own = source.lent == NULL || (rule_types(source.rule, layer, false) & 1U << type) != 0;
    return is_own ? source.rule : source.lent;
}

static union bucket_kind override_kind(struct source own, const struct meter *meter)
{
    union bucket_kind kind = meter->kind;
    /* A default's override cannot replace what the holder's own rule supplies. */
    if (meter->rule != own.rule &&
        (source_has(own, LAYER_LIMITS) ||
         rule_find_meter(if_replacing(own.rule), LAYER_OVERRIDE, kind) != NULL))
        kind.role = BUCKET_DEFAULT_OVERRIDE;
    return kind;
}

union bucket_kind supply_kind(const struct rule *own, const struct meter *meter)
{
    if (meter->layer != LAYER_OVERRIDE)
        return meter->kind;
    return override_kind((struct source){own, rule_borrowed(own)}, meter);
}

static const struct meter *override_in_role(struct supply supply, const struct rule *rule,
                                            union bucket_kind kind)
{
    const struct meter *meter = rule_find_meter(rule, LAYER_OVERRIDE, kind);
    if (meter == NULL)
        return NULL;
    union bucket_kind own = override_kind(supply.own, meter);
    return own.role == kind.role ? meter : NULL;
}

const struct meter *supply_meter(struct supply supply, union bucket_kind kind)
{
    if (kind.role == BUCKET_SHADOW)
        return rule_find_meter(supplier(supply, LAYER_SHADOW, kind.type), LAYER_SHADOW, kind);
    const struct meter *meter = override_in_role(supply, supply.own.rule, kind);
    if (meter == NULL)
        meter = override_in_role(supply, supply.fallback.rule, kind);
    if (meter == NULL && kind.role == BUCKET_MAIN)
        meter = rule_find_meter(supplier(supply, LAYER_LIMITS, kind.type), LAYER_LIMITS, kind);
    return meter;
}

const struct meter *supply_override(struct supply supply, union bucket_kind kind)
{
    if (kind.role != BUCKET_OWN_OVERRIDE && kind.role != BUCKET_DEFAULT_OVERRIDE)
        return NULL;
    return rule_find_meter(kind.role == BUCKET_OWN_OVERRIDE ? supply.own.rule
                                                            : supply.fallback.rule,
                           LAYER_OVERRIDE, kind);
}

bool supply_keeps(struct supply supply, union bucket_kind kind)
{
    enum layer layer = kind.role == BUCKET_SHADOW ? LAYER_SHADOW : LAYER_LIMITS;
    uint32_t types = rule_types(supplier(supply, layer, kind.type), layer, true);
    if (kind.role != BUCKET_SHADOW)
        types |= rule_types(supply.own.rule, LAYER_OVERRIDE, true) |
                 rule_types(supply.fallback.rule, LAYER_OVERRIDE, true);
    if (kind.role == BUCKET_MAIN)
        types |= rule_types(if_replacing(supply.own.rule), LAYER_OVERRIDE, false);
    if (kind.role == BUCKET_MAIN && !source_has(supply.own, LAYER_LIMITS))
        types |= rule_types(if_replacing(supply.fallback.rule), LAYER_OVERRIDE, false);
    return (types & 1U << kind.type) != 0;
}
