/* A rule is a subject's quota as the engine holds it, and a meter is one of its limits. Neither has
 * a balance: those belong to holders. */
#ifndef QUOTA_LEDGER_RULE_H
#define QUOTA_LEDGER_RULE_H

#include "quota/ledger/bucket.h"
#include "quota/model/subject.h"

struct meter {
    /* For concurrency it is a fixed rate whose window never ends, so that time frees no slot. */
    struct rate rate;
    const struct rule *rule;
    /* A limit with `reduce` is two meters that share a watch: itself, and then its reduction. */
    struct watch *watch;
    int64_t queue_ms;
    union bucket_kind kind; /* of its buckets, unless supply_kind says otherwise */
    uint16_t tally;         /* 1 + its place among the tallies, or 0 */
    uint8_t layer;
    uint8_t scope : 1, fair : 3; /* a reduction is divided as its limit is */
};

/* A plan as the subjects of one shape have it: see plan.h. */
struct loan {
    struct rule *rule; /* a copy of the plan's in that shape; NULL while there is no such plan */
    struct version *latest_version;
    bool is_taken; /* a subject of that shape has held the plan */
};

struct rule {
    struct holder *holder; /* NULL in a plan's */
    int64_t override_until_ms;
    size_t deadline_place;  /* of the override's end */
    struct version *ending; /* a default's memory for that end, which cannot be allowed to fail */
    size_t size;            /* as it was allocated */
    union {
        struct loan *loan; /* if has_plan */
        struct plan *plan; /* if is_lent */
    };
    uint32_t reload; /* the last that put it */
    uint16_t weight; /* 0 when unset; read it with rule_weight */

    /* In a cell of the pool, the rest of a rule with one limit is one cache line. */
    char padding[10];
    uint16_t count;
    uint8_t layers; /* a bit for each that has limits */
    uint8_t level, within;
    bool is_default, override_replaces;
    bool has_plan : 1;     /* its subject holds one */
    bool is_lent : 1;      /* it is a plan's */
    struct meter meters[]; /* by layer, type and period */
};

static inline size_t rule_size(size_t meters)
{
    return sizeof(struct rule) + meters * sizeof(struct meter);
}

static inline struct shape rule_shape(const struct rule *rule)
{
    return (struct shape){rule->level, rule->within, rule->is_default};
}

/* Where a limit of this rule is counted. A server's own rule has one bucket in either scope. */
static inline enum bucket_place rule_place(const struct rule *rule, bool is_cluster)
{
    return is_cluster && (rule->level != LEVEL_SERVER || rule->is_default) ? PLACE_SHARED
                                                                           : PLACE_SERVER;
}

/* The rule that this one has from its plan, or NULL. Accepts NULL. */
static inline const struct rule *rule_borrowed(const struct rule *rule)
{
    return rule != NULL && rule->has_plan ? rule->loan->rule : NULL;
}

/* The weight in fair shares that the rule or else its plan gives, or 0. Accepts NULL. */
static inline int rule_weight(const struct rule *rule)
{
    const struct rule *lent = rule_borrowed(rule);
    if (rule != NULL && rule->weight != 0)
        return rule->weight;
    return lent != NULL ? lent->weight : 0;
}

/* This and the next two accept NULL, as a rule with no limits. */
static inline bool rule_has(const struct rule *rule, enum layer layer)
{
    return rule != NULL && (rule->layers & 1U << layer) != 0;
}

/* The layer's meter for the kind's type, period and reduction, or NULL. */
const struct meter *rule_find_meter(const struct rule *rule, enum layer layer,
                                    union bucket_kind kind);

/* Copies a rule into memory of rule_size(rule->count). The copy borrows its watches. */
struct rule *rule_copy(const struct rule *rule, void *memory);

/* A bit for each type that the layer limits or, with `only_blocks`, has a limit of 0 on. */
uint32_t rule_types(const struct rule *rule, enum layer layer, bool only_blocks);

#endif
