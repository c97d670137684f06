#include "api/admin/ceiling.h"

#include <inttypes.h>

#include "api/admin/stand_ins.h"
#include "quota/base/bounds.h"
#include "storage/audit/history.h"
#include "storage/quotas/change.h"
#include "storage/quotas/plans.h"

struct ceiling {
    const struct request *request;
    struct quota_error *err;
    /* The subject that is being judged, and its quota unless the change only resets its usage. */
    struct subject subject;
    const struct document *before, *after;
    struct stand_ins stand_ins;
    /* The last user, and outside quota, whose rules were added up. A change that has many rules of
     * one user then adds them up once. */
    char summed_user[NAME_SIZE], summed_under[SUBJECT_PATH_SIZE];
};

/* Judges the subject against a quota that the token cannot change. */
typedef enum quota_status outside_fn(struct ceiling *ceiling, const struct document *outside);

struct table_defaults {
    struct ceiling *ceiling;
    outside_fn *judge;
};

static enum quota_status judge_table_default(void *context, struct document *document)
{
    const struct table_defaults *defaults = context;
    struct subject subject;
    document_subject(document, &subject);
    if (subject.shape.within != LEVEL_TABLE ||
        token_scope_is_above(defaults->ceiling->request->scope, &subject))
        return QUOTA_OK;
    TRY(plans_fill(defaults->ceiling->request->store, document, defaults->ceiling->err));
    return defaults->judge(defaults->ceiling, document);
}

/* A user's rule for a namespace also comes before the default's rules for the tables in it. */
static enum quota_status judge_table_defaults(struct ceiling *ceiling, outside_fn *judge)
{
    const struct quota_filter filter = {.names[LEVEL_USER] = text_of("*"),
                                        .names[LEVEL_NAMESPACE] = text_of(ceiling->subject.within)};
    return quotas_list(ceiling->request->store, &filter, judge_table_default,
                       &(struct table_defaults){ceiling, judge}, ceiling->err);
}

/* Shows the outside quotas that come after the subject in order of precedence: all of them, or
 * those up to the first that would supply its limits. */
static enum quota_status judge_outside(struct ceiling *ceiling, bool shows_all, outside_fn *judge)
{
    struct subject broad = ceiling->subject;
    bool is_last = false;

    while (!is_last && subject_broaden(&ceiling->subject, &broad)) {
        if (broad.shape.within == LEVEL_NAMESPACE && broad.shape.is_default &&
            ceiling->subject.shape.within == LEVEL_NAMESPACE)
            TRY(judge_table_defaults(ceiling, judge));
        if (token_scope_is_above(ceiling->request->scope, &broad))
            continue;

        struct document outside;
        TRY(quotas_get(ceiling->request->store, &broad, &outside, ceiling->err));
        enum quota_status status = plans_fill(ceiling->request->store, &outside, ceiling->err);
        if (status == QUOTA_OK)
            status = judge(ceiling, &outside);
        is_last = !shows_all && (document_has_layer(&outside, LAYER_LIMITS) || outside.bypass);
        document_clear(&outside);
        TRY(status);
    }
    return QUOTA_OK;
}

static bool is_seen(const struct ceiling *ceiling, const struct document *outside)
{
    struct subject subject;
    document_subject(outside, &subject);
    return token_scope_sees(ceiling->request->scope, &subject);
}

static const char *name_of(const struct ceiling *ceiling, const struct document *outside)
{
    return is_seen(ceiling, outside) ? outside->path : "a quota outside the scope";
}

static bool is_binding(const struct limit *limit)
{
    bool is_unlimited =
        limit->amount == QUOTA_MAX && limit->burst == QUOTA_MAX && limit->reduce.signal == NULL;
    return limit->layer == LAYER_LIMITS && !is_unlimited;
}

static bool keeps_reduction(const struct reduce *reduce, const struct reduce *bound)
{
    return bound->signal == NULL || bound->at <= 0 ||
           (reduce->signal != NULL && strcmp(reduce->signal, bound->signal) == 0 &&
            reduce->at > 0 && reduce->at <= bound->at && reduce->to <= bound->to &&
            reduce->clear <= bound->clear);
}

/* Whether the document admits nothing that `bound` would refuse. A slower rate over another period
 * will not do: it would have a new bucket, and the use in the old one would be forgotten. */
static bool holds(const struct document *document, const struct limit *bound)
{
    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        if (limit->layer != LAYER_LIMITS || limit->type != bound->type)
            continue;
        if (limit->amount == 0 ||
            (limit->period == bound->period && limit->amount <= bound->amount &&
             limit->burst <= bound->burst && limit->queue_ms <= bound->queue_ms &&
             limit->window == bound->window &&
             (bound->fair == FAIR_NONE || limit->fair == bound->fair) &&
             (limit->scope == bound->scope || limit->scope == SCOPE_CLUSTER) &&
             keeps_reduction(&limit->reduce, &bound->reduce)))
            return true;
    }
    return false;
}

/* Whether the change gives the subject limits for the first time, or loosens one of this type. An
 * exception that an admin without a scope has made may stay as it is, or be tightened. */
static bool loosens(const struct ceiling *ceiling, enum type type)
{
    const struct document *before = ceiling->before;
    for (size_t i = 0; i < before->count; i++) {
        const struct limit *old = &before->limits[i];
        if (old->layer == LAYER_LIMITS && old->type == type && !holds(ceiling->after, old))
            return true;
    }
    return !document_has_layer(before, LAYER_LIMITS);
}

static enum quota_status refuse_looser(const struct ceiling *ceiling,
                                       const struct document *outside, const struct limit *bound)
{
    return quota_fail(ceiling->err, QUOTA_FORBIDDEN,
                      "%.300s would displace %.300s, and drop or loosen its %s limit of %" PRId64
                      "%s%s; give it that limit too, with the same terms, and no higher an amount "
                      "or burst",
                      ceiling->after->path, outside->path, type_table[bound->type].name,
                      bound->amount, bound->period != PERIOD_NONE ? "/" : "",
                      period_name(bound->period).text);
}

static enum quota_status judge_sum(struct ceiling *ceiling, const struct document *outside,
                                   const struct limit *bound)
{
    struct quota_error *err = ceiling->err;
    struct stand_in_sum sum;

    TRY(stand_ins_add_up(&ceiling->stand_ins, ceiling->subject.name, outside, bound, &sum, err));
    if (sum.amount > bound->amount || sum.burst > bound->burst)
        return quota_fail(err, QUOTA_FORBIDDEN,
                          "%.300s and that user's other rules in the scope each have their own "
                          "buckets, and together would pass the %s limit of %.300s; lower them so "
                          "that their amounts and bursts add up to no more",
                          ceiling->after->path, type_table[bound->type].name, outside->path);
    if (sum.withdrawn > bound->amount)
        return quota_fail(err, QUOTA_FORBIDDEN,
                          "%.300s would renew an allowance: more than the whole %s limit of %.300s "
                          "was taken from that user's rules within its period; try again later",
                          ceiling->after->path, type_table[bound->type].name, outside->path);
    return QUOTA_OK;
}

static enum quota_status judge_sums(struct ceiling *ceiling, const struct document *outside)
{
    if (strcmp(ceiling->summed_user, ceiling->subject.name) == 0 &&
        strcmp(ceiling->summed_under, outside->path) == 0)
        return QUOTA_OK;
    for (size_t i = 0; i < outside->count; i++) {
        const struct limit *bound = &outside->limits[i];
        if (is_binding(bound) && bound->amount > 0)
            TRY(judge_sum(ceiling, outside, bound));
    }
    text_copy(ceiling->summed_user, text_of(ceiling->subject.name));
    text_copy(ceiling->summed_under, text_of(outside->path));
    return QUOTA_OK;
}

/* Whether the outside quota is all that bounds the scope at this level. Then nothing may stand in
 * for it, since the new buckets would come on top of its own. */
static bool is_ceiling(const struct ceiling *ceiling, const struct document *outside)
{
    const struct token_scope *scope = ceiling->request->scope;
    return token_scope_covers_path(scope, outside->path) ||
           token_scope_covers_name(scope, LEVEL_USER, text_of(ceiling->subject.name));
}

static enum quota_status judge_displacement(struct ceiling *ceiling, const struct document *outside)
{
    bool has_own_buckets = ceiling->subject.shape.within != ceiling->subject.shape.level;
    bool needs_sums = false;

    for (size_t i = 0; i < outside->count; i++) {
        const struct limit *bound = &outside->limits[i];
        const struct limit block = {.type = bound->type};
        if (!is_binding(bound) || !loosens(ceiling, bound->type) || holds(ceiling->after, &block))
            continue;
        /* If the answer went by another tenant's figures, a few dry runs would find them out. */
        if (!is_seen(ceiling, outside))
            return quota_fail(ceiling->err, QUOTA_FORBIDDEN,
                              "%.400s would displace a quota outside the scope; use an override, "
                              "which displaces nothing",
                              ceiling->after->path);
        if (has_own_buckets && is_ceiling(ceiling, outside))
            return quota_fail(ceiling->err, QUOTA_FORBIDDEN,
                              "%.300s would displace %.300s with buckets of its own, and so add to "
                              "the ceiling; use an override, which displaces nothing",
                              ceiling->after->path, outside->path);
        /* The audit trail would not show how much was taken from such a rule. */
        if (has_own_buckets && ceiling->after->plan != NULL)
            return quota_fail(ceiling->err, QUOTA_FORBIDDEN,
                              "%.300s would displace %.300s, so it must have its limits written "
                              "out, and no plan",
                              ceiling->after->path, outside->path);
        if (!holds(ceiling->after, bound))
            return refuse_looser(ceiling, outside, bound);
        needs_sums = has_own_buckets;
    }
    return needs_sums ? judge_sums(ceiling, outside) : QUOTA_OK;
}

/* An override with `replace` that someone else has set may stay as it is, or end sooner. */
static bool sets_replace(const struct document *before, const struct document *after)
{
    if (!after->override_replaces)
        return false;
    for (size_t i = 0; i < after->count; i++) {
        const struct limit *limit = &after->limits[i];
        const struct limit *old = document_find(before, limit);
        if (limit->layer == LAYER_OVERRIDE && (old == NULL || !limit_equal(old, limit)))
            return true;
    }
    for (size_t i = 0; i < before->count; i++) {
        const struct limit *old = &before->limits[i];
        if (old->layer == LAYER_OVERRIDE && document_find(after, old) == NULL)
            return true;
    }
    return !before->override_replaces || after->override_until_ms > before->override_until_ms;
}

/* A weight takes its share from other tenants, so it may not pass the default's. */
static enum quota_status judge_weight(const struct ceiling *ceiling)
{
    enum level level = ceiling->subject.shape.level;
    const struct subject fallback = {.shape = {level, level, true}, .name = "*"};
    struct document outside;

    if (ceiling->after->weight <= ceiling->before->weight)
        return QUOTA_OK;
    TRY(quotas_get(ceiling->request->store, &fallback, &outside, ceiling->err));
    enum quota_status status = plans_fill(ceiling->request->store, &outside, ceiling->err);
    int64_t most = greater(outside.weight, 1);
    document_clear(&outside);
    if (status != QUOTA_OK || ceiling->after->weight <= most)
        return status;
    return quota_fail(ceiling->err, QUOTA_FORBIDDEN,
                      "%.400s: a weight above the default's, %" PRId64
                      ", takes from other tenants' "
                      "shares, so it needs a token without a scope",
                      ceiling->after->path, most);
}

static enum quota_status judge_edit(void *context, struct document *before, struct document *after)
{
    struct ceiling *ceiling = context;
    document_subject(after, &ceiling->subject);
    TRY(plans_fill(ceiling->request->store, before, ceiling->err));
    TRY(plans_fill(ceiling->request->store, after, ceiling->err));
    ceiling->before = before;
    ceiling->after = after;

    if (sets_replace(before, after))
        return quota_fail(ceiling->err, QUOTA_FORBIDDEN,
                          "%.400s: an override with replace lifts limits that others have set, so "
                          "it needs a token without a scope; leave replace out",
                          after->path);
    TRY(judge_weight(ceiling));
    if (!document_has_layer(after, LAYER_LIMITS))
        return QUOTA_OK;
    return judge_outside(ceiling, false, judge_displacement);
}

/* A reset refills the subject's buckets whichever quota supplies them, a default's override too. */
static enum quota_status judge_reset(struct ceiling *ceiling, const struct document *outside)
{
    if (!document_has_layer(outside, LAYER_LIMITS) && !document_has_layer(outside, LAYER_OVERRIDE))
        return QUOTA_OK;
    return quota_fail(ceiling->err, QUOTA_FORBIDDEN,
                      "this reset would give back what %.400s limits, so it needs a token without "
                      "a scope",
                      name_of(ceiling, outside));
}

static enum quota_status judge_entry(void *context, const struct audit_entry *entry)
{
    struct ceiling *ceiling = context;
    const struct token_scope *scope = ceiling->request->scope;

    if (!token_scope_covers_path(scope, entry->subject))
        return token_scope_refuse(scope, "a part of this write", ceiling->err);
    TRY(subject_parse(text_of(entry->subject), &ceiling->subject, ceiling->err));
    TRY(token_scope_require_beneath(scope, &ceiling->subject, ceiling->err));
    return strcmp(entry->layer, AUDIT_USAGE) == 0 ? judge_outside(ceiling, true, judge_reset)
                                                  : QUOTA_OK;
}

enum quota_status ceiling_check_change(const struct request *request, struct quota_error *err)
{
    if (request->scope == NULL)
        return QUOTA_OK;
    struct ceiling ceiling = {.request = request, .err = err, .stand_ins.request = request};
    TRY(change_list(request->store, judge_entry, &ceiling, err));
    enum quota_status status = change_compare(request->store, judge_edit, &ceiling, err);
    stand_ins_clear(&ceiling.stand_ins);
    return status;
}

struct revert {
    const struct token_scope *scope;
    int64_t revision;
    bool is_beneath;
};

static enum quota_status judge_reverted(void *context, const struct audit_entry *entry)
{
    struct revert *revert = context;
    struct subject subject;
    struct quota_error ignored;

    if (entry->revision != revert->revision)
        return STORE_STOP;
    revert->is_beneath = subject_parse(text_of(entry->subject), &subject, &ignored) == QUOTA_OK &&
                         token_scope_is_above(revert->scope, &subject);
    return revert->is_beneath ? QUOTA_OK : STORE_STOP;
}

enum quota_status ceiling_check_revert(const struct request *request, int64_t revision,
                                       struct quota_error *err)
{
    struct revert revert = {.scope = request->scope, .revision = revision};
    if (request->scope == NULL)
        return QUOTA_OK;
    TRY(history_entries_from(request->store, revision, judge_reverted, &revert, err));
    if (revert.is_beneath)
        return QUOTA_OK;
    return quota_fail(err, QUOTA_FORBIDDEN,
                      "revision %" PRId64 " is not one that changed only subjects beneath this "
                      "token's scope, which is %s",
                      revision, token_scope_paths(request->scope));
}
