#include "api/admin/review.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/admin/displacement.h"
#include "storage/quotas/change.h"
#include "storage/quotas/stored_settings.h"

struct review {
    const struct request *request;
    struct settings settings;
    size_t subjects;
    struct warnings *warnings;
    struct quota_error *err;
};

static bool is_faster(const struct limit *a, const struct limit *b)
{
    return (long double)a->amount * limit_period_ns[b->period] >
           (long double)b->amount * limit_period_ns[a->period];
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

static uint32_t limited_types(const struct document *document)
{
    uint32_t types = 0;
    for (size_t i = 0; i < document->count; i++) {
        if (document->limits[i].layer == LAYER_LIMITS)
            types |= UINT32_C(1) << document->limits[i].type;
    }
    return types;
}

static void warn_of_displacement(const struct document *narrow, const struct document *broad,
                                 struct warnings *warnings)
{
    uint32_t lifted = limited_types(broad) & ~limited_types(narrow);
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

    struct document broad;
    TRY(displacement_find(review->request->store, document, &broad, review->err));
    bool has_limits = document_has_layer(document, LAYER_LIMITS);
    warn_of_futile_override(document, has_limits ? document : &broad, review->warnings);
    if (has_limits && broad.path != NULL)
        warn_of_displacement(document, &broad, review->warnings);
    document_clear(&broad);
    return QUOTA_OK;
}

static enum quota_status review_edit(void *context, struct document *before, struct document *after)
{
    struct review *review = context;
    review->subjects++;
    document_expire(before, review->request->instant_ms);
    document_expire(after, review->request->instant_ms);
    warn_of_lifted_override(before, after, review->warnings);
    warn_of_stale_bursts(before, after, review->warnings);
    return review_quota(review, after);
}

enum quota_status review_change(const struct request *request, const struct document *named,
                                struct warnings *warnings, struct quota_error *err)
{
    struct review review = {.request = request, .warnings = warnings, .err = err};
    TRY(stored_settings_get(request->store, &review.settings, err));

    bool can_lend = true;
    if (review.settings.exceed)
        TRY(quotas_have_server_rate(request->store, &can_lend, err));
    if (!can_lend)
        warnings_add(warnings, "exceed has no effect until a server has a rate limit");

    TRY(change_compare(request->store, review_edit, &review, err));
    return named != NULL && review.subjects == 0 ? review_quota(&review, named) : QUOTA_OK;
}
