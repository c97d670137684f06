#include "api/admin/review.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/admin/efficacy.h"
#include "quota/fair/fair_share.h"
#include "storage/quotas/change.h"
#include "storage/quotas/overrides.h"
#include "storage/quotas/plans.h"
#include "storage/quotas/quotas.h"
#include "storage/quotas/stored_settings.h"

struct review {
    const struct request *request;
    const struct settings *old_settings;
    struct settings settings;
    bool is_import;
    size_t subjects;
    size_t new_bypass_count;
    char first_new_bypass[SUBJECT_PATH_SIZE];
    struct efficacy efficacy;
    struct warnings *warnings;
    struct quota_error *err;
};

static bool is_faster(const struct limit *a, const struct limit *b)
{
    return (long double)a->amount * period_ns(b->period) >
           (long double)b->amount * period_ns(a->period);
}

/* Whether some limit of the document's override admits no more than `old` did. */
static bool still_holds(const struct limit *old, const struct document *document)
{
    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        if (limit->layer != LAYER_OVERRIDE || limit->type != old->type)
            continue;
        if (limit->amount == 0 || (!is_faster(limit, old) && limit->burst <= old->burst &&
                                   (limit->scope == old->scope || limit->scope == SCOPE_CLUSTER)))
            return true;
    }
    return false;
}

static bool loosens_override(const struct document *before, const struct document *after)
{
    bool starts_replacing = after->override_replaces && !before->override_replaces;
    for (size_t i = 0; i < before->count; i++) {
        const struct limit *old = &before->limits[i];
        if (old->layer == LAYER_OVERRIDE &&
            (!still_holds(old, after) || (starts_replacing && old->amount > 0)))
            return true;
    }
    return false;
}

static void warn_of_lifted_override(const struct document *before, const struct document *after,
                                    struct warnings *warnings)
{
    if (!document_has_layer(before, LAYER_OVERRIDE))
        return;
    const char *effect = "ends";
    if (document_has_layer(after, LAYER_OVERRIDE)) {
        bool shortens = after->override_until_ms < before->override_until_ms;
        if (loosens_override(before, after))
            effect = shortens ? "shortens and loosens" : "loosens";
        else if (shortens)
            effect = "shortens";
        else
            return;
    }
    char until[INSTANT_SIZE];
    instant_format(before->override_until_ms, until);
    warnings_add_urgent(warnings, "this write %s the override of %s, which was to run until %s",
                        effect, after->path, until);
}

/* The supplier's limit that an override's is measured against: that of the same type and period,
 * or else the type's fastest. NULL if the type has none. */
static const struct limit *counterpart(const struct limit *override,
                                       const struct document *supplier)
{
    const struct limit *fastest = NULL;
    for (size_t i = 0; i < supplier->count; i++) {
        const struct limit *limit = &supplier->limits[i];
        if (limit->layer != LAYER_LIMITS || limit->type != override->type)
            continue;
        if (limit->period == override->period)
            return limit;
        if (fastest == NULL || is_faster(limit, fastest))
            fastest = limit;
    }
    return fastest;
}

static void warn_of_futile_override(const struct document *document,
                                    const struct document *supplier, struct warnings *warnings)
{
    for (size_t i = 0; i < document->count && !document->override_replaces; i++) {
        const struct limit *limit = &document->limits[i];
        const struct limit *in_force =
            limit->layer == LAYER_OVERRIDE ? counterpart(limit, supplier) : NULL;
        if (in_force != NULL && is_faster(limit, in_force))
            warnings_add(warnings,
                         "the override of %s is above the %s limit of %s, which still applies; "
                         "to raise that, give the override \"replace\": true",
                         document->path, type_table[limit->type].name, supplier->path);
    }
}

static void warn_of_stale_bursts(const struct document *before, const struct document *after,
                                 struct warnings *warnings)
{
    for (size_t i = 0; i < after->count; i++) {
        const struct limit *limit = &after->limits[i];
        const struct limit *old = document_find(before, limit);
        if (old != NULL && limit->amount != old->amount && limit->burst == old->burst &&
            old->burst == old->amount)
            warnings_add(warnings,
                         "%s %s.%s: the amount is now %" PRId64 ", but burst stays at %" PRId64
                         ", the old amount; leave burst out to have it follow",
                         after->path, limit_layer_names[limit->layer], type_table[limit->type].name,
                         limit->amount, limit->burst);
    }
}

/* One subject supplies all of a level's limits, so a narrow quota displaces a broader one's. This
 * gives the quota whose limits would apply to the document's subject if it had none of its own. The
 * caller clears *out, which is zeroed if there is no such quota, and after a failure. */
static enum quota_status find_displaced(struct store *store, const struct document *document,
                                        struct document *out, struct quota_error *err)
{
    struct subject narrow;
    document_subject(document, &narrow);
    struct subject broad = narrow;
    *out = (struct document){0};
    /* A user with a bypass skips the defaults. */
    while (subject_broaden(&narrow, &broad) && !(document->bypass && broad.shape.is_default)) {
        TRY(quotas_get(store, &broad, out, err));
        enum quota_status status = plans_fill(store, out, err);
        if (status == QUOTA_OK && document_has_layer(out, LAYER_LIMITS))
            break;
        document_clear(out);
        TRY(status);
    }
    return QUOTA_OK;
}

static void warn_of_displacement(const struct document *narrow, const struct document *broad,
                                 struct warnings *warnings)
{
    uint32_t lifted = document_types(broad, LAYER_LIMITS) & ~document_types(narrow, LAYER_LIMITS);
    /* Taking the place of the default's limits is what a plan is for. */
    if (lifted == 0 && narrow->plan != NULL)
        return;
    char names[TYPE_COUNT * 32] = "";
    for (enum type type = 0; type < TYPE_COUNT; type++) {
        size_t used = strlen(names);
        if (lifted >> type & 1)
            (void)snprintf(names + used, sizeof names - used, "%s%s", used > 0 ? ", " : "",
                           type_table[type].name);
    }
    warnings_add(warnings, "where %s applies, it displaces all the limits of %s%s%s", narrow->path,
                 broad->path, lifted != 0 ? ", and has none of its own for " : "", names);
}

/* A type that the holder sets has none of the plan's limits, not even those of other periods. */
static void warn_of_dropped_periods(const struct document *holder, const struct document *plan,
                                    struct warnings *warnings)
{
    uint32_t own_types = document_types(holder, LAYER_LIMITS);
    for (size_t i = 0; i < plan->count; i++) {
        const struct limit *limit = &plan->limits[i];
        if (limit->layer == LAYER_LIMITS && (own_types & 1U << limit->type) != 0 &&
            document_find(holder, limit) == NULL)
            warnings_add(warnings,
                         "%s sets %s itself, so the limit per %s of %s does not apply to it; to "
                         "keep that limit, repeat it there",
                         holder->path, type_table[limit->type].name,
                         period_name(limit->period).text, plan->path);
    }
}

/* For a document with its plan filled in. */
static enum quota_status review_precedence(struct review *review, const struct document *document)
{
    struct document broad;
    TRY(find_displaced(review->request->store, document, &broad, review->err));
    /* A warning must not describe another tenant's quota. */
    if (broad.path != NULL) {
        struct subject subject;
        document_subject(&broad, &subject);
        if (!token_scope_sees(review->request->scope, &subject))
            document_clear(&broad);
    }
    bool has_limits = document_has_layer(document, LAYER_LIMITS);
    warn_of_futile_override(document, has_limits ? document : &broad, review->warnings);
    if (has_limits && broad.path != NULL)
        warn_of_displacement(document, &broad, review->warnings);
    document_clear(&broad);
    return QUOTA_OK;
}

static enum quota_status review_holder(struct review *review, const struct document *document)
{
    struct document plan;
    struct document filled;
    TRY(plans_get(review->request->store, document, &plan, review->err));
    warn_of_dropped_periods(document, &plan, review->warnings);
    enum quota_status status = document_copy(document, &filled, review->err);
    if (status == QUOTA_OK)
        status = document_fill(&filled, &plan, review->err);
    if (status == QUOTA_OK)
        status = review_precedence(review, &filled);
    document_clear(&filled);
    document_clear(&plan);
    return status;
}

/* A weight is read from the quota of a tenant's name, or from its default. */
static void warn_of_idle_weight(const struct document *document, const struct subject *subject,
                                struct warnings *warnings)
{
    bool is_tenant =
        subject->shape.level != LEVEL_SERVER && subject->shape.within == subject->shape.level;
    if (document->weight != 0 && !subject_is_plan(subject) && !is_tenant)
        warnings_add(warnings,
                     "the weight of %s has no effect; give it to a whole user, group, table or "
                     "namespace, or to its plan",
                     document->path);
}

static void warn_of_small_fair_bursts(const struct document *document, struct warnings *warnings)
{
    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        if (limit->fair != FAIR_NONE && limit->amount > 0 &&
            fair_is_large((struct fair_ask){.unit = 1}, (double)limit->burst))
            warnings_add(warnings,
                         "%s %s.%s: fair shares hold for requests of up to a tenth of the burst, "
                         "which is only %" PRId64 "; raise burst, or a flood can crowd others out",
                         document->path, limit_layer_names[limit->layer],
                         type_table[limit->type].name, limit->burst);
    }
}

/* Warns of a quota that does not do what it seems to, whatever it was before. */
static enum quota_status review_quota(struct review *review, const struct document *document)
{
    if (document_is_empty(document))
        return QUOTA_OK;
    struct subject subject;
    document_subject(document, &subject);
    struct text namespace = subject_name(&subject, LEVEL_NAMESPACE);
    if (namespace.length > 0 && settings_is_exempt(&review->settings, namespace))
        warnings_add(review->warnings, "%s has no effect while namespace %.*s is exempt",
                     document->path, TEXT_SHOWN(namespace));
    warn_of_idle_weight(document, &subject, review->warnings);
    warn_of_small_fair_bursts(document, review->warnings);
    if (subject_is_plan(&subject))
        return QUOTA_OK;
    return document->plan != NULL ? review_holder(review, document)
                                  : review_precedence(review, document);
}

static void warn_of_imported_override(const struct document *before, const struct document *after,
                                      struct warnings *warnings)
{
    if (after->override_until_ms <= before->override_until_ms)
        return;
    char until[INSTANT_SIZE];
    instant_format(after->override_until_ms, until);
    warnings_add(
        warnings,
        "this import %s an override of %s, to run until %s; if that was lifted on purpose, "
        "take it out of the file",
        before->override_until_ms == 0 ? "starts" : "extends", after->path, until);
}

static enum quota_status review_edit(void *context, struct document *before, struct document *after)
{
    struct review *review = context;
    review->subjects++;
    if (after->bypass && !before->bypass && review->new_bypass_count++ == 0)
        text_copy(review->first_new_bypass, text_of(after->path));
    document_expire(before, review->request->instant_ms);
    document_expire(after, review->request->instant_ms);
    warn_of_lifted_override(before, after, review->warnings);
    warn_of_stale_bursts(before, after, review->warnings);
    efficacy_note(&review->efficacy, before, after);
    TRY(review_quota(review, after));
    if (review->is_import)
        warn_of_imported_override(before, after, review->warnings);
    return QUOTA_OK;
}

static bool stops_enforcing(const struct review *review)
{
    return review->old_settings->enforcement == ENFORCEMENT_ON &&
           review->settings.enforcement != ENFORCEMENT_ON;
}

/* A namespace that this write exempts and in which a subject's limits applied, or NULL. `within` is
 * the subject's own namespace. A subject that has none, such as a user, applies in all of them. */
static const char *newly_exempt(const struct review *review, struct text within)
{
    bool is_anywhere = within.length == 0 || text_is_word(within, "*");
    for (size_t i = 0; i < review->settings.exempt_count; i++) {
        struct text name = text_of(review->settings.exempt_namespaces[i]);
        if ((is_anywhere || text_equal(name, within)) &&
            !settings_is_exempt(review->old_settings, name))
            return name.bytes;
    }
    return NULL;
}

/* Warns if the write leaves a subject's running override in place, but lets requests past it. */
static void warn_of_defeated_override(void *context, const struct subject *subject)
{
    const struct review *review = context;
    char path[SUBJECT_PATH_SIZE];
    subject_path(subject, path);
    if (stops_enforcing(review))
        warnings_add_urgent(review->warnings,
                            "with enforcement %s, the running override of %s refuses nothing",
                            settings_enforcement_names[review->settings.enforcement], path);

    const char *namespace = newly_exempt(review, subject_name(subject, LEVEL_NAMESPACE));
    if (namespace != NULL)
        warnings_add_urgent(review->warnings,
                            "this write exempts namespace %s from the running override of %s",
                            namespace, path);

    /* A bypass skips every subject but the user's own, and other users' never applied to them. */
    bool is_skipped = subject->shape.level != LEVEL_USER || subject->shape.is_default;
    if (is_skipped && review->new_bypass_count > 0)
        warnings_add_urgent(
            review->warnings, "this write lets %s%s bypass the running override of %s",
            review->first_new_bypass, review->new_bypass_count > 1 ? " and others" : "", path);
}

static enum quota_status review_write(const struct transaction *transaction,
                                      const struct document *named, bool is_import,
                                      struct quota_error *err)
{
    const struct request *request = transaction->request;
    struct review review = {.request = request,
                            .old_settings = transaction->old_settings,
                            .is_import = is_import,
                            .warnings = transaction->warnings,
                            .err = err};
    TRY(plans_check_change(request->store, request->scope, err));
    TRY(stored_settings_get(request->store, &review.settings, err));

    bool can_lend = true;
    if (review.settings.exceed)
        TRY(quotas_have_server_rate(request->store, &can_lend, err));
    if (!can_lend)
        warnings_add(review.warnings, "exceed has no effect until a server has a rate limit");

    TRY(change_compare(request->store, review_edit, &review, err));
    TRY(efficacy_warn(&review.efficacy, request, &review.settings, review.warnings, err));
    if (review.new_bypass_count > 0 || stops_enforcing(&review) ||
        newly_exempt(&review, text_of("")) != NULL)
        TRY(overrides_list(request->store, request->instant_ms, warn_of_defeated_override, &review,
                           err));
    return named != NULL && review.subjects == 0 ? review_quota(&review, named) : QUOTA_OK;
}

enum quota_status review_change(const struct transaction *transaction, const struct document *named,
                                struct quota_error *err)
{
    return review_write(transaction, named, false, err);
}

enum quota_status review_import(const struct transaction *transaction, struct quota_error *err)
{
    return review_write(transaction, NULL, true, err);
}
