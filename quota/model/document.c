#include "quota/model/document.h"

#include <assert.h>
#include <stdlib.h>

#include "quota/base/instant.h"

static enum quota_status out_of_memory(struct quota_error *err)
{
    return quota_fail(err, QUOTA_NOMEM, "no memory for a quota");
}

static void free_signal(const struct limit *limit)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that a freed limit is overwritten */
    free((char *)limit->reduce.signal);
}

enum quota_status document_init(struct document *document, const struct subject *subject,
                                struct quota_error *err)
{
    char path[SUBJECT_PATH_SIZE];
    subject_path(subject, path);
    *document = (struct document){.path = strdup(path)};
    return document->path != NULL ? QUOTA_OK : out_of_memory(err);
}

enum quota_status document_copy(const struct document *document, struct document *out,
                                struct quota_error *err)
{
    *out = *document;
    out->limits = NULL;
    out->count = 0;
    out->plan = NULL;
    enum quota_status status = QUOTA_OK;
    if (document->path != NULL && (out->path = strdup(document->path)) == NULL)
        status = out_of_memory(err);
    if (status == QUOTA_OK)
        status = document_set_plan(out, document->plan, err);
    for (size_t i = 0; i < document->count && status == QUOTA_OK; i++)
        status = document_put(out, &document->limits[i], err);
    if (status != QUOTA_OK)
        document_clear(out);
    return status;
}

void document_clear(struct document *document)
{
    for (size_t i = 0; i < document->count; i++)
        free_signal(&document->limits[i]);
    free(document->limits);
    free(document->path);
    free(document->plan);
    *document = (struct document){0};
}

void document_subject(const struct document *document, struct subject *out)
{
    struct quota_error err;
    enum quota_status status = subject_parse(text_of(document->path), out, &err);
    assert(status == QUOTA_OK);
    (void)status;
}

/* Where the limit with this key is, or belongs. */
static size_t place_of(const struct document *document, const struct limit *key)
{
    size_t place = 0;
    while (place < document->count && limit_compare(&document->limits[place], key) < 0)
        place++;
    return place;
}

static bool is_at(const struct document *document, size_t place, const struct limit *key)
{
    return place < document->count && limit_compare(&document->limits[place], key) == 0;
}

static enum quota_status check_room(const struct document *document, const struct limit *limit,
                                    struct quota_error *err)
{
    int others = 0;
    for (size_t i = 0; i < document->count; i++) {
        const struct limit *at = &document->limits[i];
        others +=
            at->layer == limit->layer && at->type == limit->type && at->period != limit->period;
    }
    if (others < LIMIT_MAX_PERIODS)
        return QUOTA_OK;
    return quota_fail(
        err, QUOTA_INVALID, "a type may have %d periods, and per %s is one more for %s",
        LIMIT_MAX_PERIODS, period_name(limit->period).text, type_table[limit->type].name);
}

enum quota_status document_put(struct document *document, const struct limit *limit,
                               struct quota_error *err)
{
    TRY(check_room(document, limit, err));
    struct limit copy = *limit;
    if (limit->reduce.signal != NULL && (copy.reduce.signal = strdup(limit->reduce.signal)) == NULL)
        return out_of_memory(err);

    size_t place = place_of(document, &copy);
    if (is_at(document, place, &copy)) {
        free_signal(&document->limits[place]);
        document->limits[place] = copy;
        return QUOTA_OK;
    }
    struct limit *limits = realloc(document->limits, (document->count + 1) * sizeof *limits);
    if (limits == NULL) {
        free_signal(&copy);
        return out_of_memory(err);
    }
    memmove(limits + place + 1, limits + place, (document->count - place) * sizeof *limits);
    limits[place] = copy;
    document->limits = limits;
    document->count++;
    return QUOTA_OK;
}

enum quota_status document_set_plan(struct document *document, const char *name,
                                    struct quota_error *err)
{
    char *copy = NULL;
    if (name != NULL && (copy = strdup(name)) == NULL)
        return out_of_memory(err);
    free(document->plan);
    document->plan = copy;
    return QUOTA_OK;
}

uint32_t document_types(const struct document *document, enum layer layer)
{
    uint32_t types = 0;
    for (size_t i = 0; i < document->count; i++) {
        if (document->limits[i].layer == layer)
            types |= 1U << document->limits[i].type;
    }
    return types;
}

enum quota_status document_fill(struct document *document, const struct document *plan,
                                struct quota_error *err)
{
    uint32_t own_types[LAYER_COUNT];
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        own_types[layer] = document_types(document, layer);
    for (size_t i = 0; i < plan->count; i++) {
        const struct limit *limit = &plan->limits[i];
        if ((own_types[limit->layer] & 1U << limit->type) == 0)
            TRY(document_put(document, limit, err));
    }
    if (document->weight == 0)
        document->weight = plan->weight;
    return QUOTA_OK;
}

const struct limit *document_find(const struct document *document, const struct limit *key)
{
    size_t place = place_of(document, key);
    return is_at(document, place, key) ? &document->limits[place] : NULL;
}

bool document_has_layer(const struct document *document, enum layer layer)
{
    return document_types(document, layer) != 0;
}

void document_remove_type(struct document *document, enum layer layer, enum type type)
{
    size_t kept = 0;
    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        if (limit->layer == layer && (type == TYPE_COUNT || limit->type == type))
            free_signal(limit);
        else
            document->limits[kept++] = *limit;
    }
    document->count = kept;
    if (layer == LAYER_OVERRIDE && !document_has_layer(document, LAYER_OVERRIDE)) {
        document->override_until_ms = 0;
        document->override_replaces = false;
    }
}

void document_remove_layer(struct document *document, enum layer layer)
{
    document_remove_type(document, layer, TYPE_COUNT);
}

void document_remove_all(struct document *document)
{
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        document_remove_layer(document, layer);
    document->bypass = false;
    document->weight = 0;
    free(document->plan);
    document->plan = NULL;
}

bool document_expire(struct document *document, int64_t now_ms)
{
    if (document->override_until_ms > now_ms || !document_has_layer(document, LAYER_OVERRIDE))
        return false;
    document_remove_layer(document, LAYER_OVERRIDE);
    return true;
}

bool document_is_empty(const struct document *document)
{
    return document->count == 0 && !document->bypass && document->weight == 0 &&
           document->plan == NULL;
}

static bool is_one_user(const struct document *document)
{
    struct subject subject;
    document_subject(document, &subject);
    return subject.shape.within == LEVEL_USER && !subject.shape.is_default;
}

static enum quota_status check_plans(const struct document *document, struct quota_error *err)
{
    if (!text_starts_with(text_of(document->path), "plans/"))
        return document->plan != NULL ? subject_check_name("plan", text_of(document->plan), err)
                                      : QUOTA_OK;
    if (document->plan != NULL)
        return quota_fail(err, QUOTA_INVALID,
                          "a plan cannot hold another; give %s limits of its own", document->path);
    if (document_has_layer(document, LAYER_OVERRIDE))
        return quota_fail(err, QUOTA_INVALID,
                          "a plan has only limits, shadow and weight; give the override to a "
                          "subject that holds it, or to a default such as users/*");
    return QUOTA_OK;
}

enum quota_status document_validate(const struct document *document, struct quota_error *err)
{
    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        if (limit_validate(limit, err) != QUOTA_OK)
            return quota_fail(err, QUOTA_INVALID, "%s.%s: %s", limit_layer_names[limit->layer],
                              type_table[limit->type].name, err->message);
    }
    if (document->weight < 0 || document->weight > DOCUMENT_MAX_WEIGHT)
        return quota_fail(err, QUOTA_INVALID, "weight is %d, but must be from 1 to %d",
                          document->weight, DOCUMENT_MAX_WEIGHT);
    if (document->bypass && !is_one_user(document))
        return quota_fail(err, QUOTA_INVALID,
                          "bypass belongs to one user, as in users/alice, and not to %s",
                          document->path);
    if (document_has_layer(document, LAYER_OVERRIDE) &&
        (document->override_until_ms <= 0 || document->override_until_ms > INSTANT_MAX_MS))
        return quota_fail(err, QUOTA_INVALID,
                          "an override needs an end before the year 10000: give `until` or `for`");
    return check_plans(document, err);
}
