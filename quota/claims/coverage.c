#include "quota/claims/coverage.h"

#include <assert.h>

enum omission coverage_of_settings(const struct settings *settings, const struct check *check)
{
    struct text namespace = check->names[LEVEL_NAMESPACE];
    if (settings->enforcement == ENFORCEMENT_OFF)
        return OMISSION_OFF;
    if (namespace.length > 0 && settings_is_exempt(settings, namespace))
        return OMISSION_EXEMPT;
    return OMISSION_NONE;
}

void resolved_names_init(struct resolved_names *resolved, const struct holders *holders,
                         const struct names *names)
{
    resolved->names = names;
#pragma GCC unroll 8
    for (int level = LEVEL_COUNT - 1; level >= 0; level--) {
        struct holder *holder = resolved->holders[level] = holder_find(holders, names, level);
        if (holder != NULL && holder->rule != NULL)
            __builtin_prefetch(holder->rule->meters);
    }
    const struct holder *user = resolved->holders[LEVEL_USER];
    resolved->has_bypass = user != NULL && user->has_bypass;
}

/* The types that the rule's override replaces, unless it has ended. */
static uint32_t types_replaced_by(const struct coverage *coverage, const struct rule *rule)
{
    return rule->override_replaces && rule->override_until_ms > coverage->ended_ms
               ? rule_types(rule, LAYER_OVERRIDE, false)
               : 0;
}

/* Adds the rule of `owner`, if there is such a holder and it has one. */
static void add_cover(struct coverage *coverage, const struct holder *owner, struct holder *holder)
{
    const struct rule *rule = owner != NULL ? owner->rule : NULL;
    if (rule == NULL)
        return;
    coverage->covers[coverage->count++] = (struct cover){rule, holder};
    const struct rule *lent = rule_borrowed(rule);
    if (lent != NULL)
        coverage->covers[coverage->count++] = (struct cover){lent, holder};
    if (coverage->suppliers[LAYER_LIMITS] == NULL)
        coverage->replaced_types |= types_replaced_by(coverage, rule);
    for (int layer = LAYER_LIMITS; layer < LAYER_OVERRIDE; layer++) {
        if (coverage->suppliers[layer] == NULL && (rule_has(rule, layer) || rule_has(lent, layer)))
            coverage->suppliers[layer] = rule;
    }
}

/* Adds the rules that `owner`, a user or their default, has within the check's table or namespace.
 */
static void add_narrow_covers(struct coverage *coverage, const struct holders *holders,
                              const struct resolved_names *resolved, const struct holder *owner)
{
    const struct holder *user = resolved->holders[LEVEL_USER];
    for (int level = LEVEL_TABLE; owner != NULL && level <= LEVEL_NAMESPACE; level++) {
        const struct holder *within = resolved->holders[level];
        if (within != NULL && within->narrow_count > 0)
            add_cover(coverage, holder_find_narrow(holders, owner, within),
                      user != NULL ? holder_find_narrow(holders, user, within) : NULL);
    }
}

void coverage_init(struct coverage *coverage, const struct holders *holders,
                   const struct resolved_names *resolved, enum level level, int64_t ended_ms)
{
    coverage->count = 0;
    coverage->ended_ms = ended_ms;
    coverage->suppliers[LAYER_LIMITS] = coverage->suppliers[LAYER_SHADOW] = NULL;
    coverage->replaced_types = 0;
    /* A level that a check does not name is skipped, but the default for servers covers any check.
     */
    if (resolved->names->texts[level].length == 0 && level != LEVEL_SERVER)
        return;

    struct holder *holder = resolved->holders[level];
    if (level == LEVEL_USER)
        add_narrow_covers(coverage, holders, resolved, holder);
    add_cover(coverage, holder, holder);
    if (level == LEVEL_USER)
        add_narrow_covers(coverage, holders, resolved, holders->defaults[level]);
    add_cover(coverage, holders->defaults[level], holder);
}

/* A user who is blocked stays blocked under their rules for a table or namespace, which displace
 * the user's own, unless one of those sets that type or an override replaces it. */
static bool block_holds(const struct coverage *coverage, const struct meter *meter)
{
    const struct rule *rule = meter->rule;
    if (meter->rate.amount > 0 || rule->is_default || rule->within != rule->level)
        return false;
    uint32_t lifted = 0;
    for (const struct cover *cover = coverage->covers;; cover++) {
        if (meter->layer == LAYER_LIMITS)
            lifted |= types_replaced_by(coverage, cover->rule);
        if (cover->rule == rule)
            return (lifted & 1U << meter->kind.type) == 0;
        lifted |= rule_types(cover->rule, meter->layer, false);
    }
}

/* The rule of the subject that holds a plan's. */
static const struct rule *borrower_of(const struct coverage *coverage, const struct rule *lent)
{
    const struct cover *cover = coverage->covers;
    while (cover[1].rule != lent)
        cover++;
    return cover->rule;
}

const struct holder *cover_owner(const struct coverage *coverage, const struct rule *rule)
{
    return (rule->is_lent ? borrower_of(coverage, rule) : rule)->holder;
}

enum omission coverage_omits(const struct coverage *coverage, const struct resolved_names *resolved,
                             const struct meter *meter)
{
    const struct rule *rule = meter->rule;
    if (resolved->has_bypass && (rule->level != LEVEL_USER || rule->is_default))
        return OMISSION_BYPASS;
    if (meter->layer == LAYER_OVERRIDE)
        return OMISSION_NONE;
    if (rule->is_lent) {
        rule = borrower_of(coverage, rule);
        if (rule->count > 0 &&
            (rule_types(rule, meter->layer, false) & 1U << meter->kind.type) != 0)
            return OMISSION_OWN_LIMIT;
    }
    if (rule != coverage->suppliers[meter->layer])
        return block_holds(coverage, meter) ? OMISSION_NONE : OMISSION_DISPLACED;
    if (meter->layer == LAYER_LIMITS && (coverage->replaced_types & 1U << meter->kind.type) != 0)
        return OMISSION_REPLACED;
    return OMISSION_NONE;
}

const struct rule *coverage_omitted_by(const struct coverage *coverage, const struct meter *meter,
                                       enum omission omission)
{
    if (omission == OMISSION_DISPLACED)
        return coverage->suppliers[meter->layer];
    if (omission == OMISSION_OWN_LIMIT)
        return borrower_of(coverage, meter->rule);
    assert(omission == OMISSION_REPLACED);
    const struct cover *cover = coverage->covers;
    while ((types_replaced_by(coverage, cover->rule) & 1U << meter->kind.type) == 0)
        cover++;
    return cover->rule;
}
