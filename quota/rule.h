/* The cache: a rule for each subject that has a quota. */
#ifndef QUOTA_RULE_H
#define QUOTA_RULE_H

#include "quota/meter.h"
#include "quota/name.h"

/* The user level has the most subjects. */
#define RULES_MAX_COVERING 6
#define RULES_PER_PREFETCH 16

struct rule {
    struct entry entry;
    struct meter *meters;
    struct shape shape;
    uint8_t layers; /* a bit for each that has limits */
    bool override_replaces;
    uint32_t reload; /* the last that put it */
    int64_t override_until_ms;
    struct name *name;   /* NULL for a default */
    struct name *within; /* the table or namespace of a user's narrower rule */
};

struct rules {
    struct table all;
    struct pool cells, meters;
    struct rule *defaults[LEVEL_COUNT];
    uint32_t reload; /* how many full reloads have begun */
    size_t stale;    /* rules that the latest has not put */
};

/* Every bucket must have gone. */
void rules_destroy(struct engine *engine);

enum quota_status rule_put(struct engine *engine, const struct subject *subject,
                           const struct document *document, struct quota_error *err);

/* Makes every rule stale until it is put again. */
void rules_begin_reload(struct rules *rules);

/* Starts to load what putting these subjects' rules will look at, for up to RULES_PER_PREFETCH. */
void rules_prefetch(struct engine *engine, const struct subject *subjects, size_t count);

/* Goes on from *slot, removing the stale rules. True at the end. */
bool rules_remove_stale(struct engine *engine, size_t *slot, size_t steps);

/* The common case in one step: the meters of the level's supplier, or NULL if there is none, when
 * nothing but `limits` of a name or a default could apply. False if it is not that simple. */
static inline bool rules_plainly_supply(const struct rules *rules, const struct name *name,
                                        enum level level, struct meter **meters)
{
    const struct rule *fallback = rules->defaults[level];
    *meters = name != NULL && name->meters != NULL ? name->meters
              : fallback                           ? fallback->meters
                                                   : NULL;
    return (name == NULL || !name->has_other_layers) &&
           (fallback == NULL || fallback->layers == 1U << LAYER_LIMITS);
}

/* A level that a check does not name is skipped, but the default for servers covers any check. */
static inline bool rules_may_cover(const struct rules *rules, const struct name_keys *keys,
                                   enum level level)
{
    return keys->texts[level].length > 0 ||
           (level == LEVEL_SERVER && rules->defaults[level] != NULL);
}

struct rule *rule_find(struct engine *engine, const struct subject *subject);

/* The rules of one level that cover a check with these names, most specific first. */
size_t rules_covering(const struct rules *rules, struct name *const names[LEVEL_COUNT],
                      enum level level, struct rule *out[RULES_MAX_COVERING]);

void rule_subject(const struct rule *rule, struct subject *out);
bool rule_is_for(const struct rule *rule, const struct subject *subject);

static inline bool rule_has(const struct rule *rule, enum layer layer, int64_t now_ns)
{
    return (rule->layers & 1U << layer) != 0 &&
           (layer != LAYER_OVERRIDE || now_ns / NS_PER_MS < rule->override_until_ms);
}

#endif
