#include "api/admin/stand_ins.h"

#include <stdio.h>

#include "api/json/parser.h"
#include "quota/base/bounds.h"
#include "storage/audit/audit.h"
#include "storage/quotas/plans.h"
#include "storage/quotas/quotas.h"

struct search {
    struct store *store;
    const struct token_scope *scope;
    const struct limit *bound;
    struct subject outside;
    struct stand_in_sum *sum;
    json_t *by_user;
    struct quota_error *err;
};

static enum quota_status fail_no_memory(struct quota_error *err)
{
    return quota_fail(err, QUOTA_NOMEM, "no memory to add up a user's rules");
}

static enum quota_status add_rule(void *context, struct document *document)
{
    const struct search *search = context;
    enum level within = search->outside.shape.within;
    struct subject rule;

    document_subject(document, &rule);
    TRY(plans_fill(search->store, document, search->err));
    const struct limit *limit = document_find(document, search->bound);
    if (limit == NULL || limit->amount == 0 || !token_scope_is_above(search->scope, &rule) ||
        (within != LEVEL_USER &&
         !text_equal(subject_name(&rule, within), subject_name(&search->outside, within))))
        return QUOTA_OK;
    search->sum->amount = bounded_sum(search->sum->amount, limit->amount);
    search->sum->burst = bounded_sum(search->sum->burst, limit->burst);
    return QUOTA_OK;
}

/* Reads an audit entry's `before` or `after`. */
static enum quota_status read_amount(const char *limit, int64_t *out, struct quota_error *err)
{
    json_t *value = parser_load(text_of(limit != NULL ? limit : "{}"), JSON_DECODE_ANY, NULL);
    if (value == NULL)
        return fail_no_memory(err);
    *out = greater(0, lesser(json_integer_value(json_object_get(value, "amount")), QUOTA_MAX));
    json_decref(value);
    return QUOTA_OK;
}

static enum quota_status add_withdrawal(void *context, const struct audit_entry *entry)
{
    const struct search *search = context;
    struct subject rule;
    struct quota_error ignored;
    int64_t before = 0;
    int64_t after = 0;

    if (entry->before == NULL || strcmp(entry->layer, limit_layer_names[LAYER_LIMITS]) != 0 ||
        strcmp(entry->type, type_table[search->bound->type].name) != 0 ||
        strcmp(entry->per, period_name(search->bound->period).text) != 0 ||
        subject_parse(text_of(entry->subject), &rule, &ignored) != QUOTA_OK ||
        rule.shape.level != LEVEL_USER || !token_scope_is_above(search->scope, &rule))
        return QUOTA_OK;
    TRY(read_amount(entry->before, &before, search->err));
    TRY(read_amount(entry->after, &after, search->err));

    int64_t total = bounded_sum(json_integer_value(json_object_get(search->by_user, rule.name)),
                                greater(0, before - after));
    return json_object_set_new(search->by_user, rule.name, json_integer(total)) == 0
               ? QUOTA_OK
               : fail_no_memory(search->err);
}

/* Sets search->by_user. */
static enum quota_status find_withdrawals(struct stand_ins *stand_ins, struct search *search)
{
    const struct request *request = stand_ins->request;
    const struct limit *bound = search->bound;
    char key[32];

    (void)snprintf(key, sizeof key, "%d/%d", (int)bound->type, (int)bound->period);
    search->by_user = json_object_get(stand_ins->withdrawn, key);
    if (search->by_user != NULL)
        return QUOTA_OK;
    if (stand_ins->withdrawn == NULL)
        stand_ins->withdrawn = json_object();
    search->by_user = json_object();
    if (json_object_set_new(stand_ins->withdrawn, key, search->by_user) != 0)
        return fail_no_memory(search->err);

    const struct audit_filter last_period = {.since_ms = request->instant_ms -
                                                         period_ns(bound->period) / NS_PER_MS + 1};
    return audit_list(request->store, &last_period, add_withdrawal, search, search->err);
}

enum quota_status stand_ins_add_up(struct stand_ins *stand_ins, const char *user,
                                   const struct document *outside, const struct limit *bound,
                                   struct stand_in_sum *out, struct quota_error *err)
{
    const struct request *request = stand_ins->request;
    const struct quota_filter rules = {.names[LEVEL_USER] = text_of(user)};
    struct search search = {
        .store = request->store, .scope = request->scope, .bound = bound, .sum = out, .err = err};

    *out = (struct stand_in_sum){0};
    document_subject(outside, &search.outside);
    TRY(quotas_list(request->store, &rules, add_rule, &search, err));
    if (bound->type == TYPE_CONCURRENCY)
        return QUOTA_OK;
    TRY(find_withdrawals(stand_ins, &search));
    out->withdrawn = json_integer_value(json_object_get(search.by_user, user));
    return QUOTA_OK;
}

void stand_ins_clear(struct stand_ins *stand_ins)
{
    json_decref(stand_ins->withdrawn);
    stand_ins->withdrawn = NULL;
}
