/* libquotad's quotas and settings. */
#include "quota/library/boundary.h"
#include "quota/model/limit_parse.h"

static const struct layout limit_layout = BOUNDARY_LAYOUT(quotad_limit, shadow, QUOTAD_LIMIT);
static const struct layout settings_layout =
    BOUNDARY_LAYOUT(quotad_settings, exceed_reserve_percent, QUOTAD_SETTINGS_INIT);

/* NULL leaves *out as it is. */
static enum quota_status read_choice(const char *what, const char *given, const char *const *names,
                                     size_t count, int *out, struct quota_error *err)
{
    return given != NULL ? limit_parse_choice(what, text_of(given), names, count, out, err)
                         : QUOTA_OK;
}

static enum quota_status read_reduce(const struct quotad_limit *given, struct limit *limit,
                                     struct quota_error *err)
{
    if (given->reduce_signal == NULL && given->reduce_to == NULL && given->reduce_at == 0 &&
        given->reduce_clear == 0)
        return QUOTA_OK;
    if (given->reduce_signal == NULL || given->reduce_to == NULL)
        return quota_fail(err, QUOTA_INVALID, "a reduction needs reduce_signal and reduce_to");
    bool has_clear = given->reduce_clear != 0 && given->reduce_at > 0;
    limit->reduce = (struct reduce){.signal = given->reduce_signal,
                                    .at = given->reduce_at,
                                    .clear = has_clear ? given->reduce_clear : given->reduce_at};
    return limit_parse_amount(limit->type, text_of(given->reduce_to), &limit->reduce.to, err);
}

static enum quota_status read_limit(const struct quotad_limit *given, struct limit *out,
                                    struct quota_error *err)
{
    enum type type = TYPE_COUNT;
    TRY(type_parse(text_of(given->type), &type, err));
    TRY(boundary_require("rate", given->rate, err));
    TRY(limit_parse(type, text_of(given->rate), out, err));
    if (given->burst != NULL)
        TRY(limit_parse_amount(type, text_of(given->burst), &out->burst, err));
    int scope = (int)out->scope;
    int window = (int)out->window;
    TRY(read_choice("scope", given->scope, limit_scope_names, SCOPE_COUNT, &scope, err));
    TRY(read_choice("window", given->window, limit_window_names, WINDOW_COUNT, &window, err));
    TRY(read_reduce(given, out, err));
    if (given->fair != NULL) {
        int sharer = 0;
        TRY(read_choice("fair", given->fair, &limit_fair_names[FAIR_USER], FAIR_COUNT - FAIR_USER,
                        &sharer, err));
        out->fair = FAIR_USER + sharer;
    }
    out->scope = scope;
    out->window = window;
    out->queue_ms = given->queue_ms;
    out->layer = given->shadow ? LAYER_SHADOW : LAYER_LIMITS;
    return limit_validate(out, err);
}

static enum quota_status read_weight(const struct quotad_limit *given, struct document *document,
                                     struct quota_error *err)
{
    TRY(boundary_require("rate", given->rate, err));
    struct text rest = text_of(given->rate);
    int64_t weight = text_digits_value(text_take_digits(&rest), DOCUMENT_MAX_WEIGHT);
    if (rest.length > 0 || weight < 1 || weight > DOCUMENT_MAX_WEIGHT || given->shadow)
        return quota_fail(err, QUOTA_INVALID,
                          "a weight has a rate from \"1\" to \"%d\", and cannot be a shadow",
                          DOCUMENT_MAX_WEIGHT);
    document->weight = (int)weight;
    return QUOTA_OK;
}

static enum quota_status add_limit(const void *theirs, size_t size, struct document *document,
                                   struct quota_error *err)
{
    struct quotad_limit given;
    TRY(boundary_copy_in(&limit_layout, theirs, size, &given, err));
    TRY(boundary_require("type", given.type, err));
    if (text_is_word(text_of(given.type), "bypass")) {
        if (given.rate != NULL || given.shadow)
            return quota_fail(err, QUOTA_INVALID, "a bypass has no rate, and cannot be a shadow");
        document->bypass = true;
        return QUOTA_OK;
    }
    if (text_is_word(text_of(given.type), "weight"))
        return read_weight(&given, document, err);
    if (text_is_word(text_of(given.type), "plan")) {
        if (given.rate == NULL || given.shadow || document->plan != NULL)
            return quota_fail(err, QUOTA_INVALID,
                              "a subject holds one plan, named in rate, and not as a shadow");
        return document_set_plan(document, given.rate, err);
    }

    struct limit limit = {0};
    TRY(read_limit(&given, &limit, err));
    if (document_find(document, &limit) != NULL)
        return quota_fail(err, QUOTA_INVALID, "%s is repeated; give one limit for each period",
                          type_table[limit.type].name);
    return document_put(document, &limit, err);
}

static enum quota_status add_limits(const struct quotad_limit *limits, size_t count,
                                    struct document *document, struct quota_error *err)
{
    size_t size = 0;
    if (count > 0)
        TRY(boundary_size(&limit_layout, limits, &size, err));
    for (size_t i = 0; i < count; i++) {
        enum quota_status status = add_limit((const char *)limits + i * size, size, document, err);
        if (status != QUOTA_OK)
            return quota_fail(err, status, "limits[%zu]: %s", i, err->message);
    }
    return document_validate(document, err);
}

static enum quota_status set_quota(struct quotad *quotad, const char *path,
                                   const struct quotad_limit *limits, size_t count,
                                   struct quota_error *err)
{
    struct subject subject;
    struct document document;
    TRY(boundary_require("subject", path, err));
    TRY(subject_parse(text_of(path), &subject, err));
    TRY(document_init(&document, &subject, err));

    enum quota_status status = add_limits(limits, count, &document, err);
    for (size_t i = 0; i < document.count && status == QUOTA_OK; i++)
        status = boundary_keep_period(quotad, document.limits[i].period, err);
    if (status == QUOTA_OK)
        status = engine_put(quotad->engine, &document, boundary_now_ns(quotad), err);
    document_clear(&document);
    return status;
}

enum quotad_status quotad_set_quota(struct quotad *quotad, const char *subject,
                                    const struct quotad_limit *limits, size_t count,
                                    struct quotad_error *error)
{
    struct quota_error err;
    return boundary_result(set_quota(quotad, subject, limits, count, &err), &err, error);
}

static enum quota_status set_settings(struct quotad *quotad, const struct quotad_settings *theirs,
                                      struct quota_error *err)
{
    struct quotad_settings given;
    int enforcement = 0;
    TRY(boundary_read(&settings_layout, theirs, &given, err));
    TRY(read_choice("enforcement", given.enforcement, settings_enforcement_names, ENFORCEMENT_COUNT,
                    &enforcement, err));
    if (given.exceed_reserve_percent < 0 || given.exceed_reserve_percent > 100)
        return quota_fail(err, QUOTA_INVALID, "exceed_reserve_percent must be from 0 to 100");

    struct settings settings;
    settings_init(&settings);
    settings.enforcement = enforcement;
    settings.exceed = given.exceed != 0;
    settings.exceed_reserve_percent = given.exceed_reserve_percent;
    if (given.exempt_namespaces != NULL) {
        settings.exempt_count = 0;
        for (const char *const *name = given.exempt_namespaces; *name != NULL; name++)
            TRY(settings_exempt(&settings, text_of(*name), err));
    }
    engine_put_settings(quotad->engine, &settings);
    return QUOTA_OK;
}

enum quotad_status quotad_set_settings(struct quotad *quotad,
                                       const struct quotad_settings *settings,
                                       struct quotad_error *error)
{
    struct quota_error err;
    return boundary_result(set_settings(quotad, settings, &err), &err, error);
}
