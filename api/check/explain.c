/* GET /v1/explain: the limits that cover a check, and those passed over. It changes nothing. */
#include "api/check/answer.h"
#include "api/check/form.h"
#include "api/cluster/node_query.h"
#include "api/core/continuation.h"
#include "api/core/handlers.h"
#include "api/json/document_json.h"
#include "quota/engine/inspect.h"

#define AS_ROW(id, reason, detail) {reason, detail},
static const struct {
    const char *reason, *detail;
} omissions[OMISSION_COUNT] = {OMISSIONS(AS_ROW)};
#undef AS_ROW

struct explanation {
    const struct check *check;
    const struct token_scope *scope;
    struct buffer *in_force;
    struct buffer passed_over;
};

static void write_subject(const char *key, struct shape shape, const struct check *check,
                          struct buffer *out)
{
    char path[SUBJECT_PATH_SIZE];
    subject_path_for(shape, check->names, path);
    buffer_string_member(out, key, path);
}

static void write_limit(const struct check *check, const struct explained *explained,
                        struct buffer *out)
{
    const struct limit_key *key = &explained->key;
    const struct limit *limit = &explained->limit;
    const struct quote quote = {
        .shape = explained->subject.shape,
        .plan = explained->plan,
        .type = key->type,
        .period = key->period,
        .amount = limit->amount,
        .remaining = explained->remaining,
        .share = explained->share,
    };

    answer_quote(check, &quote, out);
    if (explained->plan != NULL)
        write_subject("held_by", explained->subject.shape, check, out);
    buffer_key(out, "level");
    buffer_string(out, level_table[explained->subject.shape.level].name);
    buffer_key(out, "layer");
    buffer_string(out, limit_layer_names[key->layer]);
    document_json_write_terms(out, limit);
    if (limit->reduce.signal != NULL && explained->reduced)
        answer_reduced(limit->reduce.signal, explained->signal_value, out);
    if (explained->shares > 1)
        buffer_integer_member(out, "shares", explained->shares);
    if (key->is_reduction)
        buffer_put(out, ",\"reduction\":true");
    if (key->layer == LAYER_OVERRIDE) {
        buffer_key(out, "until");
        buffer_instant(out, explained->override_until_ms);
        buffer_key(out, "replace");
        buffer_bool(out, explained->override_replaces);
    }
}

static void write_omission(const struct check *check, const struct explained *explained,
                           struct buffer *out)
{
    buffer_key(out, "reason");
    buffer_string(out, omissions[explained->omission].reason);
    buffer_key(out, "detail");
    buffer_string(out, omissions[explained->omission].detail);
    if (omission_has_cause(explained->omission))
        write_subject("by", explained->omitted_by, check, out);
}

/* Whether the token may see the buckets that the check has under a subject of this shape. */
static bool sees_holder(const struct explanation *explanation, struct shape shape)
{
    const struct text *names = explanation->check->names;
    char path[SUBJECT_PATH_SIZE];
    struct subject holder;
    struct quota_error ignored;

    if (explanation->scope == NULL || names[shape.level].length == 0)
        return true;
    shape.is_default = false;
    subject_path_for(shape, names, path);
    return subject_parse(text_of(path), &holder, &ignored) == QUOTA_OK &&
           token_scope_sees(explanation->scope, &holder);
}

/* Lists the levels at which the check names another tenant, and says whether there are any. It goes
 * by the names alone, so it does not tell whether that tenant has a quota. */
static bool write_withheld(const struct explanation *explanation, struct buffer *out)
{
    bool any = false;
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        if (sees_holder(explanation, (struct shape){.level = level, .within = level}))
            continue;
        buffer_put(out, any ? "," : ",\"withheld\":[");
        buffer_string(out, level_table[level].name);
        any = true;
    }
    if (any)
        buffer_put(out, "]");
    return any;
}

static enum quota_status write_explained(void *context, const struct explained *explained)
{
    struct explanation *explanation = context;
    bool in_force = explained->omission == OMISSION_NONE;
    struct buffer *out = in_force ? explanation->in_force : &explanation->passed_over;

    if (!token_scope_sees(explanation->scope, &explained->subject) ||
        !sees_holder(explanation, explained->subject.shape))
        return QUOTA_OK;
    buffer_item(out);
    buffer_put(out, "{");
    write_limit(explanation->check, explained, out);
    if (!in_force) {
        write_omission(explanation->check, explained, out);
    } else if (explained->wait_ms < 0) {
        buffer_put(out, ",\"blocked\":true");
    } else {
        buffer_key(out, "wait_ms");
        buffer_integer(out, explained->wait_ms);
    }
    buffer_put(out, "}");
    return out->failed ? QUOTA_NOMEM : QUOTA_OK;
}

static bool states_work(const struct check *check)
{
    for (int i = 0; i < WORK_FIELD_COUNT; i++) {
        if (check->work.amounts[i] != WORK_UNSTATED)
            return true;
    }
    return false;
}

/* The answer also shows what no limit does: a quarantine, borrowing, the cap on tickets. */
static void write_outcome(const struct request *request, const struct explanation *explanation,
                          const struct decision *decision, struct buffer *out)
{
    struct settings settings;

    engine_get_settings(request->host->engine, &settings);
    buffer_key(out, "enforcement");
    buffer_string(out, settings_enforcement_names[settings.enforcement]);
    /* An answer would tell how much room the other tenant has. */
    if (write_withheld(explanation, out))
        return;
    buffer_put(out, ",\"answer\":{");
    answer_check(explanation->check, decision, out);
    buffer_put(out, "}");
}

/* `node` is NULL unless this is one node's part of an explanation for all. */
static enum quota_status explain(const struct request *request, const char *node,
                                 struct reply *reply, struct quota_error *err)
{
    struct buffer *out = &reply->body;
    struct check check;

    TRY(form_read_query(&form_check, request->query, &check, err));
    bool any_work = !states_work(&check);
    TRY(check_prepare(&check, err));
    if (!token_scope_covers_check(request->scope, check.names))
        return token_scope_refuse(request->scope, "the check", err);

    /* The peek comes first, since it brings the view of shared buckets up to date. */
    struct check_progress *progress = &request->continuation->checks;
    struct decision decision;
    check.mode = MODE_PEEK;
    check_service_preview(request->host->checks, &check, request->now_ns, progress, &decision);
    if (progress->lacks_lease)
        return QUOTA_OK;

    struct explanation explanation = {.check = &check, .scope = request->scope, .in_force = out};
    buffer_put(out, "{\"limits\":[");
    enum quota_status status = inspect_explain(request->host->engine, &check, any_work,
                                               request->now_ns, write_explained, &explanation);
    buffer_put(out, "],\"passed_over\":[");
    buffer_append(out, explanation.passed_over.bytes, explanation.passed_over.length);
    buffer_put(out, "]");
    buffer_clear(&explanation.passed_over);
    if (status != QUOTA_OK)
        return quota_fail(err, status, "no memory to explain the check");

    write_outcome(request, &explanation, &decision, out);
    if (node != NULL)
        buffer_string_member(out, "node", node);
    buffer_put(out, "}");
    return QUOTA_OK;
}

enum quota_status handle_explain_part(const struct request *request, struct reply *reply,
                                      struct quota_error *err)
{
    return explain(request, request->host->cluster.node_id, reply, err);
}

enum quota_status handle_explain(const struct request *request, struct reply *reply,
                                 struct quota_error *err)
{
    bool of_all = false;

    TRY(node_query_is_asked(request->query, &of_all, err));
    TRY(explain(request, of_all ? request->host->cluster.node_id : NULL, reply, err));
    if (!of_all || request->continuation->checks.lacks_lease)
        return QUOTA_OK;
    return node_query_begin(request, reply, &node_query_of_explain, 0, err);
}
