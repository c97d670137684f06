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
    uint16_t rank;          /* the least wins a tie for the limit that an answer quotes */
    uint8_t layer;
    uint8_t scope : 1, fair : 3; /* a reduction is divided as its limit is */
};

struct rule {
    struct holder *holder;
    int64_t override_until_ms;
    size_t deadline_place;  /* of the override's end */
    struct version *ending; /* a default's memory for that end, which cannot be allowed to fail */
    size_t size;            /* as it was allocated */
    uint32_t reload;        /* the last that put it */
    uint16_t weight;        /* 0 when unset; read it with rule_weight */

    /* In a cell of the pool, the rest of a rule with one limit is one cache line. */
    char padding[18];
    uint16_t count;
    uint8_t layers; /* a bit for each that has limits */
    uint8_t level, within;
    bool is_default, override_replaces;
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

/* The weight in fair shares that the rule gives, or 0 if it gives none. Accepts NULL. */
static inline int rule_weight(const struct rule *rule)
{
    return rule != NULL ? rule->weight : 0;
}

/* This and the next two accept NULL, as a rule with no limits. */
static inline bool rule_has(const struct rule *rule, enum layer layer)
{
    return rule != NULL && (rule->layers & 1U << layer) != 0;
}

/* The layer's meter for the kind's type, period and reduction, or NULL. */
const struct meter *rule_find_meter(const struct rule *rule, enum layer layer,
                                    union bucket_kind kind);

/* A bit for each type that the layer limits or, with `only_blocks`, has a limit of 0 on. */
uint32_t rule_types(const struct rule *rule, enum layer layer, bool only_blocks);

#endif
