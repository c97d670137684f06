/* The model's accounts: which buckets each holder has, and what a change of rules does to them. */
#include "tests/unit/quota/model.h"

#include "tests/support/test.h"

enum { OWN, DEFAULT };

/* The two rules that a holder's limits come from. */
struct sources {
    const struct model_rule *rules[2];
};

bool model_same_holder(struct model_holder a, struct model_holder b)
{
    return a.level == b.level && a.within == b.within && a.name == b.name &&
           a.within_name == b.within_name;
}

static struct sources sources_of(const struct model *model, struct model_holder holder)
{
    static const struct model_rule none;
    struct sources sources = {{&none, &none}};
    struct model_holder anyone = holder;
    anyone.name = MODEL_SHARED;
    for (const struct model_rule *rule = model->rules; rule < model->rules + MODEL_RULES; rule++) {
        if (model_same_holder(rule->holder, anyone))
            sources.rules[DEFAULT] = rule;
        else if (rule->count > 0 && model_same_holder(rule->holder, holder))
            sources.rules[OWN] = rule;
    }
    return sources;
}

static const struct limit *find_limit(const struct model_rule *rule, enum layer layer,
                                      enum type type, enum period period)
{
    for (const struct model_limit *at = rule->limits; at < rule->limits + rule->count; at++) {
        if (at->limit.layer == layer && at->limit.type == type && at->limit.period == period)
            return &at->limit;
    }
    return NULL;
}

static int supplier_of(const struct sources *sources, enum layer layer)
{
    for (size_t i = 0; i < sources->rules[OWN]->count; i++) {
        if (sources->rules[OWN]->limits[i].limit.layer == layer)
            return OWN;
    }
    return DEFAULT;
}

static enum model_role role_of(const struct sources *sources, int source, const struct limit *limit,
                               bool is_reduction)
{
    const struct model_rule *own = sources->rules[OWN];
    if (limit->layer != LAYER_OVERRIDE)
        return limit->layer == LAYER_SHADOW ? MODEL_SHADOW : MODEL_MAIN;
    if (source == OWN)
        return own->replaces ? MODEL_MAIN : MODEL_OWN_OVERRIDE;
    const struct limit *rival = find_limit(own, LAYER_OVERRIDE, limit->type, limit->period);
    bool is_outranked =
        supplier_of(sources, LAYER_LIMITS) == OWN ||
        (own->replaces && rival != NULL && (!is_reduction || rival->reduce.signal != NULL));
    return sources->rules[DEFAULT]->replaces && !is_outranked ? MODEL_MAIN : MODEL_DEFAULT_OVERRIDE;
}

static bool is_had(const struct sources *sources, int source, const struct limit *limit)
{
    return limit->layer == LAYER_OVERRIDE || supplier_of(sources, limit->layer) == source;
}

static struct model_account *find(struct model_account *accounts, size_t count,
                                  const struct model_account *key)
{
    for (struct model_account *at = accounts; at < accounts + count; at++) {
        if (model_same_holder(at->holder, key->holder) && at->role == key->role &&
            at->is_reduction == key->is_reduction && at->limit.type == key->limit.type &&
            at->limit.period == key->limit.period)
            return at;
    }
    return NULL;
}

static struct model_account *pool_of(struct model *model, const struct model_account *account)
{
    struct model_account key = *account;
    key.holder.name = MODEL_SHARED;
    return find(model->accounts, model->account_count, &key);
}

static bool is_used(const struct model_account *account)
{
    for (int server = 0; server <= MODEL_SHARED; server++) {
        if (model_total(&account->buckets[server]) > 0)
            return true;
    }
    return false;
}

/* Lists an empty account for each limit of the holder. Overrides come later, and so win. */
static void open_accounts(struct model *model, struct model_holder holder)
{
    struct sources sources = sources_of(model, holder);
    for (int turn = 0; turn < 4; turn++) {
        int source = turn % 2;
        const struct model_rule *rule = sources.rules[source];
        for (const struct model_limit *at = rule->limits; at < rule->limits + rule->count; at++) {
            bool is_override = at->limit.layer == LAYER_OVERRIDE;
            if (is_override != (turn >= 2) || !is_had(&sources, source, &at->limit))
                continue;
            for (int is_reduction = 0; is_reduction < 2; is_reduction++) {
                struct model_account wanted = {
                    .holder = holder,
                    .role = role_of(&sources, source, &at->limit, is_reduction),
                    .is_reduction = is_reduction,
                    .limit = is_reduction ? model_reduction(&at->limit) : at->limit,
                    .rule = rule,
                    .is_by_default = source == DEFAULT};
                wanted.serves_override[source] = is_override;
                wanted.is_pooled = holder.level == LEVEL_SERVER && holder.name != MODEL_SHARED &&
                                   source == DEFAULT && at->limit.scope == SCOPE_CLUSTER;
                struct model_account *place = find(model->accounts, model->account_count, &wanted);
                assert_true(model->account_count < MODEL_ACCOUNTS);
                if (!is_reduction || at->limit.reduce.signal != NULL)
                    *(place != NULL ? place : &model->accounts[model->account_count++]) = wanted;
            }
        }
    }
}

/* Whether a block or a replacing override keeps an account that has no limit. */
static bool is_kept(const struct model *model, const struct model_account *account)
{
    struct sources sources = sources_of(model, account->holder);
    for (int source = OWN; source <= DEFAULT; source++) {
        for (size_t i = 0; i < sources.rules[source]->count; i++) {
            const struct limit *limit = &sources.rules[source]->limits[i].limit;
            if (limit->type != account->limit.type || !is_had(&sources, source, limit) ||
                (limit->layer == LAYER_SHADOW) != (account->role == MODEL_SHADOW))
                continue;
            if (limit->amount == 0 ||
                (limit->layer == LAYER_OVERRIDE && account->role == MODEL_MAIN &&
                 role_of(&sources, source, limit, false) == MODEL_MAIN))
                return true;
        }
    }
    return model->is_changing;
}

static bool has_moved_to_main(struct model *model, const struct model_account *old)
{
    struct model_account key = *old;
    key.role = MODEL_MAIN;
    const struct model_account *heir = find(model->accounts, model->account_count, &key);
    int source = old->role == MODEL_OWN_OVERRIDE ? OWN : DEFAULT;
    return old->role >= MODEL_OWN_OVERRIDE && heir != NULL && heir->serves_override[source];
}

/* Gives an account the use of an earlier one, under its own limit and scope. */
static void carry(struct model *model, const struct model_account *from, struct model_account *to)
{
    struct model_bucket *buckets = to->buckets;
    memcpy(buckets, from->buckets, sizeof to->buckets);
    for (int server = 0; server <= MODEL_SHARED; server++) {
        bool had_excess = buckets[server].total > buckets[server].used;
        __int128 used = buckets[server].used;
        model_edit(&from->limit, &to->limit, &buckets[server]);
        model->sights[MODEL_SAW_EXCESS] += buckets[server].used < used;
        model->sights[MODEL_SAW_EXCESS_COUNTED] += had_excess && buckets[server].used > used;
    }
    if (to->holder.level == LEVEL_SERVER || from->limit.scope == to->limit.scope)
        return;

    model->sights[to->limit.scope == SCOPE_CLUSTER ? MODEL_SAW_MERGE : MODEL_SAW_SPLIT] +=
        is_used(to);
    if (to->limit.scope == SCOPE_CLUSTER)
        model_merge(&to->limit, &buckets[MODEL_SHARED], buckets, MODEL_SHARED);
    for (int server = 0; server < MODEL_SHARED; server++)
        buckets[server] =
            to->limit.scope == SCOPE_MACHINE ? buckets[MODEL_SHARED] : (struct model_bucket){0};
}

/* An override that has changed its role brings its use along. */
static void follow_override(struct model *model, struct model_account *before, size_t count,
                            struct model_account *account)
{
    int source = account->serves_override[DEFAULT] ? DEFAULT : OWN;
    struct model_account moved = *account;
    if (!account->serves_override[source] || account->limit.type == TYPE_CONCURRENCY)
        return;
    moved.role = account->role != MODEL_MAIN ? MODEL_MAIN
                 : source == OWN             ? MODEL_OWN_OVERRIDE
                                             : MODEL_DEFAULT_OVERRIDE;
    const struct model_account *from = find(before, count, &moved);
    if (from == NULL || (from->role == MODEL_MAIN && !from->serves_override[source]))
        return;

    carry(model, from, &moved);
    for (int server = 0; server <= MODEL_SHARED; server++) {
        if (model_total(&account->buckets[server]) < model_total(&moved.buckets[server])) {
            account->buckets[server] = moved.buckets[server];
            model->sights[MODEL_SAW_ROLE_CHANGE]++;
        }
    }
}

/* Servers that join the bucket of all servers add their use to it. Those that leave it copy it. */
static void follow_pool(struct model *model, struct model_account *before, size_t count,
                        struct model_account *pool)
{
    const struct model_account *old_pool = find(before, count, pool);
    struct model_bucket joining[MODEL_SHARED];
    size_t joined = 0;

    for (int server = 0; server < MODEL_SHARED; server++) {
        struct model_account key = *pool;
        key.holder.name = server;
        const struct model_account *was = find(before, count, &key);
        struct model_account *is = find(model->accounts, model->account_count, &key);
        if (is == NULL)
            continue;
        if (is->is_pooled && (was == NULL || !was->is_pooled)) {
            joining[joined++] = is->buckets[MODEL_SHARED];
            is->buckets[MODEL_SHARED] = (struct model_bucket){0};
        } else if (!is->is_pooled && was != NULL && was->is_pooled) {
            carry(model, old_pool, is);
        }
    }
    if (joined > 0)
        model_merge(&pool->limit, &pool->buckets[MODEL_SHARED], joining, joined);
}

void model_follow_rules(struct model *model)
{
    static struct model_account before[MODEL_ACCOUNTS];
    size_t count = model->account_count;
    memcpy(before, model->accounts, count * sizeof *before);

    model->account_count = 0;
    for (const struct model_rule *rule = model->rules; rule < model->rules + MODEL_RULES; rule++) {
        struct model_holder holder = rule->holder;
        for (holder.name = 0; rule->count > 0 && holder.name <= MODEL_SHARED; holder.name++) {
            if (holder.level == LEVEL_SERVER || (holder.name != 0 && holder.name != MODEL_SHARED))
                open_accounts(model, holder);
        }
    }
    for (const struct model_account *old = before; old < before + count; old++) {
        if (find(model->accounts, model->account_count, old) != NULL)
            continue;
        bool stays = is_kept(model, old) && !has_moved_to_main(model, old);
        model->sights[stays ? MODEL_SAW_KEPT : MODEL_SAW_FORGOTTEN] += is_used(old);
        if (!stays)
            continue;
        assert_true(model->account_count < MODEL_ACCOUNTS);
        struct model_account *kept = &model->accounts[model->account_count++];
        *kept = *old;
        kept->rule = NULL;
        kept->limit.amount = kept->limit.burst = 0;
        kept->serves_override[OWN] = kept->serves_override[DEFAULT] = false;
    }

    struct model_account *end = model->accounts + model->account_count;
    for (struct model_account *account = model->accounts; account < end; account++) {
        const struct model_account *old = find(before, count, account);
        account->id = old != NULL ? old->id : ++model->events;
        if (old != NULL)
            carry(model, old, account);
        if (old != NULL && old->rule != NULL && account->rule != NULL && is_used(old)) {
            model->sights[MODEL_SAW_NEW_SUPPLIER] += old->rule != account->rule;
            model->sights[MODEL_SAW_REPLACEMENT] += old->limit.layer != account->limit.layer;
        }
        follow_override(model, before, count, account);
    }
    for (struct model_account *account = model->accounts; account < end; account++) {
        if (account->holder.name == MODEL_SHARED)
            follow_pool(model, before, count, account);
    }
}

struct model_account *model_account_for(struct model *model, const struct model_rule *rule,
                                        const struct limit *limit, bool is_reduction, int name)
{
    struct model_account key = {
        .holder = rule->holder, .is_reduction = is_reduction, .limit = *limit};
    key.holder.name = name;
    struct sources sources = sources_of(model, key.holder);
    key.role =
        role_of(&sources, rule->holder.name == MODEL_SHARED ? DEFAULT : OWN, limit, is_reduction);
    struct model_account *account = find(model->accounts, model->account_count, &key);
    assert_non_null(account);
    return account;
}

struct model_account *model_account_by_id(struct model *model, int64_t id)
{
    for (size_t i = 0; i < model->account_count; i++) {
        if (model->accounts[i].id == id)
            return &model->accounts[i];
    }
    return NULL;
}

struct model_bucket *model_bucket_for(struct model *model, struct model_account *account,
                                      int server)
{
    struct model_account *pool = account->is_pooled ? pool_of(model, account) : NULL;
    if (account->holder.level == LEVEL_SERVER || account->limit.scope == SCOPE_CLUSTER)
        server = MODEL_SHARED;
    return &(pool != NULL ? pool : account)->buckets[server];
}

static bool is_reset_by(struct model_holder subject, const struct model_account *account)
{
    struct model_holder holder = account->holder;
    struct model_holder anyone = holder;
    anyone.name = MODEL_SHARED;
    if (subject.name == MODEL_SHARED)
        return account->is_by_default && model_same_holder(anyone, subject);
    if (holder.level != subject.level || holder.name != subject.name)
        return false;
    if (subject.within == subject.level || model_same_holder(holder, subject))
        return true;
    /* A narrow subject also covers what its checks draw on under defaults. */
    int namespace = subject.within == LEVEL_TABLE ? 1 : subject.within_name;
    return account->is_by_default && holder.within != subject.within &&
           (holder.within == LEVEL_USER ||
            namespace == (holder.within == LEVEL_TABLE ? 1 : holder.within_name));
}

static void void_refunds(struct model *model, const struct model_account *account)
{
    for (struct model_ticket *at = model->tickets; at < model->tickets + MODEL_TICKETS; at++) {
        for (size_t i = 0; i < at->charge_count; i++) {
            if (model_account_by_id(model, at->charges[i].account_id) == account) {
                at->charges[i].was_reset = true;
                at->charges[i].paid_in_window = 0;
            }
        }
    }
}

void model_reset(struct model *model, const char *path)
{
    struct model_holder subject = model_holder_of(path);
    for (size_t i = 0; i < model->account_count; i++) {
        struct model_account *account = &model->accounts[i];
        if (!is_reset_by(subject, account))
            continue;
        model->sights[MODEL_SAW_RESET] += is_used(account);
        void_refunds(model, account);
        for (int server = 0; server <= MODEL_SHARED; server++)
            account->buckets[server].used = account->buckets[server].total = 0;
    }
    if (subject.level != LEVEL_USER || subject.name == MODEL_SHARED)
        return;
    for (int table = 0; table <= MODEL_NAMES; table++) {
        if (subject.within == LEVEL_USER ||
            (subject.within == LEVEL_TABLE && subject.within_name == table))
            memset(model->learned[subject.name][table], 0, sizeof model->learned[0][0]);
    }
}
