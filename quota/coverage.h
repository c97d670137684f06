/* Precedence: of the limits on subjects that cover a check, which are in force. */
#ifndef QUOTA_COVERAGE_H
#define QUOTA_COVERAGE_H

#include "quota/rule.h"

/* A check's names, looked up. */
struct party {
    const struct name_keys *keys;
    struct name *names[LEVEL_COUNT]; /* NULL if not given, or not interned */
    bool has_bypass;
};

/* The rules of one level. */
struct coverage {
    struct rule *rules[RULES_MAX_COVERING]; /* most specific first */
    size_t count;
    const struct rule *suppliers[LAYER_OVERRIDE]; /* of the limits, and of the shadow limits */
    uint32_t replaced_types;                      /* a bit for each */
    const struct rule *replaced_by[TYPE_COUNT];   /* set only for those */
};

/* OMISSION_OFF, OMISSION_EXEMPT, or OMISSION_NONE if limits apply to such a check at all. */
enum omission coverage_of_settings(const struct settings *settings, const struct check *check);

void party_init(struct party *party, struct engine *engine, const struct name_keys *keys);

/* Whether a bypass, or a user's rule for a table or namespace, might have a say. */
static inline bool party_is_special(const struct party *party)
{
    const struct name *table = party->names[LEVEL_TABLE];
    const struct name *namespace = party->names[LEVEL_NAMESPACE];
    return party->has_bypass || (table != NULL && name_is_special(table)) ||
           (namespace != NULL && name_is_special(namespace));
}

void coverage_init(struct coverage *coverage, const struct engine *engine,
                   const struct party *party, enum level level);

/* Why a live meter of one of those rules is not in force, whatever the work. */
static inline enum omission coverage_omits(const struct coverage *coverage,
                                           const struct party *party, const struct meter *meter)
{
    const struct rule *rule = meter->rule;
    if (party->has_bypass && (rule->shape.level != LEVEL_USER || rule->shape.is_default))
        return OMISSION_BYPASS;
    if (meter->layer == LAYER_OVERRIDE)
        return OMISSION_NONE;
    if (rule != coverage->suppliers[meter->layer])
        return OMISSION_DISPLACED;
    if (meter->layer == LAYER_LIMITS && (coverage->replaced_types & 1U << meter->type) != 0)
        return OMISSION_REPLACED;
    return OMISSION_NONE;
}

#endif
