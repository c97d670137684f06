#include "quota/coverage.h"

#include "quota/state.h"

enum omission coverage_of_settings(const struct settings *settings, const struct check *check)
{
    struct text namespace = check->names[LEVEL_NAMESPACE];
    if (settings->enforcement == ENFORCEMENT_OFF)
        return OMISSION_OFF;
    if (namespace.length > 0 && settings_is_exempt(settings, namespace))
        return OMISSION_EXEMPT;
    return OMISSION_NONE;
}

void party_init(struct party *party, struct engine *engine, const struct name_keys *keys)
{
    party->keys = keys;
    for (int level = 0; level < LEVEL_COUNT; level++)
        party->names[level] = name_find(&engine->names, keys, level);
    const struct name *user = party->names[LEVEL_USER];
    party->has_bypass = user != NULL && user->has_bypass;
}

static void note_replaced(struct coverage *coverage, const struct rule *rule)
{
    for (const struct meter *meter = rule->meters; meter != NULL; meter = meter->next) {
        if (meter->layer == LAYER_OVERRIDE && (coverage->replaced_types & 1U << meter->type) == 0) {
            coverage->replaced_types |= 1U << meter->type;
            coverage->replaced_by[meter->type] = rule;
        }
    }
}

void coverage_init(struct coverage *coverage, const struct engine *engine,
                   const struct party *party, enum level level)
{
    coverage->count = 0;
    coverage->suppliers[LAYER_LIMITS] = coverage->suppliers[LAYER_SHADOW] = NULL;
    coverage->replaced_types = 0;
    if (!rules_may_cover(&engine->rules, party->keys, level))
        return;

    coverage->count = rules_covering(&engine->rules, party->names, level, coverage->rules);
    for (size_t i = 0; i < coverage->count; i++) {
        const struct rule *rule = coverage->rules[i];
        if (rule->override_replaces && coverage->suppliers[LAYER_LIMITS] == NULL &&
            rule_has(rule, LAYER_OVERRIDE, engine->now_ns))
            note_replaced(coverage, rule);
        for (int layer = LAYER_LIMITS; layer < LAYER_OVERRIDE; layer++) {
            if (coverage->suppliers[layer] == NULL && rule_has(rule, layer, engine->now_ns))
                coverage->suppliers[layer] = rule;
        }
    }
}
