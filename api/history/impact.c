/* A holder is tried on the limits that the change leaves it, if the change touches its own quota or
 * the quota or plan that has those limits. */
#include "api/history/impact.h"

#include <jansson.h>
#include <stdlib.h>

#include "api/history/backtest.h"
#include "api/history/range.h"
#include "api/history/supplier.h"
#include "storage/quotas/change.h"
#include "storage/quotas/stored_settings.h"

struct impact {
    const struct request *request;
    struct settings settings;
    json_t *changed; /* its keys are paths */
    struct level_change {
        size_t names; /* whose own quotas have changed */
        char name[NAME_SIZE];
        bool is_broad; /* a default or a plan has changed */
    } levels[LEVEL_COUNT];
    struct filled_quota fallback; /* of the level that is being tried */
    size_t servers;               /* that have had use */
    unsigned caveats;
    struct backtest backtests[LEVEL_COUNT];
    struct quota_error *err;
};

enum quota_status impact_read_window(const struct request *request, bool dry_run, int64_t *out_sec,
                                     struct quota_error *err)
{
    TRY(backtest_read_window(request, "impact", out_sec, err));
    return *out_sec > 0 && !dry_run
               ? quota_fail(err, QUOTA_INVALID, "impact is for a dry run; add dry_run=true")
               : QUOTA_OK;
}

static enum quota_status fail_no_memory(const struct impact *impact)
{
    return quota_fail(impact->err, QUOTA_NOMEM, "no memory to work out the impact");
}

static bool has_changed(const struct impact *impact, const char *path)
{
    return path != NULL && json_object_get(impact->changed, path) != NULL;
}

static enum quota_status note_subject(struct impact *impact, const struct subject *subject)
{
    char path[SUBJECT_PATH_SIZE];

    subject_path(subject, path);
    if (has_changed(impact, path))
        return QUOTA_OK;
    if (subject_is_plan(subject)) {
        for (int level = 0; level < LEVEL_COUNT; level++)
            impact->levels[level].is_broad = true;
    } else if (subject->shape.within != subject->shape.level) {
        impact->caveats |= CAVEAT_BIT(WITHIN);
    } else {
        struct level_change *level = &impact->levels[subject->shape.level];

        level->is_broad |= subject->shape.is_default;
        level->names++;
        text_copy(level->name, text_of(subject->name));
    }
    return json_object_set_new(impact->changed, path, json_true()) == 0 ? QUOTA_OK
                                                                        : fail_no_memory(impact);
}

static enum quota_status note_edit(void *context, struct document *before, struct document *after)
{
    struct subject subject;

    (void)before;
    document_subject(after, &subject);
    return note_subject(context, &subject);
}

/* The quota in the path counts even if the write leaves it as it was. */
static enum quota_status find_changes(struct impact *impact)
{
    struct subject named;
    struct quota_error ignored;

    TRY(change_compare(impact->request->store, note_edit, impact, impact->err));
    if (impact->request->tail.length > 0 &&
        request_subject(impact->request, &named, &ignored) == QUOTA_OK)
        TRY(note_subject(impact, &named));
    return QUOTA_OK;
}

/* Where a limit of a filled quota is written. */
static void find_source(const struct filled_quota *quota, const struct limit *limit,
                        char out[SUBJECT_PATH_SIZE])
{
    struct subject plan;
    struct quota_error ignored;

    if ((quota->own_types[limit->layer] >> limit->type & 1) == 0 &&
        subject_of_plan(text_of(quota->document.plan), &plan, &ignored) == QUOTA_OK)
        subject_path(&plan, out);
    else
        text_copy(out, text_of(quota->document.path));
}

static unsigned caveats_of(const struct impact *impact, enum level level,
                           const struct document *document, const struct limit *limit)
{
    unsigned caveats = 0;

    if (limit->window == WINDOW_SMOOTH || limit->burst != limit->amount || limit->queue_ms > 0)
        caveats |= CAVEAT_BIT(SMOOTH);
    if (limit->scope == SCOPE_MACHINE && level != LEVEL_SERVER && impact->servers > 1)
        caveats |= CAVEAT_BIT(SERVERS);
    if (limit->scope == SCOPE_CLUSTER && impact->servers > 1 &&
        strcmp(document->path, "servers/*") == 0)
        caveats |= CAVEAT_BIT(SHARED);
    return caveats;
}

/* Tries the limits of one layer of `quota`, which is the holder's `own` or the default. */
static enum quota_status try_layer(struct backtest *backtest, struct tried_holder *holder,
                                   const struct filled_quota *own, const struct filled_quota *quota,
                                   enum layer layer)
{
    struct impact *impact = backtest->context;
    const struct document *document = &quota->document;
    bool is_touched =
        has_changed(impact, own->document.path) || has_changed(impact, document->path);
    bool has_narrower = layer != LAYER_OVERRIDE && (own->has_narrower || quota->has_narrower);

    for (size_t i = 0; i < document->count; i++) {
        const struct limit *limit = &document->limits[i];
        char source[SUBJECT_PATH_SIZE];

        if (limit->layer != layer)
            continue;
        find_source(quota, limit, source);
        if (!is_touched && !has_changed(impact, source))
            continue;
        if (!backtest_knows_type(limit->type)) {
            impact->caveats |= CAVEAT_BIT(TYPES);
            continue;
        }
        struct trial trial = {layer,
                              limit->type,
                              limit->period,
                              caveats_of(impact, backtest->level, document, limit) |
                                  (has_narrower ? CAVEAT_BIT(NARROWER) : 0),
                              limit->amount,
                              .subject = strdup(source)};
        TRY(trial.subject != NULL ? backtest_add_trial(backtest, holder, trial)
                                  : fail_no_memory(impact));
    }
    return QUOTA_OK;
}

static enum quota_status try_layers(struct backtest *backtest, struct tried_holder *holder,
                                    const struct filled_quota *own)
{
    const struct filled_quota *fallback = &((const struct impact *)backtest->context)->fallback;

    TRY(try_layer(backtest, holder, own, supplier_of(own, fallback, LAYER_LIMITS), LAYER_LIMITS));
    TRY(try_layer(backtest, holder, own, supplier_of(own, fallback, LAYER_SHADOW), LAYER_SHADOW));
    TRY(try_layer(backtest, holder, own, own, LAYER_OVERRIDE));
    return own->document.bypass ? QUOTA_OK
                                : try_layer(backtest, holder, own, fallback, LAYER_OVERRIDE);
}

static enum quota_status choose(struct backtest *backtest, struct tried_holder *holder)
{
    const struct impact *impact = backtest->context;
    struct filled_quota own;

    if (strcmp(holder->name, CENSUS_REST) == 0) /* checks that name no server */
        return try_layers(backtest, holder, &(struct filled_quota){0});
    if (supplier_is_exempt(&impact->settings, backtest->level, holder->name))
        return QUOTA_OK;
    enum quota_status status =
        supplier_read(impact->request, backtest->level, holder->name, &own, impact->err);
    if (status == QUOTA_OK)
        status = try_layers(backtest, holder, &own);
    document_clear(&own.document);
    return status;
}

static bool count_server(void *context, const char *name)
{
    (void)name;
    ((struct impact *)context)->servers++;
    return false;
}

static enum quota_status count_servers(struct impact *impact, int64_t window_sec)
{
    struct series_query query = {
        .level = LEVEL_SERVER, .step = STEP_MONTH, .wants_name = count_server, .context = impact};
    struct extent extent;

    TRY(range_begin(impact->request, &query.reading, impact->err));
    query.reading.range.start = greater(query.reading.now_sec - window_sec, 0);
    return series_read(&query, &extent, impact->err);
}

static enum quota_status try_level(struct impact *impact, enum level level, int64_t window_sec)
{
    const struct level_change *change = &impact->levels[level];
    struct backtest *backtest = &impact->backtests[level];

    if (!change->is_broad && change->names == 0)
        return QUOTA_OK;
    *backtest = (struct backtest){impact->request,
                                  &impact->settings,
                                  window_sec,
                                  level,
                                  !change->is_broad && change->names == 1 ? change->name : NULL,
                                  choose,
                                  impact,
                                  .err = impact->err};
    enum quota_status status =
        supplier_read(impact->request, level, "*", &impact->fallback, impact->err);
    if (status == QUOTA_OK)
        status = backtest_run(backtest);
    document_clear(&impact->fallback.document);
    impact->caveats |= backtest->caveats;
    return status;
}

struct finding {
    enum level level;
    const char *name;
    const struct trial *trial;
};

static int worst_first(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    __int128 excess = (__int128)b->trial->busiest * greater(a->trial->amount, 1) -
                      (__int128)a->trial->busiest * greater(b->trial->amount, 1);

    if (a->trial->periods_over != b->trial->periods_over)
        return a->trial->periods_over > b->trial->periods_over ? -1 : 1;
    return excess != 0 ? (excess > 0) - (excess < 0) : strcmp(a->name, b->name);
}

static void write_finding(struct buffer *out, const struct finding *finding)
{
    const struct trial *trial = finding->trial;

    buffer_item(out);
    buffer_put(out, "{");
    buffer_string_member(out, "name", finding->name);
    buffer_string_member(out, "by", level_table[finding->level].name);
    buffer_string_member(out, "subject", trial->subject);
    buffer_string_member(out, "layer", limit_layer_names[trial->layer]);
    buffer_string_member(out, "type", type_table[trial->type].name);
    buffer_string_member(out, "per", period_name(trial->period).text);
    buffer_integer_member(out, "amount", trial->amount);
    buffer_integer_member(out, "busiest", trial->busiest);
    buffer_integer_member(out, "periods_over", trial->periods_over);
    buffer_key(out, "estimate");
    buffer_bool(out, trial->caveats != 0);
    buffer_put(out, "}");
}

static void gather_findings(const struct backtest *backtest, struct buffer *findings)
{
    for (size_t i = 0; i < backtest->count; i++) {
        const struct tried_holder *holder = &backtest->holders[i];

        for (size_t k = 0; k < holder->count; k++) {
            struct finding finding = {backtest->level, holder->name, &holder->trials[k]};

            if (finding.trial->periods_over > 0)
                buffer_append(findings, (const char *)&finding, sizeof finding);
        }
    }
}

static void write_impact(const struct impact *impact, struct reply *reply)
{
    struct buffer *out = &reply->body;
    struct buffer gathered = {0};

    for (int level = 0; level < LEVEL_COUNT; level++)
        gather_findings(&impact->backtests[level], &gathered);
    struct finding *findings = (struct finding *)(void *)gathered.bytes;
    size_t count = gathered.length / sizeof *findings;
    if (count > 0)
        qsort(findings, count, sizeof *findings, worst_first);

    reply_reopen(reply);
    if (reply->status == 204)
        reply->status = 200;
    buffer_key(out, "impact");
    buffer_put(out, "[");
    for (size_t i = 0; i < count && i < IMPACT_MAX_SHOWN; i++)
        write_finding(out, &findings[i]);
    buffer_put(out, "]");
    buffer_integer_member(out, "impact_count", (int64_t)count);
    buffer_key(out, "impact_notes");
    backtest_write_caveats(out, impact->caveats);
    buffer_put(out, "}");
    out->failed |= gathered.failed;
    buffer_clear(&gathered);
}

static enum quota_status work_out(struct impact *impact, int64_t window_sec, struct reply *reply)
{
    TRY(stored_settings_get(impact->request->store, &impact->settings, impact->err));
    TRY(find_changes(impact));
    TRY(count_servers(impact, window_sec));
    for (int level = 0; level < LEVEL_COUNT; level++)
        TRY(try_level(impact, level, window_sec));
    write_impact(impact, reply);
    return QUOTA_OK;
}

enum quota_status impact_add(const struct request *request, int64_t window_sec, struct reply *reply,
                             struct quota_error *err)
{
    struct impact impact = {.request = request, .changed = json_object(), .err = err};
    enum quota_status status =
        impact.changed != NULL ? work_out(&impact, window_sec, reply) : fail_no_memory(&impact);

    for (int level = 0; level < LEVEL_COUNT; level++)
        backtest_clear(&impact.backtests[level]);
    json_decref(impact.changed);
    return status;
}
