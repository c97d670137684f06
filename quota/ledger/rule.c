#include "quota/ledger/rule.h"

const struct meter *rule_find_meter(const struct rule *rule, enum layer layer,
                                    union bucket_kind kind)
{
    for (size_t i = 0; rule_has(rule, layer) && i < rule->count; i++) {
        const struct meter *meter = &rule->meters[i];
        if (meter->layer == layer && meter->kind.type == kind.type &&
            meter->kind.period == kind.period && meter->kind.is_reduction == kind.is_reduction)
            return meter;
    }
    return NULL;
}

struct rule *rule_copy(const struct rule *rule, void *memory)
{
    struct rule *copy = memcpy(memory, rule, rule_size(rule->count));
    for (size_t i = 0; i < copy->count; i++)
        copy->meters[i].rule = copy;
    return copy;
}

uint32_t rule_types(const struct rule *rule, enum layer layer, bool only_blocks)
{
    uint32_t types = 0;
    for (size_t i = 0; rule_has(rule, layer) && i < rule->count; i++) {
        const struct meter *meter = &rule->meters[i];
        if (meter->layer == layer && (!only_blocks || meter->rate.amount == 0))
            types |= 1U << meter->kind.type;
    }
    return types;
}
