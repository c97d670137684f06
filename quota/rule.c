#include "quota/rule.h"

#include <assert.h>

#include "quota/state.h"

static uint64_t mix_hashes(enum level level, uint64_t name, uint64_t within)
{
    return table_mix(table_mix(level + 1, name), within);
}

static uint64_t hash_of(enum level level, const struct name *name, const struct name *within)
{
    return mix_hashes(level, name ? name->entry.hash : 0,
                      within ? within->entry.hash + within->level : 0);
}

static struct rule *find(const struct rules *rules, enum level level, const struct name *name,
                         const struct name *within)
{
    for (struct entry *at = *table_chain(&rules->all, hash_of(level, name, within)); at;
         at = at->next) {
        struct rule *rule = (struct rule *)at;
        if (rule->name == name && rule->within == within && rule->shape.level == level)
            return rule;
    }
    return NULL;
}

static size_t add_narrower(const struct rules *rules, const struct name *user,
                           struct name *const names[LEVEL_COUNT], struct rule **out)
{
    size_t count = 0;
    for (int level = LEVEL_TABLE; level <= LEVEL_NAMESPACE; level++) {
        if (names[level] != NULL && names[level]->pair_rules > 0) {
            out[count] = find(rules, LEVEL_USER, user, names[level]);
            count += out[count] != NULL;
        }
    }
    return count;
}

size_t rules_covering(const struct rules *rules, struct name *const names[LEVEL_COUNT],
                      enum level level, struct rule *out[RULES_MAX_COVERING])
{
    const struct name *name = names[level];
    size_t count = 0;

    if (name != NULL) {
        if (level == LEVEL_USER && name->pair_rules > 0)
            count += add_narrower(rules, name, names, out);
        if (name->meters != NULL)
            out[count++] = name->meters->rule;
    }
    if (level == LEVEL_USER)
        count += add_narrower(rules, NULL, names, out + count);
    if (rules->defaults[level] != NULL)
        out[count++] = rules->defaults[level];
    return count;
}

static bool is_narrower(struct shape shape)
{
    return shape.within != shape.level;
}

static void keys_of(struct engine *engine, const struct subject *subject,
                    struct text texts[LEVEL_COUNT], struct name_keys *keys)
{
    memset(texts, 0, LEVEL_COUNT * sizeof *texts);
    if (!subject->shape.is_default)
        name_place(texts, subject->shape.level, subject->name);
    if (is_narrower(subject->shape))
        name_place(texts, subject->shape.within, subject->within);
    name_keys_init(keys, &engine->names, texts);
}

struct rule *rule_find(struct engine *engine, const struct subject *subject)
{
    struct shape shape = subject->shape;
    struct text texts[LEVEL_COUNT];
    struct name_keys keys;
    keys_of(engine, subject, texts, &keys);

    struct name *name = name_find(&engine->names, &keys, shape.level);
    struct name *within =
        is_narrower(shape) ? name_find(&engine->names, &keys, shape.within) : NULL;
    if ((name == NULL && !shape.is_default) || (within == NULL && is_narrower(shape)))
        return NULL;
    return find(&engine->rules, shape.level, name, within);
}

/* A narrower rule is taken for its user's own, which costs only a useless load. */
void rules_prefetch(struct engine *engine, const struct subject *subjects, size_t count)
{
    struct entry *const *name_slots[RULES_PER_PREFETCH];
    assert(count <= RULES_PER_PREFETCH);
    for (size_t i = 0; i < count; i++) {
        enum level level = subjects[i].shape.level;
        struct text texts[LEVEL_COUNT];
        struct name_keys keys;
        keys_of(engine, &subjects[i], texts, &keys);
        name_slots[i] = table_chain(&engine->names.by_level[level], keys.hashes[level]);
        __builtin_prefetch(name_slots[i]);
        __builtin_prefetch(
            table_chain(&engine->rules.all, mix_hashes(level, keys.hashes[level], 0)));
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(*name_slots[i]);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(*name_slots[i] != NULL ? (*name_slots[i])->next : NULL);
}

/* Sets or clears the links by which checks find the rule. */
static void publish(struct rules *rules, struct rule *rule, bool present)
{
    if (rule->within != NULL) {
        rule->within->pair_rules += present ? 1 : -1;
        if (rule->name != NULL)
            rule->name->pair_rules += present ? 1 : -1;
    } else if (rule->name == NULL) {
        rules->defaults[rule->shape.level] = present ? rule : NULL;
    }
}

static void copy_to_name(const struct rule *rule, bool bypass)
{
    if (rule->name == NULL || rule->within != NULL)
        return;
    rule->name->meters = rule->meters;
    rule->name->has_bypass = bypass;
    rule->name->has_other_layers = (rule->layers & ~(1U << LAYER_LIMITS)) != 0;
}

static struct rule *create(struct engine *engine, const struct subject *subject)
{
    struct shape shape = subject->shape;
    struct text texts[LEVEL_COUNT];
    struct name_keys keys;
    keys_of(engine, subject, texts, &keys);

    struct name *name = shape.is_default ? NULL : name_acquire(&engine->names, &keys, shape.level);
    struct name *within =
        is_narrower(shape) ? name_acquire(&engine->names, &keys, shape.within) : NULL;
    struct rule *rule = pool_take(&engine->rules.cells);
    if (rule == NULL || (name == NULL && !shape.is_default) ||
        (within == NULL && is_narrower(shape))) {
        name_release(&engine->names, name);
        name_release(&engine->names, within);
        if (rule != NULL)
            pool_return(&engine->rules.cells, rule);
        return NULL;
    }
    *rule = (struct rule){
        .shape = shape, .name = name, .within = within, .reload = engine->rules.reload};
    table_insert(&engine->rules.all, &rule->entry, hash_of(shape.level, name, within));
    publish(&engine->rules, rule, true);
    return rule;
}

static void retire_all(struct engine *engine, struct meter *meter)
{
    for (struct meter *next; meter != NULL; meter = next) {
        next = meter->next;
        meter_retire(engine, meter);
    }
}

static void remove_rule(struct engine *engine, struct rule *rule)
{
    engine->rules.stale -= rule->reload != engine->rules.reload;
    retire_all(engine, rule->meters);
    rule->meters = NULL;
    rule->layers = 0;
    copy_to_name(rule, false);
    publish(&engine->rules, rule, false);
    table_remove(&engine->rules.all, &rule->entry);
    name_release(&engine->names, rule->name);
    name_release(&engine->names, rule->within);
    pool_return(&engine->rules.cells, rule);
    shortcuts_outdate(&engine->shortcuts, engine->rules.all.count);
}

void rules_begin_reload(struct rules *rules)
{
    rules->reload++;
    rules->stale = rules->all.count;
}

bool rules_remove_stale(struct engine *engine, size_t *slot, size_t steps)
{
    struct table *all = &engine->rules.all;
    for (; steps > 0 && engine->rules.stale > 0 && *slot < all->slots; steps--, ++*slot) {
        for (struct entry *at = *table_slot(all, *slot), *next; at != NULL; at = next) {
            next = at->next;
            if (((struct rule *)at)->reload != engine->rules.reload)
                remove_rule(engine, (struct rule *)at);
        }
    }
    return engine->rules.stale == 0 || *slot == all->slots;
}

void rules_destroy(struct engine *engine)
{
    size_t slot = 0;
    rules_begin_reload(&engine->rules);
    (void)rules_remove_stale(engine, &slot, SIZE_MAX);
    table_destroy(&engine->rules.all, NULL);
    pool_destroy(&engine->rules.cells);
    pool_destroy(&engine->rules.meters);
}

/* The link to the rule's meter whose buckets `added` inherits, or NULL. */
static struct meter **find_predecessor(struct rule *rule, const struct meter *added, int64_t now_ns)
{
    for (struct meter **at = &rule->meters; *at != NULL; at = &(*at)->next) {
        const struct meter *meter = *at;
        if (meter->layer == added->layer && meter->type == added->type &&
            meter->rate.period == added->rate.period && meter->scope == added->scope)
            return meter_is_live(meter, now_ns) ? at : NULL;
    }
    return NULL;
}

/* Takes all the memory that the change needs, and changes nothing that a check can see. */
static bool prepare_meters(struct engine *engine, struct rule *rule,
                           const struct document *document, struct meter **added)
{
    for (size_t i = 0; i < document->count; i++, added = &(*added)->next) {
        *added = meter_create(engine, rule, &document->limits[i]);
        if (*added == NULL)
            return false;
        struct meter **predecessor = find_predecessor(rule, *added, engine->now_ns);
        if (predecessor != NULL && !meter_reserve_edit(*predecessor))
            return false;
    }
    return true;
}

static void replace_meters(struct engine *engine, struct rule *rule, struct meter *added)
{
    uint8_t layers = 0;
    for (struct meter **at = &added; *at != NULL; at = &(*at)->next) {
        struct meter **predecessor = find_predecessor(rule, *at, engine->now_ns);
        if (predecessor != NULL) {
            struct meter *kept = *predecessor;
            struct meter *edited = *at;
            *predecessor = kept->next;
            kept->next = edited->next;
            *at = kept;
            meter_edit(engine, kept, edited);
        }
        layers |= 1U << (*at)->layer;
    }
    retire_all(engine, rule->meters);
    rule->meters = added;
    rule->layers = layers;
}

enum quota_status rule_put(struct engine *engine, const struct subject *subject,
                           const struct document *document, struct quota_error *err)
{
    struct rule *existing = rule_find(engine, subject);
    if (document_is_empty(document)) {
        if (existing != NULL)
            remove_rule(engine, existing);
        return QUOTA_OK;
    }

    struct rule *rule = existing != NULL ? existing : create(engine, subject);
    struct meter *added = NULL;
    if (rule == NULL || !prepare_meters(engine, rule, document, &added)) {
        retire_all(engine, added);
        if (rule != existing)
            remove_rule(engine, rule);
        return quota_fail(err, QUOTA_NOMEM, "no memory for the quota of %s", document->path);
    }
    replace_meters(engine, rule, added);
    copy_to_name(rule, document->bypass);
    rule->override_replaces = document->override_replaces;
    rule->override_until_ms = document->override_until_ms;
    engine->rules.stale -= rule->reload != engine->rules.reload;
    rule->reload = engine->rules.reload;
    shortcuts_outdate(&engine->shortcuts, engine->rules.all.count);
    return QUOTA_OK;
}

static const char *name_of(const struct rule *rule)
{
    return rule->name != NULL ? rule->name->text : "*";
}

static const char *within_of(const struct rule *rule)
{
    return rule->within != NULL ? rule->within->text : "";
}

void rule_subject(const struct rule *rule, struct subject *out)
{
    out->shape = rule->shape;
    text_copy(out->name, text_of(name_of(rule)));
    text_copy(out->within, text_of(within_of(rule)));
}

bool rule_is_for(const struct rule *rule, const struct subject *subject)
{
    return rule->shape.level == subject->shape.level &&
           rule->shape.within == subject->shape.within &&
           strcmp(name_of(rule), subject->name) == 0 &&
           strcmp(within_of(rule), subject->within) == 0;
}
