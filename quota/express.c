#include "quota/express.h"

#include "quota/state.h"
#include "quota/verdict.h"

/* The charges of one check, held back until every limit is known to have room. */
struct bill {
    const struct name_keys *keys;
    const struct work *work;
    const struct shortcut *tightest;
    wide tightest_balance;
    size_t count;
    struct {
        struct shortcut *shortcut;
        wide balance_at_zero;
    } charges[LEVEL_COUNT * SHORTCUTS_PER_SET];
};

void express_plan(const struct shortcuts *shortcuts, const struct name_keys *keys,
                  struct express_route *route)
{
#pragma GCC unroll 8
    for (int level = 0; level < LEVEL_COUNT; level++) {
        struct shortcut_probe probe = {0};
        if (keys->texts[level].length > 0)
            probe = shortcuts_probe(shortcuts, keys, level);
        route->probes[level] = probe;
        while (probe.matches != 0)
            __builtin_prefetch(shortcut_next(&probe));
    }
}

static bool has_no_limits(const struct engine *engine, const struct name_keys *keys,
                          enum level level)
{
    const struct name *name = name_find(&engine->names, keys, level);
    struct meter *meters;
    return rules_plainly_supply(&engine->rules, name, level, &meters) && meters == NULL &&
           (name == NULL || !name_is_special(name));
}

static size_t limits_that_apply(const struct shortcut *shortcut, const struct work *work)
{
    return shortcut->both_limits + shortcut->read_limits * type_applies(TYPE_READ_NUMBER, work) +
           shortcut->write_limits * type_applies(TYPE_WRITE_NUMBER, work);
}

static int rank_of(const struct shortcut *shortcut)
{
    return verdict_rank(shortcut->level, shortcut->type, shortcut->period, LAYER_LIMITS);
}

/* Levels are added from the last to the first, so the only limit of one wins any tie. */
static bool is_tightest(const struct bill *bill, const struct shortcut *shortcut,
                        const struct rate *rate, wide balance, bool is_only_limit)
{
    if (bill->tightest == NULL)
        return true;
    struct rate best = shortcut_rate(bill->tightest);
    int order = rate_compare_shares(rate, balance, &best, bill->tightest_balance);
    return order < 0 ||
           (order == 0 && (is_only_limit || rank_of(shortcut) < rank_of(bill->tightest)));
}

/* The commonest quota is one smooth limit on requests. */
static bool has_simple_rule(const struct shortcut *shortcut)
{
    return shortcut->type == TYPE_REQUEST_NUMBER && shortcut->window == WINDOW_SMOOTH &&
           shortcut->both_limits == 1 && shortcut->read_limits == 0 && shortcut->write_limits == 0;
}

/* False if it would go into debt, which only the long way allows. `is_simple` is a constant, so
 * that such rules get code of their own. */
static bool add_limit(struct bill *bill, struct shortcut *shortcut, int64_t now_ns, bool is_simple)
{
    struct rate rate = shortcut_rate(shortcut);
    if (is_simple)
        rate.window = WINDOW_SMOOTH;
    wide balance = rate_refill(&rate, shortcut->balance_at_zero, 0, now_ns);
    int64_t cost = type_cost(is_simple ? TYPE_REQUEST_NUMBER : shortcut->type, bill->work);
    balance -= rate_scale(&rate, cost);
    if (balance < 0)
        return false;
    if (cost > 0) {
        bill->charges[bill->count].shortcut = shortcut;
        bill->charges[bill->count++].balance_at_zero = balance - rate_gain(&rate, 0, now_ns);
    }
    if (is_tightest(bill, shortcut, &rate, balance, is_simple)) {
        bill->tightest = shortcut;
        bill->tightest_balance = balance;
    }
    return true;
}

/* False unless each of the level's limits on this work has a shortcut, and room. */
static bool add_level(struct bill *bill, const struct engine *engine, enum level level,
                      struct shortcut_probe probe, const struct name *server)
{
    const struct shortcut *any = NULL;
    size_t found = 0;
    while (probe.matches != 0) {
        struct shortcut *shortcut = shortcut_next(&probe);
        if (!shortcut_is_for(&engine->shortcuts, shortcut, bill->keys, level, server))
            continue;
        if (has_simple_rule(shortcut))
            return add_limit(bill, shortcut, engine->now_ns, true);
        any = shortcut;
        if (!type_applies(shortcut->type, bill->work))
            continue;
        if (!add_limit(bill, shortcut, engine->now_ns, false))
            return false;
        found++;
    }
    return any != NULL ? found == limits_that_apply(any, bill->work)
                       : has_no_limits(engine, bill->keys, level);
}

static struct quote quote_of(const struct shortcut *shortcut, wide balance)
{
    struct rate rate = shortcut_rate(shortcut);
    return (struct quote){
        .present = true,
        .shape = {shortcut->level, shortcut->level, shortcut->is_default},
        .type = shortcut->type,
        .period = rate.period,
        .amount = rate.amount,
        .remaining = rate_tokens(&rate, balance),
    };
}

bool express_admit(struct engine *engine, const struct name_keys *keys,
                   const struct express_route *route, struct decision *decision)
{
    const struct name *server = name_find(&engine->names, keys, LEVEL_SERVER);
    if (server == NULL && keys->texts[LEVEL_SERVER].length > 0)
        return false;

    struct bill bill;
    bill.keys = keys;
    bill.work = &decision->work;
    bill.tightest = NULL;
    bill.tightest_balance = 0;
    bill.count = 0;
    /* Users are the most numerous, so theirs come last, having had the longest to load. */
#pragma GCC unroll 8
    for (int level = LEVEL_COUNT - 1; level >= 0; level--) {
        if (!rules_may_cover(&engine->rules, keys, level))
            continue;
        struct shortcut_probe probe = keys->texts[level].length > 0
                                          ? route->probes[level]
                                          : shortcuts_probe(&engine->shortcuts, keys, level);
        if (!add_level(&bill, engine, level, probe, level == LEVEL_SERVER ? NULL : server))
            return false;
    }

    for (size_t i = 0; i < bill.count; i++) {
        bill.charges[i].shortcut->balance_at_zero = bill.charges[i].balance_at_zero;
        bill.charges[i].shortcut->is_ahead = true;
    }
    if (bill.tightest != NULL)
        decision->limit = quote_of(bill.tightest, bill.tightest_balance);
    return true;
}

/* Counts a rule's limits by side. False if one of them takes more than a rate to judge. */
static bool count_plain_limits(const struct rule *rule, unsigned limits[SIDE_COUNT])
{
    for (const struct meter *meter = rule->meters; meter != NULL; meter = meter->next) {
        const struct type_info *type = &type_table[meter->type];
        if (meter->scope != SCOPE_MACHINE || meter->reduction != NULL || meter->rate.amount == 0 ||
            type->unit == UNIT_SLOTS || type->mark != MARK_NONE ||
            ++limits[type->side] > SHORTCUT_MAX_LIMITS)
            return false;
    }
    return true;
}

void express_open_shortcuts(struct engine *engine, const struct name_keys *keys)
{
    const struct claims *claims = &engine->enforced;
    for (size_t i = 0; claims->are_plain && i < claims->count; i++) {
        struct bucket *bucket = claims->items[i].bucket;
        unsigned limits[SIDE_COUNT] = {0};
        if (bucket != NULL && bucket->shortcut == 0 && !bucket->is_overflow &&
            count_plain_limits(bucket->meter->rule, limits))
            shortcut_open(&engine->shortcuts, bucket, keys, limits);
    }
}
